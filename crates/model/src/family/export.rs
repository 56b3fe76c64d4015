//! Puts a checkpoint into llama.cpp's terms.

use super::checkpoint::Checkpoint;
use super::definition::{Export, Head};
use super::description::{Description, EMBEDDING, OUTPUT};
use super::entry::Entry;
use super::inventory::Inventory;
use crate::base::{ErrorKind, Format, Result, list};
use crate::container::gguf::ARCHITECTURE_KEY;
use crate::source::Weight;

const MASK_HEADS: [&str; 2] = ["cls", "lm_head"];

impl<'a> Checkpoint<'a> {
    /// Its family's keys and its tensors, without the tokenizer.
    pub fn export(&self) -> Result<Description<'a>> {
        let model = self.weights.model;
        let Export { architecture, keys, head } = &self.family.gguf;
        let mut description = Description { warnings: self.warnings.clone(), ..Description::default() };
        description.set(ARCHITECTURE_KEY, *architecture);
        keys(&self.config, &mut description)?;
        if self.is_vision_model || self.towers().next().is_some() {
            description.warn(
                "the file has the model's text part alone, and takes no pictures or sounds; for those llama.cpp needs a \
                 second file, which its `convert_hf_to_gguf.py --mmproj` makes",
            );
        }

        let mut inventory = Inventory::of(self, Format::Gguf)?;
        if self.family.is_encoder() {
            self.drop_pretraining(&mut inventory, &mut description);
        }
        if !inventory.left_over.is_empty() {
            return Err(model.blame(ErrorKind::UnsupportedModel.because(format!(
                "llama.cpp's {architecture} of {} layers has no place for {}; check that config.json is this model's, or \
                 choose the format transformers, which keeps them",
                description.own_count("block_count").unwrap_or(0),
                list(inventory.left_over.iter().map(|weight| weight.name)),
            ))));
        }
        let unproven = inventory.unproven_embedding()?;
        description.entries = inventory.entries;
        if let Some((weight, values)) = unproven {
            description.entries[0] = Entry::mapped(EMBEDDING.to_owned(), weight, values);
        }
        self.fit_head(*head, &mut description)?;
        description.warnings.extend(inventory.warnings);
        Ok(description)
    }

    /// An embedding never goes through what an encoder was first trained with.
    fn drop_pretraining(&self, inventory: &mut Inventory<'a>, description: &mut Description<'a>) {
        let root = |weight: &Weight<'a>| self.names.root(self.own_name(weight));
        if inventory.left_over.iter().any(|weight| MASK_HEADS.contains(&root(weight))) {
            description
                .warn("the head that predicts masked tokens is left out, since llama.cpp cannot run it");
        }
        inventory.left_over.retain(|weight| root(weight) != "pooler" && !MASK_HEADS.contains(&root(weight)));
    }

    fn fit_head(&self, head: Head, description: &mut Description<'a>) -> Result<()> {
        match (head, description.entry(OUTPUT)) {
            (Head::Required, None) => {
                let embedding = description.entries[0].weight();
                description.entries.insert(1, Entry::mapped(OUTPUT.to_owned(), embedding, embedding.values()?));
                Ok(())
            }
            (Head::Absent, Some(_)) => Err(self.config.beyond_gguf(format_args!(
                "the model has an output head of its own, and llama.cpp's {} always takes the token embedding for that",
                description.architecture()
            ))),
            _ => Ok(()),
        }
    }
}
