//! Single, blocking requests to the hub, and what its refusals mean.

use std::fmt::Display;
use std::io::{self, Read};
use std::ops::Range;
use std::time::Duration;

use serde::de::DeserializeOwned;
use ureq::http::{Response, StatusCode, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::environment;
use crate::error::{Error, ErrorKind, Result};

/// A download takes one or two. More than this are taken for a loop.
const MAX_REDIRECTS: usize = 8;

#[derive(Clone)]
pub struct Client {
    agent: Agent,
    endpoint: String,
    token: Option<String>,
}

/// An answer in JSON, which may be continued at another address.
pub struct Page<T> {
    pub contents: T,
    pub next: Option<String>,
}

impl Client {
    pub fn new() -> Result<Self> {
        let config = Agent::config_builder()
            // Companies add their own certificate authority to the system's.
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .user_agent(concat!("fewbits/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(Duration::from_secs(10)))
            .timeout_recv_response(Some(Duration::from_secs(120)))
            // This ends a stalled download. One that is only long goes on in a new request.
            .timeout_recv_body(Some(Duration::from_secs(300)));
        Ok(Self {
            agent: config.build().into(),
            endpoint: environment::endpoint()?,
            token: environment::token()?,
        })
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.endpoint)
    }

    pub fn page<T: DeserializeOwned>(&self, url: &str) -> Result<Page<T>> {
        let mut response = self.get(url, None)?;
        let next = next_link(&response).map(str::to_owned);
        let json = response.body_mut().read_to_vec().map_err(broken)?;
        let contents = serde_json::from_slice(&json).map_err(|error| {
            let endpoint = &self.endpoint;
            ErrorKind::Hub
                .because(format!("{endpoint} does not answer as the hub does ({error}); check HF_ENDPOINT"))
        })?;
        Ok(Page { contents, next })
    }

    /// A part of a file, also from a server that can only send all of it.
    pub fn part(&self, url: &str, bytes: Range<u64>) -> Result<impl Read + Send + use<>> {
        let Range { start, end } = bytes;
        // HTTP names the last byte, and has no way to ask for none.
        let last = end.saturating_sub(1).max(start);
        let response = self.get(url, Some(&format!("bytes={start}-{last}")))?;

        let is_part = response.status() == StatusCode::PARTIAL_CONTENT;
        let sent_range = header_text(&response, header::CONTENT_RANGE.as_str());
        if is_part && !sent_range.starts_with(&format!("bytes {start}-")) {
            return Err(ErrorKind::Hub.because("the hub sent another part of the file than was asked for"));
        }
        let mut body = response.into_body().into_reader();
        if !is_part {
            io::copy(&mut body.by_ref().take(start), &mut io::sink()).map_err(broken)?;
        }
        Ok(body.take(end - start))
    }

    /// Follows redirects itself, so that the token goes to the hub's own origin and nowhere else.
    fn get(&self, url: &str, range: Option<&str>) -> Result<Response<Body>> {
        let mut url = url.to_owned();
        for _ in 0..MAX_REDIRECTS {
            let response = self.send(&url, range)?;
            if response.status().is_success() {
                return Ok(response);
            }
            if !response.status().is_redirection() {
                return Err(self.refusal(&response));
            }
            let location = header_text(&response, header::LOCATION.as_str());
            url = if location.starts_with('/') {
                format!("{}{location}", origin(&url))
            } else {
                location.to_owned()
            };
        }
        Err(ErrorKind::Hub.because("the hub redirects without end"))
    }

    fn send(&self, url: &str, range: Option<&str>) -> Result<Response<Body>> {
        let mut request = self.agent.get(url);
        if let Some(token) = &self.token
            && origin(url) == origin(&self.endpoint)
        {
            request = request.header(header::AUTHORIZATION, format!("Bearer {token}"));
        }
        if let Some(range) = range {
            request = request.header(header::RANGE, range);
        }
        request.call().map_err(|error| {
            ErrorKind::HubUnavailable.because(format!("{} cannot be reached ({error})", origin(url)))
        })
    }

    fn refusal(&self, response: &Response<Body>) -> Error {
        let status = response.status();
        let sign_in = match self.token {
            Some(_) => "check that your token (HF_TOKEN) is valid and may read it",
            None => "set HF_TOKEN to a token that may read it",
        };
        match (header_text(response, "x-error-code"), status.as_u16()) {
            (_, 408 | 429 | 500..) => {
                ErrorKind::HubUnavailable.because(format!("the hub is busy or down (status {status})"))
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
        }
    }
}

/// The error for a body that did not arrive whole.
pub fn broken(cause: impl Display) -> Error {
    ErrorKind::HubUnavailable.because(format!("the connection to the hub broke ({cause})"))
}

/// Empty if there is no such header.
fn header_text<'a>(response: &'a Response<Body>, name: &str) -> &'a str {
    response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// The address in a header of the form `Link: <address>; rel="next", ...`.
fn next_link(response: &Response<Body>) -> Option<&str> {
    header_text(response, header::LINK.as_str())
        .split(',')
        .filter(|link| link.contains("rel=\"next\""))
        .find_map(|link| link.split(['<', '>']).nth(1))
}

/// The scheme, the host and the port: all before the third slash.
fn origin(url: &str) -> &str {
    match url.match_indices('/').nth(2) {
        Some((slash, _)) => &url[..slash],
        None => url,
    }
}
