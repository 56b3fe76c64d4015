//! The files of a checkpoint.

use serde_json::Value;

use crate::base::{Format, Literal, OutputFile, Place, parse_json};
use crate::source::Config;
use crate::source::file_names::{CONFIG, is_companion};
use crate::task::Output;

const WEIGHTS: &str = "model.safetensors";
/// The index of [`WEIGHTS`] among the output's files.
pub(super) const WEIGHTS_FILE: usize = 0;
const QUANTIZATION_KEY: &str = "quantization_config";

/// The output's `config.json`. `is_tied` is given where the source's config is wrong about that: only transformers 5
/// would notice.
pub(super) fn config(source: &Config<'_>, quantization: Value, is_tied: Option<bool>) -> Vec<u8> {
    let mut keys = source.keys().clone();
    keys.insert(QUANTIZATION_KEY.to_owned(), quantization);
    keys.extend(is_tied.map(|is_tied| ("tie_word_embeddings".to_owned(), is_tied.into())));
    // It names a file that the output does not have.
    keys.remove("transformers_weights");
    let mut json = Value::Object(keys);
    // Any crate in a program can switch serde_json to the order of insertion.
    json.sort_all_objects();
    format!("{json:#}\n").into_bytes()
}

/// The weights, which are left to the caller, the config, and the `copies` of other files.
pub(super) fn lay_out(weights_size: u64, config: Vec<u8>, copies: Vec<(&str, Vec<u8>)>) -> Output {
    let mut files = vec![OutputFile { name: WEIGHTS.to_owned(), size: weights_size }];
    let mut literals = Vec::new();
    for (name, bytes) in [(CONFIG, config)].into_iter().chain(copies) {
        let place = Place::start_of(files.len());
        files.push(OutputFile { name: name.to_owned(), size: bytes.len() as u64 });
        literals.push(Literal { place, bytes });
    }
    Output { size: files.iter().map(|file| file.size).sum(), files, literals }
}

/// Whether a folder is one that this format wrote, with nothing else in it.
pub(crate) fn is_output(names: &[&str], read: impl FnOnce(&str) -> Option<Vec<u8>>) -> bool {
    let is_quantized = |config: Value| config[QUANTIZATION_KEY]["quant_method"] == "bitsandbytes";
    names.iter().all(|name| *name == WEIGHTS || is_companion(name, Format::Transformers))
        && read(CONFIG).is_some_and(|bytes| parse_json(&bytes).is_ok_and(is_quantized))
}
