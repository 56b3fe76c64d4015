//! The files of a checkpoint.

use serde_json::Value;

use crate::base::{Format, Literal, OutputFile, Place, Result, parse_json};
use crate::source::{CONFIG, Config, Model, is_companion};
use crate::task::Output;

const WEIGHTS: &str = "model.safetensors";
/// The index of [`WEIGHTS`] among the output's files.
pub(super) const WEIGHTS_FILE: usize = 0;
const QUANTIZATION_KEY: &str = "quantization_config";

/// The weights, which are left to the caller; the config, with `quantization` in it; and copies of the other files.
pub(super) fn lay_out(
    model: &Model,
    weights_size: u64,
    config: Config<'_>,
    quantization: Value,
) -> Result<Output> {
    let mut json = Value::Object(config.keys);
    json[QUANTIZATION_KEY] = quantization;
    // Any crate in a program can switch serde_json to the order of insertion.
    json.sort_all_objects();
    let mut small_files = vec![(CONFIG, format!("{json:#}\n").into_bytes())];
    for (name, companion) in model.companions.iter().filter(|(name, _)| *name != CONFIG) {
        small_files.push((name, companion.bytes.clone()?));
    }

    let mut files = vec![OutputFile { name: WEIGHTS.to_owned(), size: weights_size }];
    let mut literals = Vec::new();
    for (name, bytes) in small_files {
        let place = Place::start_of(files.len());
        files.push(OutputFile { name: name.to_owned(), size: bytes.len() as u64 });
        literals.push(Literal { place, bytes });
    }
    Ok(Output { size: files.iter().map(|file| file.size).sum(), files, literals })
}

/// Whether a folder is one that this format wrote, with nothing else in it.
pub(crate) fn is_output(names: &[&str], read: impl FnOnce(&str) -> Option<Vec<u8>>) -> bool {
    let is_quantized = |config: Value| config[QUANTIZATION_KEY]["quant_method"] == "bitsandbytes";
    names.iter().all(|name| *name == WEIGHTS || is_companion(name, Format::Transformers))
        && read(CONFIG).is_some_and(|bytes| parse_json(&bytes).is_ok_and(is_quantized))
}
