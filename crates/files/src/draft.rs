//! Whole or nothing: an output is written beside its place, and then renamed.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use fewbits_model::{Extent, OutputFile};
use tempfile::{TempDir, TempPath};

use crate::eager::EagerFile;
use crate::error::Result;
use crate::output::{DRAFT_PREFIX, DRAFT_SUFFIX, Destination, OutputKind};
use crate::placing::{self, Failed, Move, NEW};

/// The outputs of one job, whose files are numbered through.
pub struct Drafts(pub Vec<Draft>);

/// An output being written beside its place. Dropping it removes every trace.
pub struct Draft {
    output: Destination,
    /// In the order of the report's files. They come before `temporary`, so that they are closed before it is removed.
    files: Vec<EagerFile>,
    temporary: Temporary,
}

enum Temporary {
    /// With the place for a file that it replaces, while that may have to come back.
    File(TempPath, Option<TempPath>),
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
        Ok(Self { output, files: files.into_iter().map(EagerFile::new).collect(), temporary })
    }

    /// Fails if no draft can be made for `output`. Only trying tells, whatever the permissions say.
    pub fn try_out(output: Destination) -> Result<()> {
        Self::begin(output, &[]).map(drop)
    }

    /// Replaces a file in one step, which cannot be taken back.
    fn commit_file(output: &Destination, file: TempPath) -> Result<()> {
        let renamed = if output.replace {
            placing::replace_file(file, &output.path)
        } else {
            file.persist_noclobber(&output.path).map_err(io::Error::from)
        };
        renamed.map_err(|cause| output.unwritable(cause))
    }

    /// Those that put it in its place.
    fn moves(&mut self) -> io::Result<Vec<Move>> {
        let place = &self.output.path;
        match &mut self.temporary {
            Temporary::Folder(folder) => placing::moves_of_folder(folder.path(), place),
            Temporary::File(file, aside) => {
                let mut moves = Vec::new();
                if place.symlink_metadata().is_ok() {
                    let aside =
                        aside.insert(hidden_name().tempfile_in(self.output.parent())?.into_temp_path());
                    moves.push((place.clone(), aside.to_path_buf()));
                }
                moves.push((file.to_path_buf(), place.clone()));
                Ok(moves)
            }
        }
    }

    /// For when it may hold the only copy of an earlier output.
    fn keep_replaced(&mut self) {
        match &mut self.temporary {
            Temporary::Folder(folder) => folder.disable_cleanup(true),
            Temporary::File(_, aside) => aside.iter_mut().for_each(|aside| aside.disable_cleanup(true)),
        }
    }
}

impl Drafts {
    pub fn write(&mut self, mut extent: Extent, bytes: &[u8]) -> Result<()> {
        for Draft { output, files, .. } in &mut self.0 {
            let count = files.len();
            let Some(file) = files.get_mut(extent.file) else {
                extent.file -= count;
                continue;
            };
            return file.write_at(extent.offset, bytes).map_err(|cause| output.unwritable(cause));
        }
        unreachable!("a job writes only the files that it planned")
    }

    /// Waits for the bytes to reach the disk.
    pub fn sync(&mut self) -> Result<()> {
        for Draft { output, files, .. } in &mut self.0 {
            files.iter_mut().try_for_each(EagerFile::sync).map_err(|cause| output.unwritable(cause))?;
        }
        Ok(())
    }

    /// Puts all outputs in their places, or none.
    pub fn commit(self) -> Result<()> {
        let Self(mut drafts) = self;
        for draft in &mut drafts {
            draft.files.clear();
            // Something may have been put there while the job ran.
            draft.output.check_place()?;
        }
        if let [Draft { temporary: Temporary::File(..), .. }] = drafts[..]
            && let Some(Draft { output, temporary: Temporary::File(file, _), .. }) = drafts.pop()
        {
            return Draft::commit_file(&output, file);
        }

        let mut moves = Vec::new();
        let mut owners = Vec::new();
        // A model's first part comes last, so that no reader finds it without the others.
        for (index, draft) in drafts.iter_mut().enumerate().rev() {
            moves.extend(draft.moves().map_err(|cause| draft.output.unwritable(cause))?);
            owners.resize(moves.len(), index);
        }
        placing::move_all(&moves).map_err(|Failed { at, cause, is_undone }| {
            if !is_undone {
                drafts.iter_mut().for_each(Draft::keep_replaced);
            }
            drafts[owners[at]].output.unwritable(cause)
        })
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
    Ok((vec![file], Temporary::File(path, None)))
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
