//! The place of an output, and what may be replaced there.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use fewbits_model::Format;

use crate::error::{Error, ErrorKind, Result};
use crate::input::Input;

/// How deep an output folder's files lie: a checkpoint may keep some in a subfolder.
const SUBFOLDER_LEVELS: usize = 1;

/// How the name of an unfinished output starts and ends.
pub const DRAFT_PREFIX: &str = ".fewbits-";
pub const DRAFT_SUFFIX: &str = ".partial";

#[derive(Clone, Copy, PartialEq)]
pub enum OutputKind {
    File,
    Folder(Format),
}

/// A path that may be written.
pub struct Destination {
    pub path: PathBuf,
    pub kind: OutputKind,
    /// Whether an earlier output may be replaced.
    pub replace: bool,
}

impl Destination {
    pub fn new(path: &Path, kind: OutputKind, replace: bool) -> Result<Self> {
        let path = match path.canonicalize() {
            // A folder may be given as `.`, or through a link, and neither tells its parent.
            Ok(real) if kind != OutputKind::File && real.is_dir() => real,
            // This drops a slash at the end.
            _ => path.components().collect(),
        };
        let output = Self { path, kind, replace };
        output.check_place()?;

        let parent = output.parent();
        if !parent.is_dir() {
            let message = format!("the folder {} does not exist; make it first", parent.display());
            return Err(ErrorKind::Write.because(message).at(parent));
        }
        Ok(output)
    }

    /// Fails if something is at the path that may not be replaced.
    pub fn check_place(&self) -> Result<()> {
        match self.path.symlink_metadata() {
            Ok(_) => {}
            Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return self.check_hides_no_shards();
            }
            // As for a name that is too long.
            Err(cause) => return Err(self.unwritable(cause)),
        }
        let name = self.path.display();
        match self.kind {
            OutputKind::File => {
                // A link to nothing counts as a file.
                if self.path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
                    return Err(protected(&self.path, format!("the output {name} exists and is not a file")));
                }
            }
            OutputKind::Folder(format) => {
                let names = self.contents()?;
                if names.is_empty() {
                    return Ok(());
                }
                self.check_is_earlier_output(format, &names)?;
            }
        }
        if self.replace {
            return Ok(());
        }
        let message = format!("the output {name} exists; choose another name, or set the option \"replace\"");
        Err(ErrorKind::OutputExists.because(message).at(&self.path))
    }

    /// transformers takes a `model.safetensors` for the model of its folder, whatever else lies there, and so do we.
    fn check_hides_no_shards(&self) -> Result<()> {
        if !self.path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("model.safetensors")) {
            return Ok(());
        }
        let neighbours = entries_in(self.parent()).unwrap_or_default();
        let Some(shard) = neighbours.iter().find(|name| is_of_shards(&name.to_string_lossy())) else {
            return Ok(());
        };
        let (name, shard) = (self.path.display(), shard.display());
        let cause = format!("the output {name} would be loaded in place of the shards beside it ({shard})");
        Err(protected(&self.path, cause))
    }

    /// Of the folder at the path.
    fn contents(&self) -> Result<Vec<String>> {
        let name = self.path.display();
        if !self.path.is_dir() {
            return Err(protected(&self.path, format!("the output {name} exists and is not a folder")));
        }
        names_in(&self.path, SUBFOLDER_LEVELS).map_err(|cause| {
            ErrorKind::Write.because(format!("cannot list {name}")).caused_by(cause).at(&self.path)
        })
    }

    fn check_is_earlier_output(&self, format: Format, names: &[String]) -> Result<()> {
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        if format.wrote_folder(&names, |file| fs::read(self.path.join(file)).ok()) {
            return Ok(());
        }
        let name = self.path.display();
        let cause =
            format!("the folder {name} holds other things than an earlier output, and is never replaced");
        Err(protected(&self.path, cause))
    }

    pub fn parent(&self) -> &Path {
        match self.path.parent() {
            Some(parent) if !parent.as_os_str().is_empty() => parent,
            _ => Path::new("."),
        }
    }

    pub fn unwritable(&self, cause: io::Error) -> Error {
        let message = format!("cannot write {}", self.path.display());
        ErrorKind::Write.because(message).caused_by(cause).at(&self.path)
    }
}

/// Fails if an output at `path` would take `input` away. `role` says what that is, such as "the source".
pub fn check_spares(path: &Path, input: &Input, role: &str) -> Result<()> {
    let name = path.display();
    if input.is(path) {
        return Err(protected(path, format!("the output {name} is {role}")));
    }
    if input.is_listed_in(path) || input.lies_under(path) {
        return Err(protected(
            path,
            format!("the output {name} is {role} or holds it, and is never replaced"),
        ));
    }
    Ok(())
}

/// The error for a path that is never replaced.
fn protected(path: &Path, cause: String) -> Error {
    ErrorKind::OutputProtected.because(format!("{cause}; choose another name")).at(path)
}

fn is_of_shards(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.ends_with(".safetensors.index.json") || name.ends_with(".safetensors") && name.contains("-of-")
}

/// The names in a folder, in order, without those that an empty mount point can have: the file system's own
/// folder, and drafts.
pub fn entries_in(folder: &Path) -> io::Result<Vec<OsString>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        let text = name.to_string_lossy();
        let is_draft = text.starts_with(DRAFT_PREFIX) && text.ends_with(DRAFT_SUFFIX);
        if !is_draft && text != "lost+found" {
            names.push(name);
        }
    }
    names.sort();
    Ok(names)
}

/// The files in a folder and in so many `levels` of subfolders. A subfolder that is empty, or lies deeper, is
/// listed itself, with a slash at its end.
fn names_in(folder: &Path, levels: usize) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in entries_in(folder)? {
        let path = folder.join(&entry);
        let name = entry.to_string_lossy().into_owned();
        if !path.symlink_metadata()?.is_dir() {
            names.push(name);
            continue;
        }
        let inner_names = if levels > 0 { names_in(&path, levels - 1)? } else { Vec::new() };
        if inner_names.is_empty() {
            names.push(format!("{name}/"));
        }
        names.extend(inner_names.iter().map(|inner| format!("{name}/{inner}")));
    }
    Ok(names)
}
