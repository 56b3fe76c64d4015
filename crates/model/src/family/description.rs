//! A model in llama.cpp's terms, before any type is chosen.

use super::entry::Entry;
use crate::container::gguf::{ARCHITECTURE_KEY, Metadata, Value};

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

impl Description<'_> {
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.metadata.insert(key.to_owned(), value.into());
    }

    /// Sets a key that belongs to the architecture, such as `block_count` for `llama.block_count`.
    pub fn set_own(&mut self, key: &str, value: impl Into<Value>) {
        self.set(&self.own_key(key), value);
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    pub fn own(&self, key: &str) -> Option<&Value> {
        self.metadata.get(&self.own_key(key))
    }

    /// Of a key that has one for each layer, that of the first.
    pub fn own_count(&self, key: &str) -> Option<u64> {
        let value = self.own(key)?;
        value.as_u64().or_else(|| value.first()?.as_u64())
    }

    pub fn architecture(&self) -> &str {
        self.metadata.get(ARCHITECTURE_KEY).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn entry(&self, name: &str) -> Option<&Entry<'_>> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    fn own_key(&self, key: &str) -> String {
        format!("{}.{key}", self.architecture())
    }
}
