//! The small files beside a model's weights: its config, its tokenizer and its licence.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;

use super::model::{Companion, Model, SourceFile};
use crate::base::limits::{MAX_HEADER_BYTES, MAX_JSON_VALUES, MAX_TREE_VALUES};
use crate::base::{Error, ErrorKind, Format, Result, check_json, parse_json};

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const TOKENIZER: &str = "tokenizer.json";

/// The most that all of a model's companions may take.
const MAX_BYTES: u64 = MAX_HEADER_BYTES;

/// Whether a format reads, or copies, a file of this name.
pub(crate) fn is_companion(name: &str, format: Format) -> bool {
    let read = [
        CONFIG,
        "generation_config.json",
        TOKENIZER,
        "tokenizer_config.json",
        "special_tokens_map.json",
        "chat_template.jinja",
    ];
    match format {
        Format::Fewbits => false,
        Format::Gguf => read.contains(&name),
        Format::Transformers => read.contains(&name) || is_copied(name),
    }
}

/// Only known names, because a model may lie among files that are none of its business.
fn is_copied(name: &str) -> bool {
    let stems = [
        "added_tokens",
        "chat_template",
        "config_sentence_transformers",
        "license",
        "merges",
        "modules",
        "notice",
        "readme",
        "sentence_bert_config",
        "spiece",
        "tekken",
        "tokenizer",
        "use_policy",
        "vocab",
    ];
    let lower = name.to_ascii_lowercase();
    let (stem, extension) = lower.split_once('.').unwrap_or((&lower, "txt"));
    is_module_config(name)
        || stems.contains(&stem) && ["jinja", "json", "md", "model", "txt"].contains(&extension)
}

/// Such as `1_Pooling/config.json`, which sentence-transformers needs.
pub(crate) fn is_module_config(name: &str) -> bool {
    name.strip_suffix("/config.json").is_some_and(is_module_folder)
}

pub(crate) fn is_own_subfolder(name: &str) -> bool {
    name == "additional_chat_templates" || is_module_folder(name)
}

fn is_module_folder(name: &str) -> bool {
    let Some((number, kind)) = name.split_once('_') else { return false };
    number.parse::<u8>().is_ok() && kind.chars().all(char::is_alphanumeric)
}

/// The companions among a folder's files, each still to be read unless it is past the limit.
pub(crate) fn choose_companions<'a>(
    folder: impl Iterator<Item = (&'a str, usize)>,
    files: &[SourceFile],
    formats: &[Format],
) -> BTreeMap<String, Companion> {
    let is_wanted = |name| match formats {
        [] => name == CONFIG,
        _ => formats.iter().any(|&format| is_companion(name, format)),
    };
    let mut wanted: Vec<_> = folder.filter(|&(name, _)| is_wanted(name)).collect();
    // So that one huge file does not put the others past the limit.
    wanted.sort_by_key(|&(_, file)| files[file].size);
    let mut companions = BTreeMap::new();
    let mut total = 0_u64;
    for (name, file) in wanted {
        let SourceFile { name: path, size } = &files[file];
        total = total.saturating_add(*size);
        let bytes = if total <= MAX_BYTES {
            Ok(Vec::new())
        } else {
            let message = format!(
                "it has {size} bytes, and a model's configs and tokenizer may have {MAX_BYTES} in all"
            );
            Err(ErrorKind::TooLarge.because(message).in_file(path))
        };
        companions.insert(name.to_owned(), Companion { file, bytes });
    }
    companions
}

impl Model {
    pub(crate) fn companion(&self, name: &str) -> Result<Option<&[u8]>> {
        let Some(companion) = self.companions.get(name) else { return Ok(None) };
        companion.bytes.as_deref().map(Some).map_err(Error::clone)
    }

    pub(crate) fn json<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let Some(bytes) = self.companion(name)? else { return Ok(None) };
        if bytes.starts_with(b"version https://git-lfs") {
            return Err(self.invalid(name, "this is a Git LFS pointer; run `git lfs pull` in its repository"));
        }
        let max_values = if name == TOKENIZER { MAX_JSON_VALUES } else { MAX_TREE_VALUES };
        check_json(bytes, "values", max_values).map_err(|error| self.blame_companion(name, error))?;
        parse_json(bytes).map(Some).map_err(|error| {
            self.invalid(name, format_args!("{error}; it must be UTF-8 JSON as transformers saves it"))
        })
    }

    pub(crate) fn required_json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        self.json(name)?.ok_or_else(|| {
            self.blame(ErrorKind::IncompleteModel.because(format!(
                "this format needs the model's {name}, which is not beside its weights; choose the model's whole folder"
            )))
        })
    }

    pub(crate) fn invalid(&self, companion: &str, cause: impl std::fmt::Display) -> Error {
        self.blame_companion(companion, ErrorKind::InvalidConfig.because(cause))
    }

    pub(crate) fn unsupported(&self, companion: &str, cause: impl std::fmt::Display) -> Error {
        self.blame_companion(companion, ErrorKind::UnsupportedModel.because(cause))
    }

    pub(crate) fn blame_companion(&self, name: &str, error: Error) -> Error {
        error.in_file(self.companions.get(name).map_or(name, |companion| &self.files[companion.file].name))
    }
}
