//! Hugging Face's cache: contents in `blobs` by hash, links to them in `snapshots` by commit, and commits in `refs`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result};

use super::is_hash;

fn variable(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(name).filter(|value| !value.is_empty())?);
    // Python expands this, so people leave it in files that no shell reads.
    Some(path.strip_prefix("~").ok().and_then(|rest| Some(env::home_dir()?.join(rest))).unwrap_or(path))
}

fn home() -> Option<PathBuf> {
    let caches = || variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    variable("HF_HOME").or_else(|| Some(caches()?.join("huggingface")))
}

/// From the environment, or else from `hf auth login`.
pub fn token() -> Option<String> {
    let saved =
        || fs::read_to_string(variable("HF_TOKEN_PATH").or_else(|| Some(home()?.join("token")))?).ok();
    let clean = |token: String| Some(token.trim().to_owned()).filter(|token| !token.is_empty());
    env::var("HF_TOKEN").ok().and_then(clean).or_else(|| saved().and_then(clean))
}

/// One model's part of the cache.
pub struct Cache {
    folder: PathBuf,
    locks: PathBuf,
}

impl Cache {
    pub fn of(id: &str) -> Result<Self> {
        let root = variable("HF_HUB_CACHE")
            .or_else(|| variable("HUGGINGFACE_HUB_CACHE"))
            .or_else(|| Some(home()?.join("hub")));
        let (root, name) = (
            root.context("there is no home folder for the cache; set HF_HOME")?,
            format!("models--{}", id.replace('/', "--")),
        );
        Ok(Self { folder: root.join(&name), locks: root.join(".locks").join(name) })
    }

    pub fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    /// A cache that is complete may be read-only, so this may fail.
    pub fn remember(&self, revision: &str, commit: &str) {
        let path = self.folder.join("refs").join(revision);
        if revision != commit && !fs::read_to_string(&path).is_ok_and(|known| known == commit) {
            let _ = with_folder(&path).and_then(|path| fs::write(path, commit));
        }
    }

    pub fn recall(&self, revision: &str) -> Option<PathBuf> {
        let commit = fs::read_to_string(self.folder.join("refs").join(revision))
            .unwrap_or_else(|_| revision.to_owned());
        Some(self.snapshot(commit.trim())).filter(|folder| is_hash(commit.trim()) && folder.is_dir())
    }

    /// Puts a file into a snapshot. Unless another commit has the same contents, `complete` gets what an earlier
    /// try has left of them.
    pub fn add(
        &self,
        commit: &str,
        name: &str,
        hash: &str,
        size: u64,
        complete: impl FnOnce(&mut File) -> Result<()>,
    ) -> Result<()> {
        let unwritable = || {
            format!("cannot write to the cache {}; set HF_HUB_CACHE to another folder", self.folder.display())
        };
        let open = |path: &Path| {
            File::options().create(true).truncate(false).read(true).write(true).open(with_folder(path)?)
        };
        let lock = open(&self.locks.join(format!("{hash}.lock"))).with_context(unwritable)?;
        lock.lock().with_context(unwritable)?;

        let blob = self.folder.join("blobs").join(hash);
        if !blob.metadata().is_ok_and(|cached| cached.len() == size) {
            let partial = blob.with_extension("incomplete");
            complete(&mut open(&partial).with_context(unwritable)?)?;
            fs::rename(partial, &blob).with_context(unwritable)?;
        }
        let link = self.snapshot(commit).join(name);
        if same_file::is_same_file(&link, &blob).unwrap_or(false) {
            return Ok(());
        }
        let _ = fs::remove_file(with_folder(&link).with_context(unwritable)?);
        #[cfg(unix)]
        let linked = std::os::unix::fs::symlink(
            format!("{}blobs/{hash}", "../".repeat(2 + name.matches('/').count())),
            link,
        );
        #[cfg(not(unix))]
        let linked = fs::hard_link(blob, link);
        linked.with_context(unwritable)
    }
}

fn with_folder(path: &Path) -> io::Result<&Path> {
    fs::create_dir_all(path.parent().unwrap_or(path)).map(|()| path)
}
