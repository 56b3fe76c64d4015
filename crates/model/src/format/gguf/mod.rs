//! GGUF, as llama.cpp loads it. A model is first described as llama.cpp has it, and then each tensor gets a type.

mod convert;
mod hyperparameters;
mod mix;
mod quantize;
mod rope;
mod tokenizer;

pub(crate) use quantize::{quantize, quantize_tensor};

use crate::gguf::{ALIGNMENT_KEY, ARCHITECTURE_KEY, Metadata, Value};
use crate::recipe::GgufOptions;
use crate::source::Tensor;
use crate::task::Preparation;
use crate::{Error, ErrorKind, Model, Result};

const EMBEDDING: &str = "token_embd.weight";
const OUTPUT: &str = "output.weight";
const PRE_TOKENIZER_KEY: &str = "tokenizer.ggml.pre";

/// A model in llama.cpp's terms, before any type is chosen.
#[derive(Default)]
struct Description<'a> {
    metadata: Metadata,
    /// In the order of the output.
    entries: Vec<Entry<'a>>,
    /// A vector that is computed from the config.
    constant: Option<(&'static str, Vec<f32>)>,
    warnings: Vec<String>,
}

struct Entry<'a> {
    source_name: &'a str,
    source: &'a Tensor,
    name: String,
    shape: Vec<u64>,
    preparation: Option<Preparation>,
}

impl<'a> Entry<'a> {
    /// A model's tensors as they are, in the order of their file.
    fn all(model: &'a Model) -> Vec<Self> {
        let entry = |(name, source): (&'a String, &'a Tensor)| Self {
            source_name: name,
            source,
            name: name.clone(),
            shape: source.shape.clone(),
            preparation: None,
        };
        let mut entries: Vec<_> = model.tensors.iter().map(entry).collect();
        entries.sort_by_key(|entry| entry.source.place);
        entries
    }

    fn blame(&self, model: &Model, error: Error) -> Error {
        model.blame(error).in_tensor(self.source_name)
    }
}

impl<'a> Description<'a> {
    fn of(model: &'a Model, options: &GgufOptions) -> Result<Self> {
        let mut description = match &model.gguf {
            Some(metadata) => {
                Self::carried_over(model, metadata, options).map_err(|error| model.blame(error))?
            }
            None => convert::describe(model, options.pre_tokenizer.is_some())?,
        };
        for (key, text) in [("general.name", &options.name), (PRE_TOKENIZER_KEY, &options.pre_tokenizer)] {
            if let Some(text) = text {
                description.set(key, text.as_str());
            }
        }
        Ok(description)
    }

    fn carried_over(model: &'a Model, metadata: &Metadata, options: &GgufOptions) -> Result<Self> {
        let mut description = Self { metadata: metadata.clone(), ..Self::default() };
        let refusal = if metadata.get("split.count").and_then(Value::as_u64) > Some(1) {
            "this is one part of a split model; join the parts with `llama-gguf-split --merge`"
        } else if !metadata.contains_key(ARCHITECTURE_KEY) || model.tensors.is_empty() {
            "this GGUF file has no architecture or no tensors, so it is not a model"
        } else if description.count("expert_count") > Some(1) {
            "this is a mixture of experts, and only dense models are supported; use llama-quantize"
        } else {
            ""
        };
        if !refusal.is_empty() {
            return Err(ErrorKind::UnsupportedModel.because(refusal));
        }
        if let Some(blocks) =
            model.tensors.values().find_map(|tensor| tensor.blocks).filter(|_| !options.requantize)
        {
            return Err(ErrorKind::AlreadyQuantized.because(format!(
                "this file is quantized already, with {} tensors, and the errors would add up; start from the F32, F16 or \
                 BF16 model, or insist with the option \"requantize\"",
                blocks.name
            )));
        }
        // These describe the old file's layout and making.
        let is_stale =
            |key: &str| key == ALIGNMENT_KEY || key.starts_with("split.") || key.starts_with("quantize.");
        description.metadata.retain(|key, _| !is_stale(key));
        description.entries = Entry::all(model);
        Ok(description)
    }

    fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.metadata.insert(key.to_owned(), value.into());
    }

    /// The full name of a key that belongs to the architecture.
    fn own(&self, key: &str) -> String {
        format!("{}.{key}", self.metadata.get(ARCHITECTURE_KEY).and_then(Value::as_str).unwrap_or_default())
    }

    fn set_own(&mut self, key: &str, value: impl Into<Value>) {
        self.set(&self.own(key), value);
    }

    fn count(&self, own_key: &str) -> Option<u64> {
        self.metadata.get(&self.own(own_key))?.as_u64()
    }
}
