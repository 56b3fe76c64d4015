//! One commit of a model, whose files are fetched as they are needed.

use std::collections::BTreeSet;

use fewbits_model::{Extent, Opener, SourceFile};
use sha2::{Digest, Sha256};

use super::api::{Api, Commit, Entry, is_hash};
use super::cache::Cache;
use super::download;
use crate::disk::{Files, Listing};
use crate::error::{Error, ErrorKind, Result};
use crate::observer::Observer;

pub struct Repository {
    api: Api,
    cache: Cache,
    commit: Commit,
    glimpses: Vec<Glimpse>,
}

/// A part of a header that was read from the hub before its file was downloaded. The plan rests on it, so the
/// download must agree.
struct Glimpse {
    extent: Extent,
    sha256: [u8; 32],
}

impl Glimpse {
    fn of(extent: Extent, bytes: &[u8]) -> Self {
        Self { extent, sha256: Sha256::digest(bytes).into() }
    }

    fn matches(&self, bytes: &[u8]) -> bool {
        Sha256::digest(bytes)[..] == self.sha256
    }
}

impl Repository {
    pub(super) fn new(api: Api, cache: Cache, commit: Commit) -> Self {
        Self { api, cache, commit, glimpses: Vec::new() }
    }

    /// Its files, at the paths that they have once they are fetched.
    pub(super) fn listing(&self) -> Result<Listing> {
        let id = self.api.id();
        let snapshot = self.cache.snapshot(&self.commit.hash);
        let paths = self.commit.files.iter().map(|file| snapshot.join(&file.path)).collect();
        let describe = |file: &Entry| SourceFile::new(format!("{id}/{}", file.path), file.size);
        let opener = Opener::folder(self.commit.files.iter().map(describe).collect())
            .map_err(|error| Error::from(error).prefixed(format!("{id}: ")))?;
        Ok(Listing { files: Files::new(paths), opener: opener.named_after(id) })
    }

    /// Reads for an opener. A whole file goes through the cache; a part of one that is not there comes from the hub.
    pub fn read(&mut self, extent: Extent, files: &mut Files, observer: &mut Observer) -> Result<Vec<u8>> {
        let file = &self.commit.files[extent.file];
        if extent.len as u64 == file.size || self.cache.has(&self.commit.hash, file) {
            self.fetch(file, observer)?;
            return files.read(extent);
        }
        let bytes = self
            .api
            .read(&self.url(file), extent.offset, extent.len)
            .map_err(|error| self.failed(file, error))?;
        self.glimpses.push(Glimpse::of(extent, &bytes));
        Ok(bytes)
    }

    /// Downloads the `wanted` files, and checks that they have the headers that were read before.
    pub fn fetch_all(
        &self,
        wanted: &BTreeSet<usize>,
        files: &mut Files,
        observer: &mut Observer,
    ) -> Result<()> {
        for &number in wanted {
            self.fetch(&self.commit.files[number], observer)?;
        }
        for glimpse in &self.glimpses {
            if !glimpse.matches(&files.read(glimpse.extent)?) {
                let path = &self.commit.files[glimpse.extent.file].path;
                let name = path.rsplit('/').next().unwrap_or(path);
                let message = format!("{name} changed on the hub while it was read; run again");
                return Err(ErrorKind::SourceChanged.because(message));
            }
        }
        Ok(())
    }

    fn fetch(&self, file: &Entry, observer: &mut Observer) -> Result<()> {
        if self.cache.has(&self.commit.hash, file) {
            return Ok(());
        }
        if !is_hash(file.hash()) {
            let cause = "the hub hides its checksum; if the model is gated, ask for access and set HF_TOKEN";
            return Err(self.failed(file, ErrorKind::Hub.because(cause)));
        }
        let cancel = observer.cancel.clone();
        let added = self.cache.add(&self.commit.hash, file, &cancel, |partial| {
            download::complete(&self.api, &self.url(file), file, partial, observer)
        });
        added.map_err(|error| self.failed(file, error))
    }

    fn url(&self, file: &Entry) -> String {
        self.api.file_url(&self.commit.hash, &file.path)
    }

    fn failed(&self, file: &Entry, error: Error) -> Error {
        error.prefixed(format!("cannot download {} of {}: ", file.path, self.api.id()))
    }
}
