//! Hugging Face's cache: contents in `blobs` by hash, links to them in `snapshots` by commit, and commits in `refs`.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::{io, process};

use fewbits_model::ModelId;
use sha2::{Digest, Sha256};

use super::entry::{Entry, is_hash};
use super::{environment, waiting, web_page};
use crate::eager::EagerFile;
use crate::error::{Error, ErrorKind, Result};
use crate::observer::Observer;

/// A wait for another download is told of after so many looks at its lock, which take about a second.
const QUIET_LOOKS: u64 = 20;

/// One model's part of the cache.
pub struct Cache {
    folder: PathBuf,
    locks: PathBuf,
}

/// The start of a file, without gaps, so that Hugging Face's own tools can go on with it too.
pub struct Partial {
    pub contents: EagerFile,
    claim: Claim,
}

/// The right to write a file. When that ends, an empty one is removed.
struct Claim {
    path: PathBuf,
    _lock: File,
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.path.metadata().is_ok_and(|metadata| metadata.len() == 0) {
            let _ = fs::remove_file(&self.path);
        }
    }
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
        if revision == commit {
            return;
        }
        let path = self.folder.join("refs").join(revision);
        // Another program must never read half of it.
        let draft = self.folder.join(format!(".ref-{}", process::id()));
        // A cache that is complete may be read-only.
        let _ = create_parent(&path)
            .and_then(|()| fs::write(&draft, commit))
            .and_then(|()| fs::rename(&draft, path));
        let _ = fs::remove_file(draft);
    }

    /// The commit that a revision stands for offline, if there is a snapshot of it.
    pub fn recall(&self, revision: &str) -> Option<String> {
        let remembered = fs::read_to_string(self.folder.join("refs").join(revision));
        let commit = remembered.as_deref().unwrap_or(revision).trim();
        (is_hash(commit) && self.snapshot(commit).is_dir()).then(|| commit.to_owned())
    }

    /// The paths in a snapshot, as the hub writes them.
    pub fn paths_in(&self, commit: &str) -> Vec<String> {
        let mut paths = Vec::new();
        let mut folders = vec![String::new()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(self.snapshot(commit).join(&folder)).into_iter().flatten().flatten() {
                let path = format!("{folder}{}", entry.file_name().display());
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push(path + "/");
                } else {
                    paths.push(path);
                }
            }
        }
        paths.sort();
        paths
    }

    fn has(&self, commit: &str, file: &Entry) -> bool {
        holds(&self.snapshot(commit).join(&file.path), file)
    }

    /// Puts a file into a snapshot if that takes no download, and says whether it is there.
    pub fn adopt(&self, commit: &str, file: &Entry) -> bool {
        let blob = self.blob(commit, file);
        self.has(commit, file) || holds(&blob, file) && link(&blob, file, &self.snapshot(commit)).is_ok()
    }

    /// Gives what an earlier try has left of a file, unless the file can be put into the snapshot without a download.
    pub fn begin(&self, commit: &str, file: &Entry, observer: &mut Observer) -> Result<Option<Partial>> {
        if self.has(commit, file) {
            return Ok(None);
        }
        let lock = self.lock(commit, file, observer)?;
        if self.adopt(commit, file) {
            return Ok(None);
        }
        let path = self.blob(commit, file).with_extension("incomplete");
        let contents = open_or_create(&path).map_err(|cause| self.unwritable(cause))?;
        Ok(Some(Partial { contents: EagerFile::new(contents), claim: Claim { path, _lock: lock } }))
    }

    /// Puts a file that is now whole into a snapshot.
    pub fn keep(&self, commit: &str, file: &Entry, Partial { contents, claim }: Partial) -> Result<()> {
        drop(contents);
        let blob = self.blob(commit, file);
        let added = fs::rename(&claim.path, &blob).and_then(|()| link(&blob, file, &self.snapshot(commit)));
        added.map_err(|cause| self.unwritable(cause))
    }

    fn blob(&self, commit: &str, file: &Entry) -> PathBuf {
        self.folder.join("blobs").join(blob_name(commit, file))
    }

    /// Waits while another program or thread downloads these contents. Closing the file lets go of the lock.
    fn lock(&self, commit: &str, file: &Entry, observer: &mut Observer) -> Result<File> {
        let path = self.locks.join(format!("{}.lock", blob_name(commit, file)));
        let lock = open_or_create(&path).map_err(|cause| self.unwritable(cause))?;
        let mut looks = 0;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::WouldBlock) => waiting::pause(&observer.cancel, waiting::GLANCE)?,
                Err(TryLockError::Error(cause)) => return Err(self.unwritable(cause)),
            }
            looks += 1;
            if looks == QUIET_LOOKS {
                observer.warn(&[format!("another job is downloading {}; waiting for it", file.path)]);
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

/// Contents without a checksum get a name that no other commit shares, and that no other tool looks for.
fn blob_name(commit: &str, file: &Entry) -> String {
    match file.hash() {
        Some(hash) => hash.to_owned(),
        None => format!("unchecked-{:x}", Sha256::digest(format!("{commit}/{}", file.path))),
    }
}

/// Makes `file` in a snapshot stand for a blob.
fn link(blob: &Path, file: &Entry, snapshot: &Path) -> io::Result<()> {
    let link = snapshot.join(&file.path);
    if same_file::is_same_file(&link, blob).unwrap_or(false) {
        return Ok(());
    }
    create_parent(&link)?;
    // Mostly there is nothing to remove.
    let _ = fs::remove_file(&link);

    #[cfg(unix)]
    if !environment::avoids_symlinks() {
        // Relative, so that the cache can be moved: out of the file's own folders, the commit and `snapshots`.
        let way_out = "../".repeat(file.path.matches('/').count() + 2);
        let target = Path::new(&way_out).join("blobs").join(blob.file_name().unwrap_or_default());
        match std::os::unix::fs::symlink(target, &link) {
            // Another job was quicker.
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => return Ok(()),
            Err(_) => {}
            Ok(()) => return Ok(()),
        }
    }
    // Some file systems have no links of either kind.
    fs::hard_link(blob, &link).or_else(|_| fs::rename(blob, &link))
}

/// Hashing all that is there would take long. But a tool that checks nothing may have stored a proxy's page.
fn holds(path: &Path, file: &Entry) -> bool {
    let has_size = path.metadata().is_ok_and(|metadata| metadata.len() == file.size);
    has_size && !File::open(path).is_ok_and(|contents| web_page::is_in(&file.path, contents))
}

fn open_or_create(path: &Path) -> io::Result<File> {
    create_parent(path)?;
    File::options().create(true).truncate(false).read(true).write(true).open(path)
}

fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}
