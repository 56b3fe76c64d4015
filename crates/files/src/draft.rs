//! Whole or nothing: an output is written beside its place, and then renamed.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use fewbits_model::{Extent, OutputFile};
use tempfile::{TempDir, TempPath};

use crate::error::Result;
use crate::output::{DRAFT_PREFIX, DRAFT_SUFFIX, Destination, OutputKind};
use crate::placing::{self, NEW};

/// An output being written beside its place. Dropping it removes every trace.
pub struct Draft {
    output: Destination,
    /// In the order of the report's files. They come before `temporary`, so that they are closed before it is removed.
    files: Vec<File>,
    temporary: Temporary,
}

enum Temporary {
    File(TempPath),
    Folder(TempDir),
}

impl Draft {
    /// `contents` are the files of an output that is a folder.
    pub fn begin(output: Destination, contents: &[OutputFile]) -> Result<Self> {
        let created = match output.kind {
            OutputKind::File => create_file(output.parent()),
            OutputKind::Folder(_) => create_folder(&output, contents),
        };
        let (files, temporary) = created.map_err(|cause| output.unwritable(cause))?;
        Ok(Self { output, files, temporary })
    }

    /// Fails if no draft can be made for `output`. Only trying tells, whatever the permissions say.
    pub fn try_out(output: Destination) -> Result<()> {
        Self::begin(output, &[]).map(drop)
    }

    pub fn write(&mut self, extent: Extent, bytes: &[u8]) -> Result<()> {
        let file = &mut self.files[extent.file];
        file.seek(SeekFrom::Start(extent.offset))
            .and_then(|_| file.write_all(bytes))
            .map_err(|cause| self.output.unwritable(cause))
    }

    /// Waits for the bytes to reach the disk. Some file systems only report a full disk here.
    pub fn sync(&self) -> Result<()> {
        self.files.iter().try_for_each(File::sync_all).map_err(|cause| self.output.unwritable(cause))
    }

    /// Puts the output in its place.
    pub fn commit(self) -> Result<()> {
        let Self { output, files, temporary } = self;
        drop(files);
        // Something may have been put there while the job ran.
        output.check_place()?;
        let renamed = match temporary {
            Temporary::File(file) if output.replace => placing::replace_file(file, &output.path),
            Temporary::File(file) => file.persist_noclobber(&output.path).map_err(io::Error::from),
            Temporary::Folder(folder) => placing::place_folder(folder, &output.path),
        };
        renamed.map_err(|cause| output.unwritable(cause))
    }
}

fn hidden_name() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(DRAFT_PREFIX).suffix(DRAFT_SUFFIX);
    builder
}

fn create_file(parent: &Path) -> io::Result<(Vec<File>, Temporary)> {
    let builder = &mut hidden_name();
    // As for any new file, so that the umask decides; temporary files are private by default.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let (file, path) = builder.tempfile_in(parent)?.into_parts();
    Ok((vec![file], Temporary::File(path)))
}

fn create_folder(output: &Destination, contents: &[OutputFile]) -> io::Result<(Vec<File>, Temporary)> {
    let temporary = temporary_folder(output)?;
    let mut files = Vec::new();
    for file in contents {
        let path = temporary.path().join(NEW).join(&file.name);
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        files.push(File::create_new(path)?);
    }
    Ok((files, Temporary::Folder(temporary)))
}

/// It lies beside the output's place, unless nothing can be renamed from there, as into a mount point. Then it
/// lies inside.
fn temporary_folder(output: &Destination) -> io::Result<TempDir> {
    let beside = hidden_name().tempdir_in(output.parent());
    if !output.path.is_dir() {
        return beside;
    }
    let inside = hidden_name().tempdir_in(&output.path)?;
    // Two mounts of one device look alike in all but this.
    let is_in_reach = |beside: &TempDir| fs::rename(&inside, beside.path().join(NEW)).is_ok();
    Ok(beside.ok().filter(is_in_reach).unwrap_or(inside))
}
