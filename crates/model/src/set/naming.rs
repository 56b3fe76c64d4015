//! The name of an output that was given none, and the names of its parts.

use crate::base::{OutputFile, Report};
use crate::container::gguf::part_name;
use crate::open::shard_number;
use crate::source::Model;

const MAX_STEM_CHARACTERS: usize = 100;

/// What a model is called in a file's name. It needs no quoting, and cannot be taken for an option or a folder.
pub(super) fn stem(model: &Model, given: Option<&str>) -> String {
    let name = last_part(given.or(of_file(model)).unwrap_or(&model.name));
    let words = name.split(|letter: char| !letter.is_alphanumeric() && !"._-".contains(letter));
    let joined = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
    let stem: String = joined.trim_start_matches(['-', '.']).chars().take(MAX_STEM_CHARACTERS).collect();
    match stem.trim_end_matches('-') {
        "" => "model".to_owned(),
        stem => stem.to_owned(),
    }
}

/// The name of the weights' file, unless that is one which any model has. Its type of floats will no longer hold.
fn of_file(model: &Model) -> Option<&str> {
    let name = last_part(&model.files[*model.shards.last()?].name);
    let stem = match shard_number(name) {
        Some(shard) => shard.stem,
        None if model.shards.len() == 1 => name.rsplit_once('.').map_or(name, |(stem, _)| stem),
        None => return None,
    };
    let is_float =
        |ending: &str| ["f16", "fp16", "bf16", "f32", "fp32"].contains(&&*ending.to_ascii_lowercase());
    let stem = stem
        .rsplit_once(['-', '.', '_'])
        .filter(|(_, ending)| is_float(ending))
        .map_or(stem, |(stem, _)| stem);
    let common = [
        "model",
        "model.safetensors",
        "adapter_model",
        "pytorch_model",
        "diffusion_pytorch_model",
        "consolidated",
        "blob",
    ];
    (!common.contains(&stem)).then_some(stem)
}

pub(super) fn last_part(path: &str) -> &str {
    split_path(path.trim_end_matches(['/', '\\'])).1
}

/// The folder with its last separator, and the rest.
pub(super) fn split_path(path: &str) -> (&str, &str) {
    let is_separator =
        |letter| letter == '/' || letter == '\\' && (cfg!(windows) || cfg!(target_family = "wasm"));
    path.split_at(path.rfind(is_separator).map_or(0, |at| at + 1))
}

/// Without the extension that it has in any case of letters.
pub(super) fn without<'a>(extension: &str, name: &'a str) -> &'a str {
    let parts = name.split_at_checked(name.len().saturating_sub(extension.len()));
    parts.filter(|(_, ending)| ending.eq_ignore_ascii_case(extension)).map_or(name, |(stem, _)| stem)
}

/// Names the parts of a GGUF file after `path`, and gives the path of the first.
pub(super) fn name_parts(path: &str, report: &mut Report) -> String {
    let (folder, name) = split_path(path);
    let count = report.files.len();
    for (number, OutputFile { name: own, .. }) in report.files.iter_mut().enumerate() {
        *own = part_name(without(".gguf", name), number, count);
    }
    report.files.first().map_or(path.to_owned(), |first| format!("{folder}{}", first.name))
}
