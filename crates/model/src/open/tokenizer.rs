//! Picks a tokenizer's files from among others.

use std::collections::BTreeMap;

use super::folder::{Folder, split};
use crate::base::{ErrorKind, Result};
use crate::source::SourceFile;
use crate::source::file_names::{SENTENCEPIECE, TOKENIZER, is_of_tokenizer, is_template, is_vocabulary};

/// Gives the folder, and the tokenizer's files in it by their usual names. A file that is `chosen` goes before another
/// form of the vocabulary beside it, and one with a name of its own is taken alone.
pub(super) fn find(files: &[SourceFile], chosen: Option<usize>) -> Result<(Folder, BTreeMap<String, usize>)> {
    let vocabularies = (0..files.len()).filter(|&file| is_vocabulary(split(&files[file].name).1));
    let outermost =
        vocabularies.min_by_key(|&file| (files[file].name.matches('/').count(), &files[file].name));
    let Some(first) = chosen.or(outermost).and_then(|file| files.get(file)) else {
        return Err(ErrorKind::IncompleteModel.because(format!(
            "there is no {TOKENIZER} or {} here; give a folder or an id that has one",
            SENTENCEPIECE[0]
        )));
    };
    let (path, name) = split(&first.name);
    let folder = Folder::named(files, path)?;
    let mut own = folder.files().clone();
    own.retain(|name, _| is_of_tokenizer(name) || is_template(name));
    let Some(chosen) = chosen else { return Ok((folder, own)) };

    let usual_name = match name.rsplit_once('.') {
        _ if is_vocabulary(name) => name,
        // Such as its config, or the weights of its model.
        _ if own.keys().any(|name| is_vocabulary(name))
            && !name.ends_with(".model")
            && !is_other_json(name) =>
        {
            return Ok((folder, own));
        }
        Some((_, "json")) if is_other_json(name) => TOKENIZER,
        Some((_, "model")) => SENTENCEPIECE[0],
        _ => {
            let message = format!(
                "this is no tokenizer; give its {TOKENIZER} or {}, its folder or its id",
                SENTENCEPIECE[0]
            );
            return Err(ErrorKind::ForeignFile.because(message).in_file(&first.name));
        }
    };
    own.retain(|other, _| usual_name == name && !is_vocabulary(other));
    own.insert(usual_name.to_owned(), chosen);
    Ok((folder, own))
}

fn is_other_json(name: &str) -> bool {
    name.ends_with(".json") && !is_of_tokenizer(name) && !name.ends_with("config.json")
}
