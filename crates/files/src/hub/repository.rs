//! One commit of a model, whose files are fetched as they are needed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use fewbits_model::{Extent, ModelLink, SourceFile};
use sha2::{Digest, Sha256};

use super::api::{Api, Commit};
use super::cache::Cache;
use super::download::Download;
use super::entry::Entry;
use crate::error::{Error, ErrorKind, Result};
use crate::input::Input;
use crate::listing::{Listed, Listing, Sought, only_adds};
use crate::observer::Observer;
use crate::reader::Files;

/// An end past that of any file.
const WHOLE: u64 = u64::MAX;

pub struct Repository {
    api: Api,
    cache: Cache,
    link: ModelLink,
    revision: String,
    commit: String,
    /// By the paths that they have once they are fetched.
    entries: BTreeMap<PathBuf, Entry>,
    glimpses: Vec<Glimpse>,
    /// The numbers of the files that are known to be in the cache.
    present: BTreeSet<usize>,
    /// The file that is arriving, with its number.
    download: Option<(usize, Download)>,
}

/// A part of a file that was read from the hub before the file was downloaded. Nothing could check it, so it is not
/// cached. The plan rests on it, so the download must agree.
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
    pub(super) fn new(api: Api, cache: Cache, link: &ModelLink, revision: &str, commit: Commit) -> Self {
        let snapshot = cache.snapshot(&commit.hash);
        Self {
            api,
            cache,
            link: link.clone(),
            revision: revision.to_owned(),
            commit: commit.hash,
            entries: commit.files.into_iter().map(|file| (snapshot.join(&file.path), file)).collect(),
            glimpses: Vec::new(),
            present: BTreeSet::new(),
            download: None,
        }
    }

    /// Of the file or the folder that the link names.
    pub(super) fn listing(&self, sought: Sought) -> Result<Listing> {
        let id = self.link.id();
        let path = self.link.path().unwrap_or_default();
        let listing = match self.entries.values().position(|file| file.path == path) {
            Some(chosen) => Listing::of_file(self.files_under(""), chosen, sought)?,
            None if path.is_empty() => Listing::of_folder(self.files_under(""), sought)
                .map_err(|error| error.prefixed(format!("{id}: ")))?,
            None => {
                let files = self.files_under(&format!("{path}/"));
                if files.is_empty() {
                    let message =
                        format!("{id} has no file or folder \"{path}\" in {}; check the link", self.revision);
                    return Err(ErrorKind::Hub.because(message));
                }
                Listing::of_folder(files, sought).map_err(|error| error.prefixed(format!("{id}/{path}: ")))?
            }
        };
        Ok(listing.with(|opener| opener.named_after(id)))
    }

    /// At any depth, since a repository may keep its model in a subfolder.
    fn files_under(&self, folder: &str) -> Vec<Listed> {
        let listed = |(place, file): (&PathBuf, &Entry)| {
            let subfolder = file.path.strip_prefix(folder)?.split_once('/').map(|(subfolder, _)| subfolder);
            Some(Listed {
                input: Input::expected(place.clone()),
                described: SourceFile::new(format!("{}/{}", self.link.id(), file.path), file.size),
                // Module 0 of sentence-transformers is the model itself.
                is_addition: subfolder.is_some_and(|name| only_adds(name) && !name.starts_with("0_")),
            })
        };
        self.entries.iter().filter_map(listed).collect()
    }

    /// Reads for an opener. A whole file goes through the cache; a part of one that is not there comes from the hub.
    pub fn read(&mut self, extent: Extent, files: &mut Files, observer: &mut Observer) -> Result<Vec<u8>> {
        let file = self.entry(extent.file, files);
        if extent.len as u64 == file.size || self.cache.adopt(&self.commit, file) {
            self.fetch(extent.file, WHOLE, files, observer)?;
            return files.read(extent);
        }
        let mut bytes = Vec::with_capacity(extent.len);
        let mut transfer = self.api.transfer(&self.commit, file, extent.offset..end_of(extent));
        while let Some(piece) = transfer.next_piece(observer).map_err(|error| self.failed(file, error))? {
            bytes.extend(piece);
        }
        self.glimpses.push(Glimpse::of(extent, &bytes));
        Ok(bytes)
    }

    /// Whether anything was read of a file that the cache lacks.
    pub fn has_glimpsed(&self) -> bool {
        !self.glimpses.is_empty()
    }

    /// Reads for a job, as soon as the download has come so far.
    pub fn read_into(
        &mut self,
        extent: Extent,
        buffer: &mut [u8],
        files: &mut Files,
        observer: &mut Observer,
    ) -> Result<()> {
        self.fetch(extent.file, end_of(extent), files, observer)?;
        match &self.download {
            Some((number, download)) if *number == extent.file => download.read(extent.offset, buffer),
            _ => files.read_into(extent, buffer),
        }
    }

    /// Of the file that is arriving, if there is one.
    pub fn finish_download(&mut self, files: &Files, observer: &mut Observer) -> Result<()> {
        let Some((number, _)) = self.download else { return Ok(()) };
        self.fetch(number, WHOLE, files, observer)
    }

    /// Downloads the `wanted` files, and checks that they have the parts that were read before.
    pub fn fetch_all(
        &mut self,
        wanted: &BTreeSet<usize>,
        files: &mut Files,
        observer: &mut Observer,
    ) -> Result<()> {
        for &number in wanted {
            self.fetch(number, WHOLE, files, observer)?;
        }
        for glimpse in &self.glimpses {
            observer.cancel.check()?;
            if !glimpse.matches(&files.read(glimpse.extent)?) {
                let path = &self.entry(glimpse.extent.file, files).path;
                let name = path.rsplit('/').next().unwrap_or(path);
                let message = format!("{name} changed on the hub while it was read; run again");
                return Err(ErrorKind::SourceChanged.because(message));
            }
        }
        Ok(())
    }

    /// Has the revision stand for this commit offline too, unless that would take a file away from offline runs.
    pub fn approve(&self, observer: &mut Observer) {
        let Some(earlier) = self.cache.recall(&self.revision).filter(|earlier| *earlier != self.commit)
        else {
            return;
        };
        match self.cache.paths_in(&earlier).iter().find(|path| !self.makes_up_for(path)) {
            None => self.cache.remember(&self.revision, &self.commit),
            Some(lacking) => observer.warn(&[format!(
                "offline, {} stays at the earlier commit {earlier:.8}, because the cache lacks {lacking} of the new \
                 one; `hf download` brings it up to date",
                self.link.id()
            )]),
        }
    }

    /// Whether this commit's snapshot serves whoever needs `path` of an earlier one.
    fn makes_up_for(&self, path: &str) -> bool {
        let is_there = match self.entries.get(&self.cache.snapshot(&self.commit).join(path)) {
            Some(file) => self.cache.adopt(&self.commit, file),
            // The weights were cut into other shards, which the job has fetched.
            None => path.contains(".safetensors") && self.link.path().is_none(),
        };
        // Nothing loads a model card, and most commits change it.
        is_there || path.ends_with(".md") || path.starts_with('.')
    }

    fn entry(&self, number: usize, files: &Files) -> &Entry {
        &self.entries[&files.input(number).path]
    }

    /// Makes sure that a file's bytes before `end` are on the disk. One file arrives at a time.
    fn fetch(&mut self, number: usize, end: u64, files: &Files, observer: &mut Observer) -> Result<()> {
        if self.present.contains(&number) {
            return Ok(());
        }
        if self.download.as_ref().is_some_and(|(arriving, _)| *arriving != number) {
            self.finish_download(files, observer)?;
        }
        let begun = self.download.take().map(|(_, download)| download);
        let file = self.entry(number, files);
        match self.advance(file, begun, end, observer).map_err(|error| self.failed(file, error))? {
            Some(download) => self.download = Some((number, download)),
            None => _ = self.present.insert(number),
        }
        Ok(())
    }

    /// Gives the download back, unless the file is now in the cache.
    fn advance(
        &self,
        file: &Entry,
        begun: Option<Download>,
        end: u64,
        observer: &mut Observer,
    ) -> Result<Option<Download>> {
        let Self { api, cache, commit, .. } = self;
        let mut download = match begun {
            Some(download) => download,
            None => match cache.begin(commit, file, observer)? {
                Some(partial) => Download::resume(api, commit, file, partial, observer)?,
                None => return Ok(None),
            },
        };
        if !download.advance_to(end, observer)? {
            return Ok(Some(download));
        }
        cache.keep(commit, file, download.finish()?).and(Ok(None))
    }

    fn failed(&self, file: &Entry, error: Error) -> Error {
        let advice = if error.kind() == ErrorKind::HubUnavailable { "; run again later" } else { "" };
        error.prefixed(format!("cannot download {} of {}: ", file.path, self.link.id())).followed_by(advice)
    }
}

fn end_of(extent: Extent) -> u64 {
    extent.offset + extent.len as u64
}
