//! Lists a model's files on the disk.

use std::fs::{self, Metadata};
use std::io;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use fewbits_model::{Opener, SourceFile};

use crate::error::{Error, ErrorKind, Result};
use crate::input::{Input, explicit};
use crate::listing::{CONFIG, Listed, Listing, ONNX_FOLDER, Sought, only_adds};

/// Takes a model's folder, or one of its files.
pub fn list(path: &Path, sought: Sought) -> Result<Listing> {
    let metadata = fs::metadata(path).map_err(|cause| Error::cannot("open", path, cause))?;
    if metadata.is_dir() {
        return list_folder(path, sought);
    }
    if metadata.is_file() {
        return list_around(path, &metadata, sought);
    }
    let message = format!(
        "{} is neither a file nor a folder; a model is read out of order, so save it to a file first",
        path.display()
    );
    Err(ErrorKind::Read.because(message).at(path))
}

fn list_folder(folder: &Path, sought: Sought) -> Result<Listing> {
    let listing = Listing::of_folder(files_in(folder)?, sought)
        .map_err(|error| error.prefixed(format!("{}: ", folder.display())).at(folder))?;
    Ok(named_after(folder, listing))
}

fn list_around(path: &Path, metadata: &Metadata, sought: Sought) -> Result<Listing> {
    let mut folder = path.parent().unwrap_or(path);
    // An export has its config and its tokenizer one folder up.
    if is_graph(path) && folder.ends_with(ONNX_FOLDER) {
        folder = folder.parent().unwrap_or(folder);
    }
    // Its neighbours may be its shards and configs, but it can be read without them.
    let mut listed = files_in(folder).unwrap_or_default();
    let chosen = listed.iter().position(|neighbour| neighbour.input.path == path).unwrap_or_else(|| {
        listed.push(describe(path.to_owned(), metadata, false));
        listed.len() - 1
    });
    Ok(named_after(folder, Listing::of_file(listed, chosen, sought)?))
}

fn named_after(folder: &Path, listing: Listing) -> Listing {
    // A path such as `.` does not tell the folder's name.
    let whole_path = explicit(folder).canonicalize().unwrap_or_else(|_| folder.to_owned());
    listing.with(|opener| opener.located_in(&whole_path.to_string_lossy()))
}

/// A folder's files, those of the subfolders that can belong to its model, and the config of any other subfolder. A
/// graph's external data may lie in any subfolder.
fn files_in(folder: &Path) -> Result<Vec<Listed>> {
    let entries = |folder: &Path| entries_of(folder).map_err(|cause| Error::cannot("list", folder, cause));
    let paths = entries(folder)?;
    let has_graph = paths.iter().any(|path| is_graph(path));
    let mut listed = Vec::new();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if !path.is_dir() {
            listed.extend(file_at(path, false));
        } else if Opener::looks_into(&name) {
            listed.extend(entries(&path)?.into_iter().filter_map(|inner| file_at(inner, only_adds(&name))));
        } else if has_graph {
            listed.extend(entries(&path).into_iter().flatten().filter_map(|inner| file_at(inner, true)));
        } else {
            listed.extend(
                [CONFIG, "adapter_config.json"]
                    .into_iter()
                    .filter_map(|name| file_at(path.join(name), false)),
            );
        }
    }
    Ok(listed)
}

fn is_graph(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("onnx"))
}

fn entries_of(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(explicit(folder))? {
        paths.push(folder.join(entry?.file_name()));
    }
    paths.sort();
    Ok(paths)
}

/// Follows links, which are all that a snapshot in Hugging Face's cache holds.
fn file_at(path: PathBuf, is_addition: bool) -> Option<Listed> {
    let metadata = fs::metadata(&path).ok().filter(Metadata::is_file)?;
    Some(describe(path, &metadata, is_addition))
}

fn describe(path: PathBuf, metadata: &Metadata, is_addition: bool) -> Listed {
    let name = path.to_string_lossy().replace(MAIN_SEPARATOR, "/");
    Listed {
        described: SourceFile::new(name, metadata.len()),
        input: Input::seen(path, metadata),
        is_addition,
    }
}
