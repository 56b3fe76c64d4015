//! The families of models. Each is one file, with its tensors and, for llama.cpp, their transforms and its keys. To add
//! one, write that file and name it in the two lists here. A new way to split text also needs a rule in
//! `format/gguf/tokenizer/splitter.rs`.

mod checkpoint;
mod decoder;
mod definition;
mod description;
mod entry;
mod experts;
mod export;
mod gives;
mod inventory;
mod layers;
mod module;
mod rope;
mod rope_axes;
mod rope_scaling;
mod stacks;
mod stock;
mod tensor_names;
mod vision;
mod window;

mod bert;
mod gemma2;
mod gemma3;
mod gemma4;
mod gpt2;
mod granite;
mod lfm2;
mod llama;
mod ministral3;
mod mistral;
mod mixtral;
mod olmo2;
mod olmo3;
mod phi3;
mod qwen2;
mod qwen2_moe;
mod qwen2_vl;
mod qwen3;
mod qwen3_5;
mod qwen3_5_moe;
mod qwen3_moe;
mod qwen3_vl;
mod roberta;
mod smollm3;

pub(crate) use checkpoint::Checkpoint;
pub(crate) use description::{Description, EMBEDDING, OUTPUT};
pub(crate) use entry::{Entry, Piece};
pub(crate) use inventory::Inventory;
pub(crate) use tensor_names::{HEAD, TensorNames};

use crate::base::{Error, Format, Result};
use crate::source::file_names::CONFIG;
use crate::source::{Config, Model, Weights};
use definition::Family;

/// In the order in which messages list them.
#[rustfmt::skip]
const ALL: &[Family] = &[
    llama::FAMILY,
    mistral::FAMILY,
    ministral3::FAMILY,
    mixtral::FAMILY,
    qwen2::FAMILY,
    qwen2_moe::FAMILY,
    qwen2_vl::FAMILY,
    qwen2_vl::SUCCESSOR,
    qwen3::FAMILY,
    qwen3_moe::FAMILY,
    qwen3_vl::FAMILY,
    qwen3_vl::WITH_EXPERTS,
    qwen3_5::FAMILY,
    qwen3_5_moe::FAMILY,
    gemma2::FAMILY,
    gemma3::FAMILY,
    gemma4::FAMILY,
    gemma4::UNIFIED,
    granite::FAMILY,
    granite::SUCCESSOR,
    phi3::FAMILY,
    olmo2::FAMILY,
    olmo3::FAMILY,
    lfm2::FAMILY,
    smollm3::FAMILY,
    gpt2::FAMILY,
    bert::FAMILY,
    roberta::FAMILY,
    roberta::MULTILINGUAL,
];

/// A model with its config and its family, if `format` can hold that.
pub(crate) fn checkpoint<'a>(weights: &'a Weights<'a>, format: Format) -> Result<Checkpoint<'a>> {
    let config = weights.model.required_config(CONFIG)?;
    let model_type = config.required("model_type", Config::text)?;
    let family = family_of(model_type, vision::text_type(&config)).filter(|family| family.goes_into(format));
    let family = family.ok_or_else(|| refusal(&config, model_type, format))?;
    if family.model_type == model_type {
        return Checkpoint::new(weights, config, family, false);
    }
    Checkpoint::new(weights, vision::text_config(&config, family.model_type)?, family, true)
}

/// Where a vision model can have several families inside, its `text_type` tells which.
fn family_of(model_type: &str, text_type: Option<&str>) -> Option<&'static Family> {
    let inside: Vec<&Family> = ALL.iter().filter(|family| family.vision_type == Some(model_type)).collect();
    match (&inside[..], text_type) {
        ([], _) => ALL.iter().find(|family| family.model_type == model_type),
        ([only], _) | ([only, ..], None) => Some(only),
        (several, Some(named)) => several.iter().copied().find(|family| family.model_type == named),
    }
}

fn refusal(config: &Config<'_>, model_type: &str, format: Format) -> Error {
    let mut supported = Vec::new();
    for family in ALL.iter().filter(|family| family.goes_into(format)) {
        for name in [family.model_type.trim_end_matches("_text")].into_iter().chain(family.vision_type) {
            if !supported.contains(&name) {
                supported.push(name);
            }
        }
    }
    let text_type = vision::text_type(config);
    let advice = match format {
        Format::Gguf => "convert it with llama.cpp's convert_hf_to_gguf.py, and then quantize that GGUF file",
        _ if family_of(model_type, text_type).is_some() => {
            "transformers keeps its experts in floats, so choose gguf"
        }
        _ => "transformers quantizes it itself, if you load it with a `BitsAndBytesConfig`",
    };
    let refused = text_type.filter(|_| supported.contains(&model_type)).unwrap_or(model_type);
    config.unsupported(format_args!(
        "the architecture \"{refused:.60}\" cannot be written as {format}; {advice}. That format supports {}",
        supported.join(", ")
    ))
}

/// For what must not fail on a model that is not understood.
fn known_family(model: &Model) -> Option<&'static Family> {
    family_of(model.config(CONFIG).ok()?.text("model_type").ok()??, None)
}

/// Whether a checkpoint's family gives vectors, and predicts no tokens.
pub(crate) fn is_encoder(model: &Model) -> bool {
    known_family(model).is_some_and(Family::is_encoder)
}

pub(crate) fn gives(model: &Model) -> Option<&'static str> {
    model.gguf.as_ref().map_or_else(|| gives::of_checkpoint(model, known_family(model)?), gives::of_gguf)
}

/// Whether a tensor can be one side of a tied pair, of which a checkpoint stores only one.
pub(crate) fn may_be_tied(name: &str) -> bool {
    name == HEAD || ALL.iter().any(|family| family.names.is_embedding(name))
}
