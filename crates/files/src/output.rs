//! The place of an output, and what may be replaced there.

use std::path::{Path, PathBuf};
use std::{fs, io};

use fewbits_model::Format;

use crate::error::{Error, ErrorKind, Result};

/// How deep an output folder's files lie: a checkpoint may keep some in a subfolder.
const SUBFOLDER_LEVELS: usize = 1;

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
            // A folder may be given as `.`, or through a link, and neither can be renamed.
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
        if self.path.symlink_metadata().is_err() {
            return Ok(());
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

/// The error for a path that is never replaced.
pub fn protected(path: &Path, cause: String) -> Error {
    ErrorKind::OutputProtected.because(format!("{cause}; choose another name")).at(path)
}

/// The files in a folder and in so many `levels` of subfolders. A subfolder that is empty, or lies deeper, is
/// listed itself, with a slash at its end.
fn names_in(folder: &Path, levels: usize) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !entry.file_type()?.is_dir() {
            names.push(name);
            continue;
        }
        let inner_names = if levels > 0 { names_in(&entry.path(), levels - 1)? } else { Vec::new() };
        if inner_names.is_empty() {
            names.push(format!("{name}/"));
        }
        names.extend(inner_names.iter().map(|inner| format!("{name}/{inner}")));
    }
    Ok(names)
}
