//! Models by their id on Hugging Face. A file is downloaded, into the cache that its own tools use, only when all
//! of it is needed.

mod cache;
mod client;
mod download;

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use fewbits_model::{Extent, SourceFile};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use cache::Cache;
use client::{Client, Failure};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// The text of a path that has the form `owner/name`, and not that of a model's file.
pub fn as_id(path: &Path) -> Option<&str> {
    let is_name = |name: &str| {
        let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
        !name.is_empty()
            && !name.starts_with(['.', '-'])
            && !name.contains("--")
            && name.chars().all(is_allowed)
    };
    let id = path.to_str()?;
    let is_file = [".safetensors", ".gguf", ".json"]
        .iter()
        .any(|extension| id.to_ascii_lowercase().ends_with(extension));
    id.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name) && !is_file).then_some(id)
}

pub enum Found {
    Online(Box<Repository>),
    /// The hub cannot be asked, for this reason, but the cache has this folder.
    Cached(PathBuf, String),
}

/// One commit of a model.
pub struct Repository {
    client: Client,
    cache: Cache,
    id: String,
    commit: String,
    files: Vec<Listed>,
}

#[derive(Deserialize)]
struct Revision {
    sha: String,
}

#[derive(Deserialize)]
struct Listed {
    #[serde(rename = "type")]
    kind: String,
    path: String,
    size: u64,
    oid: String,
    lfs: Option<LargeFile>,
}

#[derive(Deserialize)]
struct LargeFile {
    /// The SHA-256 of its contents.
    oid: String,
}

pub fn find(id: &str, revision: &str) -> Result<Found> {
    ensure!(stays_inside(revision), "\"{revision}\" cannot be a branch, a tag or a commit");
    let cache = Cache::of(id)?;
    let is_set = |value: String| ["1", "on", "yes", "true"].contains(&value.to_ascii_lowercase().as_str());
    let (cause, advice) = if env::var("HF_HUB_OFFLINE").is_ok_and(is_set) {
        ("HF_HUB_OFFLINE is set".to_owned(), "unset it to download the model")
    } else {
        let client = Client::new(cache::token())?;
        match list(&client, id, revision) {
            Ok((commit, files)) => {
                ensure!(
                    is_hash(&commit),
                    "the hub gave \"{commit:.60}\" as the commit of {id}; check HF_ENDPOINT"
                );
                cache.remember(revision, &commit);
                return Ok(Found::Online(Box::new(Repository {
                    client,
                    cache,
                    id: id.to_owned(),
                    commit,
                    files,
                })));
            }
            Err(Failure::Passing(cause)) => (cause, "if you are offline, connect and run again"),
            Err(Failure::Lasting(cause)) => {
                return Err(anyhow!("{id} is not a file or a folder here, and {cause}"));
            }
        }
    };
    let folder =
        cache.recall(revision).with_context(|| format!("{id} is not in the cache, and {cause}; {advice}"))?;
    Ok(Found::Cached(folder, cause))
}

fn list(client: &Client, id: &str, revision: &str) -> Result<(String, Vec<Listed>), Failure> {
    let url = client.url(&format!("api/models/{id}/revision/{}", utf8_percent_encode(revision, RESERVED)));
    let (Revision { sha }, _) = client.json(&url)?;
    let mut next = Some(
        client.url(&format!("api/models/{id}/tree/{}?recursive=true", utf8_percent_encode(&sha, RESERVED))),
    );
    let mut files = Vec::new();
    // A hundred pages are more files than the hub allows.
    for _ in 0..100 {
        let Some(url) = next else { break };
        let page: Vec<Listed>;
        (page, next) = client.json(&url)?;
        files.extend(page.into_iter().filter(|file| file.kind == "file" && stays_inside(&file.path)));
    }
    Ok((sha, files))
}

/// Names from the hub and the user become paths in the cache.
fn stays_inside(path: &str) -> bool {
    path.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains(['\\', ':']))
}

fn is_hash(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Repository {
    /// Where its files are, once they have been fetched.
    pub fn folder(&self) -> PathBuf {
        self.cache.snapshot(&self.commit)
    }

    pub fn files(&self) -> (Vec<PathBuf>, Vec<SourceFile>) {
        let describe = |file: &Listed| {
            (self.folder().join(&file.path), SourceFile::new(format!("{}/{}", self.id, file.path), file.size))
        };
        self.files.iter().map(describe).unzip()
    }

    pub fn has(&self, file: usize) -> bool {
        let Listed { path, size, .. } = &self.files[file];
        self.folder().join(path).metadata().is_ok_and(|cached| cached.len() == *size)
    }

    /// Whether `extent` is only a part of a file that is not in the cache.
    pub fn is_cheaper_remotely(&self, extent: Extent) -> bool {
        extent.len as u64 != self.files[extent.file].size && !self.has(extent.file)
    }

    pub fn read(&self, extent: Extent, buffer: &mut [u8]) -> Result<()> {
        self.client
            .read(&self.url(extent.file), extent.offset, buffer)
            .with_context(|| self.failure(extent.file))
    }

    pub fn fetch(&self, file: usize) -> Result<()> {
        if self.has(file) {
            return Ok(());
        }
        let Listed { path, size, oid, lfs, .. } = &self.files[file];
        let sha256 = lfs.as_ref().map(|lfs| lfs.oid.as_str());
        let hash = sha256.unwrap_or(oid);
        let fetch = || {
            ensure!(
                is_hash(hash),
                "the hub hides its checksum; if the model is gated, ask for access and set HF_TOKEN"
            );
            let wanted = download::Wanted { url: self.url(file), name: path, size: *size, sha256 };
            self.cache.add(&self.commit, path, hash, *size, |partial| wanted.complete(&self.client, partial))
        };
        fetch().with_context(|| self.failure(file))
    }

    fn url(&self, file: usize) -> String {
        let parts: Vec<_> = self.files[file]
            .path
            .split('/')
            .map(|part| utf8_percent_encode(part, RESERVED).to_string())
            .collect();
        self.client.url(&format!("{}/resolve/{}/{}", self.id, self.commit, parts.join("/")))
    }

    fn failure(&self, file: usize) -> String {
        format!("cannot download {} of {}", self.files[file].path, self.id)
    }
}
