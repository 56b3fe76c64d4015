//! What the hub is asked about one model. Each question is tried again if need be, and can be cancelled.

use std::ops::Range;
use std::sync::Arc;

use fewbits_model::ModelId;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::entry::{Entry, is_hash};
use super::http::{Client, Page, Try, wrong_size};
use super::patience::Patience;
use super::waiting::{Incoming, Retries, for_answer};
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

    /// Gives `take` these bytes of a file, piece by piece. After a break it goes on from the byte where that was.
    pub fn fetch(
        &self,
        commit: &str,
        file: &Entry,
        mut bytes: Range<u64>,
        observer: &mut Observer,
        mut take: impl FnMut(&[u8], &mut Observer) -> Result<()>,
    ) -> Result<()> {
        let parts: Vec<String> = file.path.split('/').map(escaped).collect();
        let url = self.client.url(&format!("{}/resolve/{commit}/{}", self.id, parts.join("/")));

        let mut retries = Retries::new(Patience::default());
        while !bytes.is_empty() {
            let outcome = self.stream(&url, file, &mut bytes, observer, |piece, observer| {
                retries.note_progress();
                take(piece, observer)
            });
            if let Err(fault) = outcome {
                retries.wait_after(fault, observer)?;
            }
        }
        Ok(())
    }

    /// Makes one try, and takes what has arrived off the start of `bytes`.
    fn stream(
        &self,
        url: &str,
        file: &Entry,
        bytes: &mut Range<u64>,
        observer: &mut Observer,
        mut take: impl FnMut(&[u8], &mut Observer) -> Result<()>,
    ) -> Try<()> {
        let start = bytes.start;
        let (client, url, entry, wanted) =
            (Arc::clone(&self.client), url.to_owned(), file.clone(), bytes.clone());
        let body = for_answer(&observer.cancel, move || client.part(&url, &entry, wanted))??;

        let incoming = Incoming::start(&observer.cancel, body)?;
        while let Some(piece) = incoming.next_piece()? {
            let piece = match piece {
                Ok(piece) => piece,
                Err(_) if bytes.is_empty() => break,
                Err(cause) => return Err(self.client.connections.broken(cause)),
            };
            if piece.len() as u64 > bytes.end - bytes.start {
                let message =
                    format!("more arrives than the {} bytes that the hub lists; run again", file.size);
                return Err(ErrorKind::SourceChanged.because(message).into());
            }
            take(&piece, observer)?;
            bytes.start += piece.len() as u64;
        }
        if bytes.start == start {
            return Err(wrong_size(file, "fewer"));
        }
        Ok(())
    }
}

fn escaped(part: &str) -> String {
    utf8_percent_encode(part, RESERVED).to_string()
}
