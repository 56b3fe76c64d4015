//! A model as llama.cpp would see it, for a caller that runs it.

use std::collections::BTreeMap;
use std::ops::Range;

use super::plan::Plan;
use crate::base::{Dtype, Float, Format, Place, Result, TensorReport};
use crate::container::gguf::{ARCHITECTURE_KEY, Metadata, Value};
use crate::format;
use crate::recipe::Recipe;
use crate::source::{Model, Weights};
use crate::task::{NonFinite, Output, Schedule, Task, Treatment};
use crate::values::{SharedValues, Slice};

/// The keys and the tensors that a GGUF file of a model has, before any is quantized. An adapter is merged into them,
/// and FP8 and blocks are decoded.
pub struct Network {
    /// Without tensors: only the names of its files are needed.
    files: Model,
    metadata: Metadata,
    tensors: BTreeMap<String, Tensor>,
    constants: Vec<(&'static str, Vec<f32>)>,
}

struct Tensor {
    source_name: String,
    place: Place,
    values: Result<SharedValues>,
}

impl Network {
    /// Of a model that was opened for GGUF. The recipe may give it a tokenizer, and must allow one that is quantized.
    ///
    /// # Errors
    /// If the model cannot be stored as GGUF.
    pub fn new(model: &Model, recipe: &Recipe) -> Result<Self> {
        let model = &*recipe.applied_to(model);
        let rules = format::rules_of(&recipe.clone().format(Format::Gguf), &[])?;
        let weights = format::weights_for(Format::Gguf, model, recipe)?;
        let description = format::describe(&weights, &rules.options)?;
        let mut tensors = BTreeMap::new();
        for entry in &description.entries {
            let source_name = entry.source_name().to_owned();
            let tensor =
                Tensor { source_name, place: entry.weight().place(), values: entry.pieces()[0].values() };
            tensors.insert(entry.name.clone(), tensor);
        }
        let files = Model::unread(model.files.clone(), Vec::new(), String::new());
        Ok(Self { files, metadata: description.metadata, tensors, constants: description.constants })
    }

    /// The number of files that its model was opened among.
    pub fn file_count(&self) -> usize {
        self.files.files.len()
    }

    /// llama.cpp's name of its family, which the keys of its sizes start with.
    pub fn architecture(&self) -> &str {
        self.text(ARCHITECTURE_KEY).unwrap_or_default()
    }

    /// The value of a key that is a text.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.metadata.get(key)?.as_str()
    }

    /// The elements of a key that is a list of texts.
    pub fn texts(&self, key: &str) -> Vec<&str> {
        self.metadata.get(key).map(Value::texts).unwrap_or_default()
    }

    /// The value of a key that is a number or a flag, or the elements of a list of them.
    pub fn numbers(&self, key: &str) -> Vec<f64> {
        self.metadata.get(key).map(Value::numbers).unwrap_or_default()
    }

    /// For llama.cpp's name of a byte-level tokenizer's rule: its `pre_tokenizer` and its `ignore_merges`, as
    /// `tokenizer.json` would have them. A rule that we do not know gets GPT-2's, which cuts text much as any other.
    pub fn cutting(name: &str) -> (serde_json::Value, bool) {
        format::cutting_of(name)
    }

    /// Those of its tensors, without the constants.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tensors.keys().map(String::as_str)
    }

    /// A vector that is computed from a config. In a GGUF file it is a tensor like any other.
    pub fn constant(&self, name: &str) -> Option<&[f32]> {
        self.constants.iter().find(|(own, _)| *own == name).map(|(_, values)| &values[..])
    }

    /// That of a tensor, if it has one of this name.
    ///
    /// # Errors
    /// If the tensor's type cannot be decoded.
    pub fn shape(&self, name: &str) -> Result<Option<&[u64]>> {
        let Some(tensor) = self.tensors.get(name) else { return Ok(None) };
        tensor.values.as_ref().map(|values| Some(values.shape())).map_err(Clone::clone)
    }

    /// Plans to read some indices of a tensor's first axis. The output is their values, as little-endian `f32`, and one
    /// that is not finite fails the job.
    ///
    /// # Panics
    /// If [`shape`](Self::shape) does not give the tensor such indices.
    pub fn reader(&self, name: &str, rows: Range<u64>) -> Plan {
        let Tensor { source_name, place, values } = &self.tensors[name];
        let whole = values.clone().expect("it has a shape");
        assert!(rows.start <= rows.end && rows.end <= whole.shape()[0], "the rows are out of range");
        let values = Slice::rows(whole, rows);
        let size = values.count() * Dtype::F32.bytes();
        let report = TensorReport::new(source_name, Dtype::F32, values.shape(), 0, size);
        let task = Task::convert(values, Float::F32, Place::start_of(0), NonFinite::Fatal);
        let treatments = vec![Treatment::new(report, *place, task)];
        Plan::new(Schedule::new(
            &Weights::as_stored(&self.files),
            treatments,
            Output::file(size, Vec::new()),
            Vec::new(),
        ))
    }
}
