//! Some bytes of a file, in their order, over several connections.
//!
//! A server or a network often limits each connection. So the bytes are asked for in *stretches*, several at once, and
//! the later ones wait in memory. The first request goes to the hub, and the others straight to where that was sent,
//! which spares the hub's rate limit. After a fault all of them are dropped, and the next try is again one request to
//! the hub, from the byte where it broke. Each fault halves the number of connections, and each stretch adds one.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::connection::MAX_CONNECTIONS;
use super::entry::Entry;
use super::http::{Client, Part, wrong_size};
use super::patience::{Fault, Patience, Try};
use super::waiting::{Incoming, Retries, for_answer};
use crate::cancel::CancelToken;
use crate::error::{ErrorKind, Result};
use crate::observer::Observer;

const STRETCH_BYTES: u64 = 4 << 20;

/// How many pieces may wait: of the first request, which may be for a whole file, and of the others.
const FIRST_BACKLOG: usize = 4;
const LATER_BACKLOG: usize = 4096;

pub struct Transfer {
    client: Arc<Client>,
    url: String,
    file: Entry,
    /// The bytes that have not been given out.
    missing: Range<u64>,
    /// For the stretches at the start of those.
    requests: VecDeque<Request>,
    storage: Storage,
    connections: usize,
    retries: Retries,
}

/// What the hub's last answer has shown.
enum Storage {
    Unknown,
    At(String),
    /// Each request costs the whole file up to its start.
    WithoutRanges,
}

struct Request {
    bytes: Range<u64>,
    pieces: Incoming,
    /// Whether it went straight to the storage.
    is_direct: bool,
}

impl Transfer {
    pub fn new(client: Arc<Client>, url: String, file: Entry, bytes: Range<u64>) -> Self {
        Self {
            client,
            url,
            file,
            missing: bytes,
            requests: VecDeque::new(),
            storage: Storage::Unknown,
            connections: MAX_CONNECTIONS,
            retries: Retries::new(Patience::default()),
        }
    }

    /// `None` is the end.
    pub fn next_piece(&mut self, observer: &mut Observer) -> Result<Option<Vec<u8>>> {
        // The time since the last piece was the caller's, and no wait for the hub.
        self.retries.note_progress();
        loop {
            let fault = match self.try_next(&observer.cancel) {
                Ok(piece) => return Ok(piece),
                Err(fault) => fault,
            };
            let was_direct = self.requests.front().is_some_and(|request| request.is_direct);
            self.requests.clear();
            self.connections = self.connections.div_ceil(2);
            // The storage's address expires, so only the hub's own answer can end the job.
            if !was_direct || matches!(fault, Fault::Passing { .. }) {
                self.retries.wait_after(fault, observer)?;
            }
        }
    }

    fn try_next(&mut self, cancel: &CancelToken) -> Try<Option<Vec<u8>>> {
        loop {
            let Some(request) = self.requests.front() else {
                if self.missing.is_empty() {
                    return Ok(None);
                }
                self.ask_the_hub(cancel)?;
                continue;
            };
            let lacking = request.bytes.end - self.missing.start;
            match request.pieces.next_piece(cancel)? {
                Some(Ok(piece)) if piece.len() as u64 > lacking => return Err(self.surplus()),
                Some(Ok(piece)) => {
                    self.missing.start += piece.len() as u64;
                    self.ask_ahead()?;
                    return Ok(Some(piece));
                }
                _ if lacking == 0 => {
                    self.requests.pop_front();
                    self.connections = MAX_CONNECTIONS.min(self.connections + 1);
                }
                Some(Err(fault)) => return Err(fault),
                None if self.missing.start == request.bytes.start => {
                    return Err(wrong_size(&self.file, "fewer"));
                }
                None => self.requests.clear(),
            }
        }
    }

    fn ask_the_hub(&mut self, cancel: &CancelToken) -> Try<()> {
        let bytes = match self.storage {
            Storage::WithoutRanges => self.missing.clone(),
            _ => self.stretch_from(self.missing.start),
        };
        let Part { body, address } = for_answer(cancel, self.request(self.url.clone(), bytes.clone()))??;
        self.storage = address.map_or(Storage::WithoutRanges, Storage::At);
        let pieces = Incoming::start(&self.client.connections, FIRST_BACKLOG, || Ok(body))?;
        self.requests.push_back(Request { bytes, pieces, is_direct: false });
        Ok(())
    }

    fn ask_ahead(&mut self) -> Result<()> {
        while let Storage::At(address) = &self.storage
            && let Some(last) = self.requests.back().filter(|last| last.bytes.end < self.missing.end)
            && self.requests.len() < self.connections
        {
            let bytes = self.stretch_from(last.bytes.end);
            let request = self.request(address.clone(), bytes.clone());
            let pieces = Incoming::start(&self.client.connections, LATER_BACKLOG, || Ok(request()?.body))?;
            self.requests.push_back(Request { bytes, pieces, is_direct: true });
        }
        Ok(())
    }

    fn stretch_from(&self, start: u64) -> Range<u64> {
        start..self.missing.end.min(start.saturating_add(STRETCH_BYTES))
    }

    /// For a helper thread to make.
    fn request(&self, url: String, bytes: Range<u64>) -> impl FnOnce() -> Try<Part> + Send + use<> {
        let (client, file) = (Arc::clone(&self.client), self.file.clone());
        move || client.part(&url, &file, bytes)
    }

    fn surplus(&self) -> Fault {
        let message = format!("more arrives than the {} bytes that the hub lists; run again", self.file.size);
        ErrorKind::SourceChanged.because(message).into()
    }
}
