//! Whole-or-nothing output: written beside its place, then renamed.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fewbits_model::{Extent, Format, OutputFile};
use tempfile::{TempDir, TempPath};

use crate::source::Source;

/// A path that may be written.
pub struct Output {
    path: PathBuf,
    replace: bool,
    /// If it is a folder, its format.
    folder: Option<Format>,
}

impl Output {
    pub fn check(path: &Path, folder: Option<Format>, replace: bool, source: &Source) -> Result<Self> {
        // A folder may be given as `.`, or through a link, and neither can be renamed.
        let real = path.canonicalize().ok().filter(|real| folder.is_some() && real.is_dir());
        let (output, name) = (
            Self { path: real.unwrap_or_else(|| path.components().collect()), replace, folder },
            path.display(),
        );
        ensure!(!source.contains(path), "the output {name} is the source; choose another name");
        output.check_place()?;
        ensure!(
            output.parent().is_dir(),
            "the folder {} does not exist; make it first",
            output.parent().display()
        );
        Ok(output)
    }

    fn check_place(&self) -> Result<()> {
        let (path, name) = (&self.path, self.path.display());
        if path.symlink_metadata().is_err() {
            return Ok(());
        }
        if let Some(format) = self.folder {
            ensure!(path.is_dir(), "the output {name} exists and is not a folder; choose another name");
            let names = names_in(path, 1).with_context(|| format!("cannot list {name}"))?;
            if names.is_empty() {
                return Ok(());
            }
            let names: Vec<&str> = names.iter().map(String::as_str).collect();
            ensure!(
                format.wrote_folder(&names, |file| fs::read(path.join(file)).ok()),
                "the folder {name} holds other things than an earlier output, and is never replaced; choose another name"
            );
        } else {
            let is_file = path.metadata().map_or(true, |metadata| metadata.is_file());
            ensure!(is_file, "the output {name} exists and is not a file; choose another name");
        }
        ensure!(self.replace, "the output {name} exists; pass --force to replace it");
        Ok(())
    }

    /// `files` are those of a folder.
    pub fn begin(self, files: &[OutputFile]) -> Result<Draft> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(".fewbits-").suffix(".partial");
        let mut begin = || -> io::Result<_> {
            if self.folder.is_none() {
                // As for any new file, so that the umask decides; temporary files are private by default.
                #[cfg(unix)]
                builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
                let (file, path) = builder.tempfile_in(self.parent())?.into_parts();
                return Ok((vec![file], Temporary::File(path)));
            }
            let folder = builder.tempdir_in(self.parent())?;
            let create = |file: &OutputFile| {
                let path = folder.path().join(NEW).join(&file.name);
                fs::create_dir_all(path.parent().unwrap_or(&path)).and_then(|()| File::create_new(path))
            };
            Ok((files.iter().map(create).collect::<io::Result<_>>()?, Temporary::Folder(folder)))
        };
        let (files, temporary) = begin().with_context(|| self.failure())?;
        Ok(Draft { output: self, files, temporary })
    }

    fn parent(&self) -> &Path {
        self.path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    fn failure(&self) -> String {
        format!("cannot write {}", self.path.display())
    }
}

/// What a folder holds, with the contents of subfolders down to `depth` in their place.
fn names_in(folder: &Path, depth: usize) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        match (entry.file_type()?.is_dir(), depth) {
            (false, _) => names.push(name),
            (true, 0) => names.push(name + "/"),
            (true, _) => match names_in(&entry.path(), depth - 1)? {
                inner if inner.is_empty() => names.push(name + "/"),
                inner => names.extend(inner.iter().map(|inner| format!("{name}/{inner}"))),
            },
        }
    }
    Ok(names)
}

/// An output being written. Dropping it removes every trace.
pub struct Draft {
    output: Output,
    files: Vec<File>,
    temporary: Temporary,
}

enum Temporary {
    File(TempPath),
    /// It holds the output as [`NEW`], and in the end what that replaces.
    Folder(TempDir),
}

const NEW: &str = "new";

impl Draft {
    pub fn write(&mut self, extent: Extent, bytes: &[u8]) -> Result<()> {
        let file = &mut self.files[extent.file];
        file.seek(SeekFrom::Start(extent.offset))
            .and_then(|_| file.write_all(bytes))
            .with_context(|| self.output.failure())
    }

    /// Some file systems only report a full disk here.
    pub fn sync(&self) -> Result<()> {
        self.files.iter().try_for_each(File::sync_all).with_context(|| self.output.failure())
    }

    pub fn commit(self) -> Result<()> {
        let Self { output, files, temporary } = self;
        drop(files);
        let renamed = match temporary {
            Temporary::File(path) if output.replace => {
                path.persist(&output.path).map_err(|failure| failure.error)
            }
            Temporary::File(path) => path.persist_noclobber(&output.path).map_err(|failure| failure.error),
            Temporary::Folder(folder) => {
                // Something may have been put there while the job ran.
                output.check_place()?;
                let (new, old) = (folder.path().join(NEW), folder.path().join("old"));
                let moved_aside = fs::rename(&output.path, &old).is_ok();
                fs::rename(new, &output.path).inspect_err(|_| {
                    if moved_aside && fs::rename(old, &output.path).is_err() {
                        let _ = folder.keep();
                    }
                })
            }
        };
        renamed.with_context(|| output.failure())
    }
}
