//! A file that an output is made from. It must not change during the job, and is never replaced.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};
use crate::stamp::Stamp;

#[derive(Clone, Debug)]
pub struct Input {
    pub path: PathBuf,
    /// From when it was first seen. A pipe has none, nor has a file that is still to be downloaded.
    stamp: Option<Stamp>,
}

impl Input {
    /// As it is now, if it is there.
    pub fn at(path: PathBuf) -> Self {
        let metadata = path.metadata().ok().filter(Metadata::is_file);
        Self { stamp: metadata.as_ref().map(Stamp::of), path }
    }

    pub fn seen(path: PathBuf, metadata: &Metadata) -> Self {
        Self { path, stamp: Some(Stamp::of(metadata)) }
    }

    /// As it will be when it is first opened.
    #[cfg(feature = "hub")]
    pub fn expected(path: PathBuf) -> Self {
        Self { path, stamp: None }
    }

    pub fn open(&mut self) -> Result<File> {
        let file = File::open(&self.path).map_err(|cause| self.unreadable(cause))?;
        let metadata = file.metadata().map_err(|cause| self.unreadable(cause))?;
        self.stamp.get_or_insert_with(|| Stamp::of(&metadata));
        self.compare(&metadata)?;
        Ok(file)
    }

    /// Fails if it has changed. One that is gone has not: what was read of it is still all of one piece.
    pub fn check(&self) -> Result<()> {
        self.path.metadata().map_or(Ok(()), |metadata| self.compare(&metadata))
    }

    /// As [`check`](Self::check), but also follows the open `file` if it has lost its name.
    pub fn check_open(&self, file: &File) -> Result<()> {
        let metadata = self.path.metadata().or_else(|_| file.metadata());
        self.compare(&metadata.map_err(|cause| self.unreadable(cause))?)
    }

    fn compare(&self, metadata: &Metadata) -> Result<()> {
        let change = self.stamp.as_ref().and_then(|stamp| Stamp::of(metadata).change_since(stamp));
        change.map_or(Ok(()), |change| Err(self.changed(change)))
    }

    pub fn unreadable(&self, cause: io::Error) -> Error {
        match cause.kind() {
            io::ErrorKind::UnexpectedEof => self.changed("shrank"),
            io::ErrorKind::NotFound => self.changed("was removed"),
            _ => Error::cannot("read", &self.path, cause),
        }
    }

    fn changed(&self, change: &str) -> Error {
        let name = self.path.display();
        let message = format!("{name} {change} during the job; run again when it is complete, or on a copy");
        ErrorKind::SourceChanged.because(message).at(&self.path)
    }

    /// Fails if this file, which has data of `graph`, is a link to one in another folder. In Hugging Face's cache, both
    /// are links into the same one.
    pub fn check_beside(&self, graph: &Self) -> Result<()> {
        let given = explicit(&graph.path);
        let homes = [given.canonicalize().unwrap_or_default(), given];
        if homes.iter().filter_map(|graph| graph.parent()).any(|folder| self.lies_under(folder)) {
            return Ok(());
        }
        let name = self.path.display();
        let message = format!(
            "the external data {name} is a link out of the model's folder; put the file itself there"
        );
        Err(ErrorKind::Read.because(message).at(&self.path))
    }

    /// Whether `place` is this file, under any name.
    pub fn is(&self, place: &Path) -> bool {
        // To compare them, both are opened, and opening a pipe can block.
        self.path.is_file() && place.is_file() && is_same(&self.path, place)
    }

    /// Whether `place` is the folder that it is listed in, under any name.
    pub fn is_listed_in(&self, place: &Path) -> bool {
        place.is_dir() && explicit(&self.path).parent().is_some_and(|folder| is_same(folder, place))
    }

    /// Whether its contents lie anywhere under the folder `place`.
    pub fn lies_under(&self, place: &Path) -> bool {
        matches!((self.path.canonicalize(), place.canonicalize()), (Ok(file), Ok(folder)) if file.starts_with(&folder))
    }
}

fn is_same(one: &Path, other: &Path) -> bool {
    same_file::is_same_file(one, other).unwrap_or(false)
}

/// Starts a relative path with `.`. The parent of a bare name is the empty path, which the system does not take.
pub fn explicit(path: &Path) -> PathBuf {
    Path::new(".").join(path)
}
