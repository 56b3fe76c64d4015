//! The small files beside a model's weights: its config, its tokenizer and its licence.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;

use super::damage::describe_damage;
use super::file_names::{
    MERGES, MODULE_WEIGHTS, SENTENCEPIECE, TOKENIZER, VOCABULARY, WORD_LIST, is_companion, module_file,
};
use super::model::{Companion, Model};
use super::tensor::SourceFile;
use crate::base::limits::{MAX_HEADER_BYTES, MAX_JSON_VALUES, MAX_TREE_VALUES};
use crate::base::{Error, ErrorKind, Format, Result, check_json, parse_json};

/// The most that all of a model's companions may take.
const MAX_BYTES: u64 = MAX_HEADER_BYTES;

/// The companions among a folder's files, each still to be read unless it is past the limit. The file
/// `own_config` tells how to take the tensors, so every format needs it.
pub(crate) fn choose_companions(
    folder: &BTreeMap<String, usize>,
    files: &[SourceFile],
    formats: &[Format],
    own_config: &str,
) -> BTreeMap<String, Companion> {
    let is_wanted = |name| {
        let is_for_format = |&format| is_companion(name, format) && !is_spare(name, folder, format);
        name == own_config || formats.iter().any(is_for_format)
    };
    let mut wanted: Vec<_> = folder.iter().filter(|(name, _)| is_wanted(name.as_str())).collect();
    // So that one huge file does not put the others past the limit.
    wanted.sort_by_key(|&(_, &file)| files[file].size);
    let mut companions = BTreeMap::new();
    let mut total = 0_u64;
    for (name, &file) in wanted {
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
        companions.insert(name.clone(), Companion { file, bytes });
    }
    companions
}

/// Whether the folder has the same in a newer form, so that the format can do without this file.
fn is_spare(name: &str, folder: &BTreeMap<String, usize>, format: Format) -> bool {
    let [weights, pickle] = MODULE_WEIGHTS;
    if [VOCABULARY, MERGES, WORD_LIST].contains(&name) || SENTENCEPIECE.contains(&name) {
        return format != Format::Transformers && folder.contains_key(TOKENIZER);
    }
    module_file(name) == Some(pickle) && folder.contains_key(&name.replace(pickle, weights))
}

impl Model {
    pub(crate) fn has_companion(&self, name: &str) -> bool {
        self.companions.contains_key(name)
    }

    pub(crate) fn companion(&self, name: &str) -> Result<Option<&[u8]>> {
        let Some(companion) = self.companions.get(name) else { return Ok(None) };
        companion.bytes.as_deref().map(Some).map_err(Error::clone)
    }

    pub(crate) fn json<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let Some(bytes) = self.companion(name)? else { return Ok(None) };
        if let Some(damage) = describe_damage(bytes) {
            return Err(self.invalid(name, damage));
        }
        let max_values =
            if [TOKENIZER, VOCABULARY].contains(&name) { MAX_JSON_VALUES } else { MAX_TREE_VALUES };
        check_json(bytes, "values", max_values).map_err(|error| self.blame_companion(name, error))?;
        parse_json(bytes).map(Some).map_err(|error| {
            self.invalid(name, format_args!("{error}; it must be UTF-8 JSON as transformers saves it"))
        })
    }

    /// As Python reads it, with `\n` at the end of each line.
    pub(super) fn text(&self, name: &str) -> Result<Option<String>> {
        let Some(bytes) = self.companion(name)? else { return Ok(None) };
        let text = str::from_utf8(bytes)
            .map_err(|error| self.invalid(name, format_args!("{error}; save it as UTF-8")))?;
        Ok(Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n")))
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
