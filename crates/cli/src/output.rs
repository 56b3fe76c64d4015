//! Whole-or-nothing output: written beside its place, then renamed.

use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use fewbits_model::Extent;
use tempfile::NamedTempFile;

use crate::source::Source;

/// A path that may be written.
pub struct Output<'a> {
    path: &'a Path,
    replace: bool,
}

impl<'a> Output<'a> {
    pub fn check(path: &'a Path, replace: bool, source: &Source) -> Result<Self> {
        let (output, name) = (Self { path, replace }, path.display());
        if path.symlink_metadata().is_ok() {
            let is_file = path.metadata().map_or(true, |metadata| metadata.is_file());
            ensure!(is_file, "the output {name} exists and is not a file; choose another name");
            ensure!(!source.contains(path), "the output {name} is the source; choose another name");
            ensure!(replace, "the output {name} exists; pass --force to replace it");
        }
        ensure!(
            output.folder().is_dir(),
            "the folder {} does not exist; make it first",
            output.folder().display()
        );
        Ok(output)
    }

    pub fn begin(self) -> Result<Draft<'a>> {
        let mut builder = tempfile::Builder::new();
        // As for any new file, so that the umask decides; temporary files are private by default.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let file = builder.prefix(".fewbits-").suffix(".partial").tempfile_in(self.folder());
        Ok(Draft { file: file.with_context(|| self.failure())?, output: self })
    }

    fn folder(&self) -> &Path {
        self.path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    fn failure(&self) -> String {
        format!("cannot write {}", self.path.display())
    }
}

/// An output being written. Dropping it removes every trace.
pub struct Draft<'a> {
    output: Output<'a>,
    file: NamedTempFile,
}

impl Draft<'_> {
    pub fn write(&mut self, extent: Extent, bytes: &[u8]) -> Result<()> {
        let file = self.file.as_file_mut();
        file.seek(SeekFrom::Start(extent.offset))
            .and_then(|_| file.write_all(bytes))
            .with_context(|| self.output.failure())
    }

    /// Some file systems only report a full disk here.
    pub fn sync(&self) -> Result<()> {
        self.file.as_file().sync_all().with_context(|| self.output.failure())
    }

    pub fn commit(self) -> Result<()> {
        let Self { output, file } = self;
        let renamed =
            if output.replace { file.persist(output.path) } else { file.persist_noclobber(output.path) };
        renamed.map(drop).map_err(|failure| failure.error).with_context(|| output.failure())
    }
}
