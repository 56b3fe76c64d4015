//! Decides, by their names, which ONNX files are the model.

use crate::base::Result;
use crate::open::folder::{Folder, ambiguous, depth, has_suffix, split};
use crate::source::SourceFile;
use crate::source::file_names::{CONFIG, ONNX_FOLDER};

const SUFFIX: &str = ".onnx";

/// What exporters add to the name of a graph that they have made smaller.
const VARIANTS: [&str; 9] = ["_bnb4", "_fp16", "_int8", "_uint8", "_q1", "_q2", "_q4", "_qint8", "_quant"];

pub(crate) fn is_onnx(name: &str) -> bool {
    has_suffix(name, SUFFIX)
}

/// The graphs of the model among these files, if any of them is one. A model with a config may have several, such as an
/// encoder and a decoder.
pub(crate) fn find_graphs(files: &[SourceFile]) -> Option<Result<Vec<usize>>> {
    let paths = files.iter().enumerate().map(|(number, file)| (split(&file.name), number));
    let mut found: Vec<_> = paths.filter(|((_, name), _)| is_onnx(name)).collect();
    let least_depth = found.iter().map(|((folder, _), _)| depth(folder)).min()?;
    found.retain(|((folder, _), _)| depth(folder) == least_depth);
    found.sort_unstable();

    let mut prefer = |is_preferred: &dyn Fn(&str) -> bool| {
        if found.iter().any(|((_, name), _)| is_preferred(name)) {
            found.retain(|((_, name), _)| is_preferred(name));
        }
    };
    prefer(&|name| name.eq_ignore_ascii_case("model.onnx"));
    prefer(&|name| !VARIANTS.iter().any(|variant| name.contains(variant)));
    // The merged decoder does the work of the other two.
    let is_merged = found.iter().any(|((_, name), _)| *name == "decoder_model_merged.onnx");
    found.retain(|((_, name), _)| {
        !is_merged || !matches!(*name, "decoder_model.onnx" | "decoder_with_past_model.onnx")
    });

    let ((first_folder, _), first) = found[0];
    let has_config = || folder_of(files, first).is_ok_and(|folder| folder.get(CONFIG).is_some());
    let is_part = |&((folder, name), _): &((&str, &str), usize)| folder == first_folder && name.contains('_');
    if found.len() > 1 && !(found.iter().all(is_part) && has_config()) {
        return Some(Err(ambiguous(found.iter().map(|&(_, number)| files[number].name.as_str()))));
    }
    Some(Ok(found.into_iter().map(|(_, number)| number).collect()))
}

/// The one with a graph's config and tokenizer: its own, or the one that has it in `onnx`.
pub(crate) fn folder_of(files: &[SourceFile], graph: usize) -> Result<Folder> {
    let (path, _) = split(&files[graph].name);
    let own = Folder::named(files, path)?;
    match split(path.trim_end_matches('/')) {
        (parent, ONNX_FOLDER) if own.get(CONFIG).is_none() => Folder::named(files, parent),
        _ => Ok(own),
    }
}
