//! Hugging Face's cache: contents in `blobs` by hash, links to them in `snapshots` by commit, and commits in `refs`.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use fewbits_model::ModelId;

use super::api::{Entry, is_hash};
use super::{environment, waiting};
use crate::cancel::CancelToken;
use crate::error::{Error, ErrorKind, Result};

/// One model's part of the cache.
pub struct Cache {
    folder: PathBuf,
    locks: PathBuf,
}

impl Cache {
    pub fn of(id: &ModelId) -> Result<Self> {
        let root = environment::cache()?;
        let name = id.cache_folder().expect("other ids are taken for paths");
        Ok(Self { folder: root.join(&name), locks: root.join(".locks").join(name) })
    }

    pub fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    /// Notes what a branch or a tag stands for.
    pub fn remember(&self, revision: &str, commit: &str) {
        let path = self.folder.join("refs").join(revision);
        let is_known = revision == commit || fs::read_to_string(&path).is_ok_and(|known| known == commit);
        if !is_known {
            // A cache that is complete may be read-only.
            let _ = create_parent(&path).and_then(|()| fs::write(path, commit));
        }
    }

    /// The snapshot that a revision stood for when it was last seen.
    pub fn recall(&self, revision: &str) -> Option<PathBuf> {
        let remembered = fs::read_to_string(self.folder.join("refs").join(revision));
        let commit = remembered.as_deref().unwrap_or(revision).trim();
        let snapshot = self.snapshot(commit);
        (is_hash(commit) && snapshot.is_dir()).then_some(snapshot)
    }

    pub fn has(&self, commit: &str, file: &Entry) -> bool {
        has_size(&self.snapshot(commit).join(&file.path), file.size)
    }

    /// Puts a file into a snapshot. Unless another commit has the same contents, `complete` gets what an earlier
    /// try has left of them.
    pub fn add(
        &self,
        commit: &str,
        file: &Entry,
        cancel: &CancelToken,
        complete: impl FnOnce(&mut File) -> Result<()>,
    ) -> Result<()> {
        let _lock = self.lock(file.hash(), cancel)?;
        let blob = self.folder.join("blobs").join(file.hash());
        if !has_size(&blob, file.size) {
            let path = blob.with_extension("incomplete");
            let mut partial = open_or_create(&path).map_err(|cause| self.unwritable(cause))?;
            complete(&mut partial)?;
            drop(partial);
            fs::rename(path, &blob).map_err(|cause| self.unwritable(cause))?;
        }
        link(&blob, file, &self.snapshot(commit)).map_err(|cause| self.unwritable(cause))
    }

    /// Waits while another program or thread downloads these contents. Closing the file lets go of the lock.
    fn lock(&self, hash: &str, cancel: &CancelToken) -> Result<File> {
        let path = self.locks.join(format!("{hash}.lock"));
        let lock = open_or_create(&path).map_err(|cause| self.unwritable(cause))?;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::WouldBlock) => waiting::pause(cancel, waiting::GLANCE)?,
                Err(TryLockError::Error(cause)) => return Err(self.unwritable(cause)),
            }
        }
    }

    fn unwritable(&self, cause: io::Error) -> Error {
        let message = format!(
            "cannot write to the cache {}; set HF_HUB_CACHE to another folder",
            self.folder.display()
        );
        ErrorKind::Write.because(message).caused_by(cause).at(&self.folder)
    }
}

/// Makes `file` in a snapshot stand for a blob.
fn link(blob: &Path, file: &Entry, snapshot: &Path) -> io::Result<()> {
    let link = snapshot.join(&file.path);
    if same_file::is_same_file(&link, blob).unwrap_or(false) {
        return Ok(());
    }
    create_parent(&link)?;
    // Mostly there is nothing to remove. If something stays, making the link fails.
    let _ = fs::remove_file(&link);

    #[cfg(unix)]
    {
        // Relative, so that the cache can be moved: out of the file's own folders, the commit and `snapshots`.
        let levels = file.path.matches('/').count() + 2;
        std::os::unix::fs::symlink(format!("{}blobs/{}", "../".repeat(levels), file.hash()), link)
    }
    #[cfg(not(unix))]
    fs::hard_link(blob, link)
}

fn has_size(path: &Path, size: u64) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.len() == size)
}

fn open_or_create(path: &Path) -> io::Result<File> {
    create_parent(path)?;
    File::options().create(true).truncate(false).read(true).write(true).open(path)
}

fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}
