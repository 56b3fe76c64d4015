//! The families of models. Each is one file, with its tensors and, for llama.cpp, their transforms and its keys. To add
//! one, write that file and name it in the two lists here. A new way to split text also needs a rule in
//! `format/gguf/tokenizer/splitter.rs`.

mod checkpoint;
mod definition;
mod description;
mod export;
mod inventory;
mod module;
mod rope;
mod tensor_names;
mod window;

mod bert;
mod gpt2;
mod llama;
mod mistral;
mod qwen2;
mod qwen3;
mod smollm3;

pub(crate) use checkpoint::Checkpoint;
pub(crate) use description::{Description, EMBEDDING, Entry, OUTPUT};
pub(crate) use inventory::Inventory;
pub(crate) use tensor_names::{HEAD, TensorNames};

use crate::base::{Format, Result};
use crate::source::file_names::CONFIG;
use crate::source::{Config, Weights};
use definition::Family;

/// In the order in which messages list them.
#[rustfmt::skip]
const ALL: &[Family] = &[
    llama::FAMILY,
    mistral::FAMILY,
    qwen2::FAMILY,
    qwen3::FAMILY,
    smollm3::FAMILY,
    gpt2::FAMILY,
    bert::FAMILY,
];

/// A model with its config and its family, if `format` can hold that.
pub(crate) fn checkpoint<'a>(weights: &'a Weights<'a>, format: Format) -> Result<Checkpoint<'a>> {
    let config = weights.model.required_config(CONFIG)?;
    let model_type = config.required("model_type", Config::text)?;
    let supported = || ALL.iter().filter(|family| format != Format::Gguf || family.gguf.is_some());
    if let Some(family) = supported().find(|family| family.model_type == model_type) {
        return Checkpoint::new(weights, config, family);
    }
    let model_types: Vec<_> = supported().map(|family| family.model_type).collect();
    let advice = match format {
        Format::Gguf => "convert it with llama.cpp's convert_hf_to_gguf.py, and then quantize that GGUF file",
        _ => "transformers quantizes it itself, if you load it with a `BitsAndBytesConfig`",
    };
    Err(config.unsupported(format_args!(
        "the architecture \"{model_type:.60}\" cannot be written as {format}, which supports {}; {advice}",
        model_types.join(", ")
    )))
}

/// Whether a tensor can be one side of a tied pair, of which a checkpoint stores only one.
pub(crate) fn may_be_tied(name: &str) -> bool {
    name == HEAD || ALL.iter().any(|family| family.names.is_embedding(name))
}
