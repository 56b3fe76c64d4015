//! What the hub is asked about one model. Each question is tried again if need be, and can be cancelled.

use std::ops::Range;
use std::sync::Arc;

use fewbits_model::ModelId;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::entry::{Entry, is_hash};
use super::http::{Client, Page};
use super::transfer::Transfer;
use super::waiting::{Retries, for_answer};
use crate::error::{ErrorKind, Result};
use crate::observer::Observer;

/// A hundred pages are more files than the hub allows.
const MAX_PAGES: usize = 100;

/// What is escaped in one part of an address.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub struct Api {
    client: Arc<Client>,
    id: ModelId,
}

pub struct Commit {
    pub hash: String,
    pub files: Vec<Entry>,
}

#[derive(Deserialize)]
struct Revision {
    sha: String,
}

impl Api {
    pub fn new(id: &ModelId) -> Result<Self> {
        Ok(Self { client: Arc::new(Client::new()?), id: id.clone() })
    }

    /// The commit that a branch, a tag or a hash stands for.
    pub fn commit(&self, revision: &str, retries: &mut Retries, observer: &mut Observer) -> Result<Commit> {
        let model = self.client.url(&format!("api/models/{}", self.id));
        let url = format!("{model}/revision/{}", escaped(revision));
        let Revision { sha } = self.page(&url, retries, observer)?.contents;
        if !is_hash(&sha) {
            let message = format!("the hub gave \"{sha:.60}\" as its commit; check HF_ENDPOINT");
            return Err(ErrorKind::Hub.because(message));
        }

        let mut files = Vec::new();
        let mut url = format!("{model}/tree/{sha}?recursive=true");
        for _ in 0..MAX_PAGES {
            let page: Page<Vec<Entry>> = self.page(&url, retries, observer)?;
            files.extend(page.contents.into_iter().filter(Entry::is_usable));
            let Some(next) = page.next else { break };
            url = next;
        }
        Ok(Commit { hash: sha, files })
    }

    fn page<T: DeserializeOwned + Send + 'static>(
        &self,
        url: &str,
        retries: &mut Retries,
        observer: &mut Observer,
    ) -> Result<Page<T>> {
        loop {
            let (client, url) = (Arc::clone(&self.client), url.to_owned());
            match for_answer(&observer.cancel, move || client.page(&url))? {
                Ok(page) => {
                    retries.note_progress();
                    return Ok(page);
                }
                Err(fault) => retries.wait_after(fault, observer)?,
            }
        }
    }

    /// Asks for nothing until its first piece is wanted.
    pub fn transfer(&self, commit: &str, file: &Entry, bytes: Range<u64>) -> Transfer {
        let parts: Vec<String> = file.path.split('/').map(escaped).collect();
        let url = self.client.url(&format!("{}/resolve/{commit}/{}", self.id, parts.join("/")));
        Transfer::new(Arc::clone(&self.client), url, file.clone(), bytes)
    }
}

fn escaped(part: &str) -> String {
    utf8_percent_encode(part, RESERVED).to_string()
}
