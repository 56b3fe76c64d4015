//! Single, blocking tries to get something from the hub, and what its refusals mean.

use std::fmt::Display;
use std::io::{self, Cursor, Read};
use std::ops::Range;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use ureq::Body;
use ureq::http::{Response, StatusCode};

use super::connection::{Connections, origin};
use super::entry::Entry;
use super::patience::{Fault, Try};
use super::{environment, headers, web_page};
use crate::error::{ErrorKind, Result};

/// A download takes one or two. More than this are taken for a loop.
const MAX_REDIRECTS: usize = 8;

/// A page of a listing has a thousand files, and far fewer bytes than this.
const MAX_PAGE_BYTES: u64 = 1 << 24;

pub struct Client {
    pub connections: Arc<Connections>,
    endpoint: String,
    token: Option<String>,
}

/// An answer in JSON, which may be continued at another address.
pub struct Page<T> {
    pub contents: T,
    pub next: Option<String>,
}

/// Some bytes of a file.
pub struct Part {
    pub body: Box<dyn Read + Send>,
    /// Where they come from, if that server takes ranges.
    pub address: Option<String>,
}

impl Client {
    pub fn new() -> Result<Self> {
        Ok(Self {
            connections: Arc::new(Connections::new()),
            endpoint: environment::endpoint()?,
            token: environment::token()?,
        })
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.endpoint)
    }

    pub fn page<T: DeserializeOwned>(&self, url: &str) -> Try<Page<T>> {
        let (response, _) = self.get(url, None)?;
        let next = headers::next_link(response.headers()).map(str::to_owned);
        let json = self.start_of(&mut response.into_body().into_reader(), MAX_PAGE_BYTES)?;
        if web_page::stands_in_for("listing.json", &json) {
            return Err(intercepted());
        }
        let contents = serde_json::from_slice(&json).map_err(|error| {
            Fault::Doubtful(format!(
                "{} does not answer as the hub does ({error}; check HF_ENDPOINT)",
                self.endpoint
            ))
        })?;
        Ok(Page { contents, next })
    }

    /// A part of `file`, also from a server that can only send all of it. One more byte follows if the server has
    /// too many.
    pub fn part(&self, url: &str, file: &Entry, bytes: Range<u64>) -> Try<Part> {
        let Range { start, end } = bytes;
        let (response, address) = self.get(url, Some(format!("bytes={start}-{}", end - 1)))?;
        let is_part = response.status() == StatusCode::PARTIAL_CONTENT;
        let sent_range = headers::text(response.headers(), "content-range");
        if is_part && !sent_range.starts_with(&format!("bytes {start}-")) {
            return Err(ErrorKind::Hub
                .because("the hub sent another part of the file than was asked for")
                .into());
        }

        // A connection can be used again once its answer has been read to the end.
        let should_end = end == file.size || sent_range.starts_with(&format!("bytes {start}-{}/", end - 1));
        let size = headers::file_size(response.headers(), is_part);
        let mut body = response.into_body().into_reader();
        let is_suspect = size != Some(file.size) && (start == 0 || !is_part);
        let first = self.start_of(&mut body, if is_suspect { web_page::TELLING_BYTES } else { 0 })?;
        if web_page::stands_in_for(&file.path, &first) {
            return Err(intercepted());
        }
        if let Some(size) = size.filter(|&size| size != file.size) {
            return Err(wrong_size(file, size));
        }

        let mut body = Cursor::new(first).chain(body);
        if !is_part {
            let skipped = io::copy(&mut body.by_ref().take(start), &mut io::sink());
            skipped.map_err(|cause| self.connections.broken(cause))?;
        }
        let body = Box::new(body.take((end - start).saturating_add(should_end.into())));
        Ok(Part { body, address: is_part.then_some(address) })
    }

    fn start_of(&self, body: &mut impl Read, count: u64) -> Try<Vec<u8>> {
        let mut bytes = Vec::new();
        body.take(count).read_to_end(&mut bytes).map_err(|cause| self.connections.broken(cause))?;
        Ok(bytes)
    }

    /// Follows redirects itself, so that the token goes to the hub's own origin and nowhere else. Also gives the
    /// address that answered.
    fn get(&self, url: &str, range: Option<String>) -> Try<(Response<Body>, String)> {
        let mut url = url.to_owned();
        for _ in 0..MAX_REDIRECTS {
            let token = self.token.as_ref().filter(|_| origin(&url) == origin(&self.endpoint));
            let mut sent = Vec::from_iter(token.map(|token| ("authorization", format!("Bearer {token}"))));
            sent.extend(range.clone().map(|range| ("range", range)));

            let response = self.connections.get(&url, &sent)?;
            if response.status().is_success() {
                return Ok((response, url));
            }
            if !response.status().is_redirection() {
                return Err(self.refusal(&response));
            }
            let location = headers::text(response.headers(), "location");
            url = if location.starts_with('/') {
                format!("{}{location}", origin(&url))
            } else {
                location.to_owned()
            };
        }
        Err(Fault::Doubtful("the hub redirects without end".to_owned()))
    }

    fn refusal(&self, response: &Response<Body>) -> Fault {
        let status = response.status();
        let is_web_page = headers::text(response.headers(), "content-type").starts_with("text/html");
        let sign_in = match self.token {
            Some(_) => "check that your token (HF_TOKEN) is valid and may read it",
            None if environment::withholds_token() => {
                "unset HF_HUB_DISABLE_IMPLICIT_TOKEN, so that a token is sent"
            }
            None => "set HF_TOKEN to a token that may read it",
        };
        Fault::Lasting(match (headers::text(response.headers(), "x-error-code"), status.as_u16()) {
            (_, 511) => return intercepted(),
            ("", 403 | 451) if is_web_page => return intercepted(),
            (_, 408 | 429 | 500 | 502..) => {
                let cause = format!("the hub is busy or down (status {status})");
                return Fault::Passing { cause, demand: headers::demanded_wait(response.headers()) };
            }
            ("GatedRepo", _) => ErrorKind::Hub.because(format!(
                "the model is gated: accept its terms on its page at {}, and {sign_in}",
                self.endpoint
            )),
            ("RevisionNotFound", _) => ErrorKind::UnknownRevision.because("the model has no such revision"),
            ("EntryNotFound", _) => ErrorKind::Hub.because("the hub has no such file"),
            (_, 401 | 403 | 404) => ErrorKind::Hub.because(format!(
                "the hub has no such model, or does not show it (status {status}); check the spelling, and if it is \
                 private or gated, {sign_in}"
            )),
            _ => ErrorKind::Hub.because(format!("the hub answers with status {status}")),
        })
    }
}

fn intercepted() -> Fault {
    Fault::Doubtful(web_page::CAUSE.to_owned())
}

/// The fault for a file that arrives with `size` bytes.
pub fn wrong_size(file: &Entry, size: impl Display) -> Fault {
    let listed = file.size;
    Fault::Doubtful(format!(
        "the hub lists {listed} bytes, but {size} arrive (a proxy or a mirror may be at fault)"
    ))
}
