//! The families of models. Each is one file, with the names of its tensors and, for llama.cpp, its config keys, its
//! transforms and its GGUF keys. To add one, write that file and name it in the two lists here. A new
//! way to split text also needs a rule in `format/gguf/tokenizer/splitter.rs`.

mod definition;
mod description;
mod mapper;
mod module;
mod rope;
mod tensor_names;

mod bert;
mod gpt2;
mod llama;
mod mistral;
mod qwen2;
mod qwen3;
mod smollm3;

pub(crate) use definition::Family;
pub(crate) use description::{Description, EMBEDDING, Entry, OUTPUT};
pub(crate) use tensor_names::{HEAD, TensorNames};

use crate::base::{Format, Result};
use crate::source::Config;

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

/// A model's family, if `format` can hold it.
pub(crate) fn find(config: &Config<'_>, format: Format) -> Result<&'static Family> {
    let model_type = config.required("model_type", Config::text)?;
    let supported = || ALL.iter().filter(|family| format != Format::Gguf || family.gguf.is_some());
    supported().find(|family| family.model_type == model_type).ok_or_else(|| {
        let model_types: Vec<_> = supported().map(|family| family.model_type).collect();
        config.unsupported(format_args!(
            "the architecture \"{model_type:.60}\" cannot be written as {format}, which supports {}; the format fewbits \
             takes any model",
            model_types.join(", ")
        ))
    })
}

/// Whether a tensor can be one side of a tied pair, of which a checkpoint stores only one.
pub(crate) fn may_be_tied(name: &str) -> bool {
    name == HEAD || ALL.iter().any(|family| family.names.is_embedding(name))
}
