//! What a family describes its model with. llama.cpp refuses a file with a tensor too many, too few or of the wrong
//! shape, so all that is checked here.

use std::collections::BTreeMap;

use super::description::{Description, EMBEDDING, Entry, OUTPUT};
use super::module::{Module, Presence};
use super::tensor_names::{HEAD, TensorNames};
use crate::base::{Error, ErrorKind, Result, list};
use crate::container::gguf::{ARCHITECTURE_KEY, Value};
use crate::source::{Config, Model, Weight, Weights};
use crate::values::{SharedValues, Transpose};

pub(super) struct Mapper<'a> {
    model: &'a Model,
    names: &'static TensorNames,
    /// The tensors without a place so far, by their bare names.
    left: BTreeMap<&'a str, &'a Weight<'a>>,
    description: Description<'a>,
}

impl<'a> Mapper<'a> {
    pub fn new(architecture: &str, names: &'static TensorNames, weights: &'a Weights<'a>) -> Result<Self> {
        let model = weights.model;
        let mut left = BTreeMap::new();
        for weight in weights.tensors.values().filter(|weight| !names.is_buffer(weight.name)) {
            weight.float()?;
            if let Some(other) = left.insert(names.bare(weight.name), weight) {
                let message =
                    format!("it is also there as \"{}\"; use the files of one model only", other.name);
                return Err(model.blame(ErrorKind::AmbiguousSource.because(message)).in_tensor(weight.name));
            }
        }
        let mut description = Description::default();
        description.set(ARCHITECTURE_KEY, architecture);
        Ok(Self { model, names, left, description })
    }

    /// Sets one of the architecture's own keys.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.description.set_own(key, value);
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        self.description.warnings.push(warning.into());
    }

    /// Adds a vector that no checkpoint holds.
    pub fn constant(&mut self, name: &'static str, values: Vec<f32>) {
        self.description.constants.push((name, values));
    }

    /// Adds the token embedding, and the head unless it is tied: without one, llama.cpp uses the embedding.
    pub fn embeddings(&mut self, config: &Config<'_>, hidden: u64) -> Result<()> {
        let says_tied = config.flag("tie_word_embeddings")?;
        let says_untied = says_tied == Some(false);
        let is_tied = says_tied.unwrap_or(self.names.tied_by_default);
        let (embedding, head) = match (self.left.remove(self.names.embedding), self.left.remove(HEAD)) {
            (Some(embedding), Some(_)) if is_tied => {
                self.warn("config.json ties lm_head.weight to the token embedding, so it is left out");
                (embedding, None)
            }
            (Some(embedding), Some(head)) => (embedding, Some(head)),
            (Some(_), None) if says_untied => return Err(self.missing(HEAD)),
            (Some(embedding), None) => {
                if !is_tied {
                    self.warn("there is no lm_head.weight, so it is taken to be tied to the token embedding");
                }
                (embedding, None)
            }
            (None, Some(head)) if !says_untied => (head, None),
            (None, _) => return Err(self.missing(self.names.embedding)),
        };
        let shape = [embedding.shape.first().copied().unwrap_or(1), hidden];
        self.add(embedding, EMBEDDING.to_owned(), &shape, Ok)?;
        if let Some(head) = head {
            self.add(head, OUTPUT.to_owned(), &shape, Ok)?;
        }
        Ok(())
    }

    /// Adds a module that lies outside the layers.
    pub fn outer(&mut self, module: &Module) -> Result<()> {
        self.module(module, module.source, module.gguf, false)
    }

    /// Adds `count` layers that are all alike.
    pub fn layers(&mut self, count: u32, modules: impl IntoIterator<Item = Module>) -> Result<()> {
        let modules = Vec::from_iter(modules);
        for layer in 0..count {
            for module in &modules {
                let source = format!("{}{layer}.{}", self.names.layers, module.source);
                let gguf = format!("blk.{layer}.{}", module.gguf);
                let is_transposed = self.names.transposed && module.shape.len() == 2;
                self.module(module, &source, &gguf, is_transposed)?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Description<'a>> {
        if self.left.is_empty() {
            return Ok(self.description);
        }
        Err(self.model.blame(ErrorKind::UnsupportedModel.because(format!(
            "llama.cpp's {} of {} layers has no place for {}; check that config.json is this model's, or choose another format",
            self.description.architecture(),
            self.description.own_count("block_count").unwrap_or(0),
            list(self.left.values().map(|weight| weight.name)),
        ))))
    }

    /// `source` and `gguf` are the module's whole names.
    fn module(&mut self, module: &Module, source: &str, gguf: &str, is_transposed: bool) -> Result<()> {
        let transform =
            |values| module.transforms.iter().try_fold(values, |values, transform| transform(values));

        let weight = self.take(&format!("{source}.weight"))?;
        let name = format!("{gguf}.weight");
        if is_transposed {
            let shape = [module.shape[1], module.shape[0]];
            self.add(weight, name, &shape, |values| transform(Transpose::of(values)?))?;
        } else {
            self.add(weight, name, &module.shape, transform)?;
        }

        let source = format!("{source}.bias");
        let has_bias = match module.bias {
            Presence::Never => false,
            Presence::Optional => self.left.contains_key(source.as_str()),
            Presence::Always => true,
        };
        if has_bias {
            let bias = self.take(&source)?;
            self.add(bias, format!("{gguf}.bias"), &module.shape[..1], transform)?;
        }
        Ok(())
    }

    fn take(&mut self, bare_name: &str) -> Result<&'a Weight<'a>> {
        self.left.remove(bare_name).ok_or_else(|| self.missing(bare_name))
    }

    /// Gives a weight, which must have this `shape` in the checkpoint, its name and its values in GGUF.
    fn add(
        &mut self,
        weight: &'a Weight<'a>,
        name: String,
        shape: &[u64],
        transform: impl FnOnce(SharedValues) -> Result<SharedValues>,
    ) -> Result<()> {
        let blame = |error: Error| self.model.blame(error).in_tensor(weight.name);
        if weight.shape != shape {
            return Err(blame(ErrorKind::InvalidConfig.because(format!(
                "its shape is {:?}, but by config.json llama.cpp expects {shape:?}; check that the config is this model's",
                weight.shape
            ))));
        }
        let values = transform(weight.values()?).map_err(blame)?;
        self.description.entries.push(Entry { name, weight, mapped: Some(values) });
        Ok(())
    }

    fn missing(&self, tensor: &str) -> Error {
        let message = "config.json calls for it, but it is missing; add every shard of the model";
        self.model.blame(ErrorKind::IncompleteModel.because(message)).in_tensor(tensor)
    }
}
