//! What the hub is asked about one model. Each question is tried again if need be, and can be cancelled.

use std::io::Read;
use std::ops::Range;

use fewbits_model::ModelId;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::http::{Client, Page, broken};
use super::waiting::{Incoming, for_answer, patiently};
use crate::cancel::CancelToken;
use crate::error::Result;

/// A hundred pages are more files than the hub allows.
const MAX_PAGES: usize = 100;

/// What is escaped in one part of an address.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub struct Api {
    client: Client,
    cancel: CancelToken,
    id: ModelId,
}

pub struct Commit {
    pub hash: String,
    pub files: Vec<Entry>,
}

/// A file or a folder, as the hub lists it.
#[derive(Deserialize)]
pub struct Entry {
    #[serde(rename = "type")]
    kind: String,
    pub path: String,
    pub size: u64,
    /// Git's hash of it.
    oid: String,
    lfs: Option<LargeFile>,
}

#[derive(Deserialize)]
struct LargeFile {
    /// The SHA-256 of its contents.
    oid: String,
}

#[derive(Deserialize)]
struct Revision {
    sha: String,
}

impl Entry {
    /// Only large files have one.
    pub fn sha256(&self) -> Option<&str> {
        self.lfs.as_ref().map(|large| large.oid.as_str())
    }

    /// What the cache names its contents by.
    pub fn hash(&self) -> &str {
        self.sha256().unwrap_or(&self.oid)
    }
}

impl Api {
    pub fn new(id: &ModelId, cancel: CancelToken) -> Result<Self> {
        Ok(Self { client: Client::new()?, cancel, id: id.clone() })
    }

    pub fn id(&self) -> &ModelId {
        &self.id
    }

    /// The commit that a branch, a tag or a hash stands for.
    pub fn commit(&self, revision: &str) -> Result<Commit> {
        let model = self.client.url(&format!("api/models/{}", self.id));
        let Revision { sha } = self.page(&format!("{model}/revision/{}", escaped(revision)))?.contents;

        let mut files = Vec::new();
        let mut url = format!("{model}/tree/{}?recursive=true", escaped(&sha));
        for _ in 0..MAX_PAGES {
            let page: Page<Vec<Entry>> = self.page(&url)?;
            let is_usable = |entry: &Entry| entry.kind == "file" && stays_inside(&entry.path);
            files.extend(page.contents.into_iter().filter(is_usable));
            let Some(next) = page.next else { break };
            url = next;
        }
        Ok(Commit { hash: sha, files })
    }

    fn page<T: DeserializeOwned + Send + 'static>(&self, url: &str) -> Result<Page<T>> {
        patiently(&self.cancel, || self.ask(url, Client::page))
    }

    pub fn file_url(&self, commit: &str, path: &str) -> String {
        let parts: Vec<String> = path.split('/').map(escaped).collect();
        self.client.url(&format!("{}/resolve/{commit}/{}", self.id, parts.join("/")))
    }

    /// A part of a file that is small enough to hold.
    pub fn read(&self, url: &str, offset: u64, len: usize) -> Result<Vec<u8>> {
        let read = move |client: &Client, url: &str| {
            let mut body = client.part(url, offset..offset + len as u64)?;
            let mut bytes = vec![0; len];
            body.read_exact(&mut bytes).map_err(broken)?;
            Ok(bytes)
        };
        patiently(&self.cancel, || self.ask(url, read))
    }

    /// Starts to stream a part of a file, and returns its first piece and the rest. Only a try that gives no byte at all
    /// counts as failed.
    pub fn stream(&self, url: &str, bytes: Range<u64>) -> Result<(Vec<u8>, Incoming)> {
        let Range { start, end } = bytes;
        patiently(&self.cancel, || {
            let body = self.ask(url, move |client, url| client.part(url, start..end))?;
            let incoming = Incoming::start(&self.cancel, body)?;
            match incoming.next_piece()? {
                Some(Ok(first)) => Ok((first, incoming)),
                Some(Err(cause)) => Err(broken(cause)),
                None => Err(broken("it ended early")),
            }
        })
    }

    /// Makes one try of a request.
    fn ask<T: Send + 'static>(
        &self,
        url: &str,
        request: impl FnOnce(&Client, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let client = self.client.clone();
        let url = url.to_owned();
        for_answer(&self.cancel, move || request(&client, &url))
    }
}

fn escaped(part: &str) -> String {
    utf8_percent_encode(part, RESERVED).to_string()
}

/// Names from the hub and the user become paths in the cache, and must not lead out of it.
pub fn stays_inside(path: &str) -> bool {
    path.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains(['\\', ':']))
}

/// Whether it is a SHA-1 or a SHA-256, in hexadecimal.
pub fn is_hash(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
