//! Puts a checkpoint into llama.cpp's terms.

use super::checkpoint::Checkpoint;
use super::definition::Export;
use super::description::{Description, Entry};
use super::inventory::Inventory;
use crate::base::{ErrorKind, Format, Result, list};
use crate::container::gguf::ARCHITECTURE_KEY;

impl<'a> Checkpoint<'a> {
    /// Its family's keys and its tensors, without the tokenizer. Only for one that was found for GGUF.
    pub fn export(&self) -> Result<Description<'a>> {
        let model = self.weights.model;
        let Export { architecture, keys } = self.family.gguf.as_ref().expect("the family was found for GGUF");
        let mut description = Description { warnings: self.warnings.clone(), ..Description::default() };
        description.set(ARCHITECTURE_KEY, *architecture);
        keys(&self.config, &mut description)?;

        let inventory = Inventory::of(self, Format::Gguf)?;
        if !inventory.left_over.is_empty() {
            return Err(model.blame(ErrorKind::UnsupportedModel.because(format!(
                "llama.cpp's {architecture} of {} layers has no place for {}; check that config.json is this model's, or \
                 choose the format transformers, which keeps them",
                description.own_count("block_count").unwrap_or(0),
                list(inventory.left_over.iter().map(|weight| weight.name)),
            ))));
        }
        for found in &inventory.found {
            let weight = found.weight;
            let values = found
                .transform(weight.values()?)
                .map_err(|error| model.blame(error).in_tensor(weight.name))?;
            description.entries.push(Entry { name: found.gguf_name.clone(), weight, mapped: Some(values) });
        }
        if let Some((_, values)) = inventory.unproven_embedding()? {
            description.entries[0].mapped = Some(values);
        }
        description.warnings.extend(inventory.warnings);
        Ok(description)
    }
}
