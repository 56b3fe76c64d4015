//! Describes a source as llama.cpp has it: a checkpoint by its family and its tokenizer, and a GGUF file as it is.

use super::tokenizer::{self, PRE_TOKENIZER_KEY};
use super::{name, pooling, provenance, sampling, settings};
use crate::base::{ErrorKind, Format, Result};
use crate::container::gguf::{ALIGNMENT_KEY, ARCHITECTURE_KEY, Metadata, PART_COUNT_KEY, Value};
use crate::family::{self, Description, EMBEDDING, Entry};
use crate::recipe::FormatOptions;
use crate::source::Weights;

pub(crate) fn describe<'a>(weights: &'a Weights<'a>, options: &FormatOptions) -> Result<Description<'a>> {
    let mut description = match &weights.model.gguf {
        Some(metadata) => of_gguf(weights, metadata, options).map_err(|error| weights.model.blame(error))?,
        None => of_checkpoint(weights, options)?,
    };
    if let Some(given) = &options.name {
        name::set_given(given, &mut description);
    }
    if let Some(name) = &options.pre_tokenizer {
        description.set(PRE_TOKENIZER_KEY, name.as_str());
        description.warnings.extend(tokenizer::unknown_name_warning(name));
    }
    Ok(description)
}

fn of_checkpoint<'a>(weights: &'a Weights<'a>, options: &FormatOptions) -> Result<Description<'a>> {
    let model = weights.model;
    let checkpoint = family::checkpoint(weights, Format::Gguf)?;
    let config = &checkpoint.config;
    let mut description = checkpoint.export()?;
    description.set("general.type", "model");

    let rows = description.entry(EMBEDDING).expect("every family has a token embedding").shape()[0];
    let is_named = options.pre_tokenizer.is_some();
    let cached = &model.tokenizer_keys[usize::from(is_named)];
    let keys = cached.get_or_init(|| tokenizer::convert(&checkpoint, rows, is_named)).clone()?;
    name::set_default(&model.name, keys.needs_phi3_name, &mut description);
    description.metadata.extend(keys.metadata);
    description.warnings.extend(keys.warnings);
    description.set_own("vocab_size", rows as u32);

    provenance::of_card(&model.card, &mut description);
    provenance::set_size_label(&mut description);
    pooling::describe(&checkpoint, &mut description)?;
    sampling::describe(model, config, &mut description)?;
    settings::describe_the_rest(config, &mut description)?;
    Ok(description)
}

fn of_gguf<'a>(
    weights: &'a Weights<'a>,
    metadata: &Metadata,
    options: &FormatOptions,
) -> Result<Description<'a>> {
    let mut description = Description { metadata: metadata.clone(), ..as_stored(weights) };
    let refuse = |cause: &str| Err(ErrorKind::UnsupportedModel.because(cause));
    if metadata.get(PART_COUNT_KEY).and_then(Value::as_u64) > Some(weights.model.shards.len() as u64) {
        return refuse(
            "this is one part of a split model; put all parts into one folder, under the names that llama.cpp gave them, and \
             choose that or the first part",
        );
    }
    if !metadata.contains_key(ARCHITECTURE_KEY) || weights.tensors.is_empty() {
        return refuse("this GGUF file has no architecture or no tensors, so it is not a model");
    }
    if !options.requantize
        && let Some(blocks) = weights.tensors.values().find_map(|weight| weight.blocks())
    {
        return Err(ErrorKind::AlreadyQuantized.because(format!(
            "this file is quantized already, with {} tensors, and the errors would add up; start from the F32, F16 or \
             BF16 model, or insist with the option \"requantize\"",
            blocks.name
        )));
    }
    if options.tokenizer.is_some() {
        return refuse(
            "a GGUF file keeps its tokenizer; to give the model another, start from its safetensors",
        );
    }
    if let Some(template) = &options.chat_template {
        tokenizer::replace_templates(template.text(), &mut description.metadata);
    }
    // These describe the old file's layout and making.
    let is_stale =
        |key: &str| key == ALIGNMENT_KEY || key.starts_with("split.") || key.starts_with("quantize.");
    description.metadata.retain(|key, _| !is_stale(key));
    Ok(description)
}

/// A model's tensors as they are, in the order of their file, and no keys.
pub(super) fn as_stored<'a>(weights: &'a Weights<'a>) -> Description<'a> {
    let mut entries: Vec<_> = weights.tensors.values().map(Entry::as_stored).collect();
    // By name, since a caller may list the parts of a model in any order.
    let files = &weights.model.files;
    entries.sort_by_key(|entry| (&files[entry.weight().place().file].name, entry.weight().place().offset));
    Description { entries, ..Description::default() }
}
