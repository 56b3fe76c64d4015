//! A model in llama.cpp's terms, before any type is chosen.

use crate::base::Result;
use crate::container::gguf::{ARCHITECTURE_KEY, Metadata, Value};
use crate::source::Weight;
use crate::values::SharedValues;

pub(crate) const EMBEDDING: &str = "token_embd.weight";
pub(crate) const OUTPUT: &str = "output.weight";

#[derive(Default)]
pub(crate) struct Description<'a> {
    pub metadata: Metadata,
    /// In the order of the output.
    pub entries: Vec<Entry<'a>>,
    /// Vectors that are computed from the config, by their names. They follow the entries.
    pub constants: Vec<(&'static str, Vec<f32>)>,
    pub warnings: Vec<String>,
}

/// One tensor of the output.
pub(crate) struct Entry<'a> {
    pub name: String,
    /// What it is made from, which reports, patterns and errors name.
    pub weight: &'a Weight<'a>,
    /// Its values as its family has mapped them. A tensor from a GGUF file has none: it is taken as it is stored.
    pub mapped: Option<SharedValues>,
}

impl Entry<'_> {
    pub fn shape(&self) -> &[u64] {
        self.mapped.as_ref().map_or(self.weight.shape, |values| values.shape())
    }

    /// The length of a row, which in ggml is the last axis alone.
    pub fn columns(&self) -> u64 {
        self.shape().last().copied().unwrap_or(1)
    }

    pub fn values(&self) -> Result<SharedValues> {
        self.mapped.clone().map_or_else(|| self.weight.values(), Ok)
    }
}

impl Description<'_> {
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.metadata.insert(key.to_owned(), value.into());
    }

    /// Sets a key that belongs to the architecture, such as `block_count` for `llama.block_count`.
    pub fn set_own(&mut self, key: &str, value: impl Into<Value>) {
        self.set(&self.own(key), value);
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    pub fn own_count(&self, key: &str) -> Option<u64> {
        self.metadata.get(&self.own(key))?.as_u64()
    }

    pub fn architecture(&self) -> &str {
        self.metadata.get(ARCHITECTURE_KEY).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn entry(&self, name: &str) -> Option<&Entry<'_>> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    fn own(&self, key: &str) -> String {
        format!("{}.{key}", self.architecture())
    }
}
