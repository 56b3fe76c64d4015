//! Requests to the hub, and what its refusals mean.

use std::io::{self, Read};
use std::time::Duration;
use std::{env, fmt, thread};

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use ureq::http::{Response, StatusCode, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

const TRIES: u32 = 4;
const MAX_REDIRECTS: usize = 8;

#[derive(Debug)]
pub enum Failure {
    /// Another try may succeed.
    Passing(String),
    Lasting(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Passing(cause) | Self::Lasting(cause)) = self;
        formatter.write_str(cause)
    }
}

impl std::error::Error for Failure {}

impl Failure {
    pub fn dropped(cause: impl fmt::Display) -> Self {
        Self::Passing(format!("the connection to the hub broke ({cause})"))
    }
}

/// Tries again after a quarter, a half and a whole second.
pub fn patiently<T>(mut attempt: impl FnMut() -> Result<T, Failure>) -> Result<T, Failure> {
    for wait in 0..TRIES - 1 {
        match attempt() {
            Err(Failure::Passing(_)) => thread::sleep(Duration::from_millis(250 << wait)),
            outcome => return outcome,
        }
    }
    attempt()
}

pub struct Client {
    agent: Agent,
    /// Without a slash at its end.
    endpoint: String,
    token: Option<String>,
}

impl Client {
    pub fn new(token: Option<String>) -> Result<Self> {
        let endpoint = env::var("HF_ENDPOINT").ok().filter(|endpoint| !endpoint.is_empty());
        let endpoint =
            endpoint.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/').to_owned();
        let is_web = endpoint.starts_with("https://") || endpoint.starts_with("http://");
        ensure!(is_web, "HF_ENDPOINT is \"{endpoint}\", but must start with https:// or http://");
        let is_clean = |token: &str| token.bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(
            token.as_deref().is_none_or(is_clean),
            "the token has a space or a special character in it; check HF_TOKEN"
        );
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
        Ok(Self { agent: config.build().into(), endpoint, token })
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.endpoint)
    }

    /// Also returns the address of the next page, if there is one.
    pub fn json<T: DeserializeOwned>(&self, url: &str) -> Result<(T, Option<String>), Failure> {
        patiently(|| {
            let mut response = self.get(url, None)?;
            let links = text(&response, header::LINK.as_str()).split(',');
            let next = links
                .filter(|link| link.contains("rel=\"next\""))
                .find_map(|link| link.split(['<', '>']).nth(1));
            let next = next.map(str::to_owned);
            let bytes = response.body_mut().read_to_vec().map_err(Failure::dropped)?;
            let foreign = |error| {
                Failure::Lasting(format!(
                    "{} does not answer as the hub does ({error}); check HF_ENDPOINT",
                    self.endpoint
                ))
            };
            Ok((serde_json::from_slice(&bytes).map_err(foreign)?, next))
        })
    }

    pub fn read(&self, url: &str, offset: u64, buffer: &mut [u8]) -> Result<(), Failure> {
        patiently(|| {
            self.bytes(url, offset, offset + buffer.len() as u64)?
                .read_exact(buffer)
                .map_err(Failure::dropped)
        })
    }

    /// The bytes of a file from `start` to `end`, also from a server that can only send all of it.
    pub fn bytes(&self, url: &str, start: u64, end: u64) -> Result<impl Read + use<>, Failure> {
        let response = self.get(url, Some(&format!("bytes={start}-{}", end.max(start + 1) - 1)))?;
        let is_part = response.status() == StatusCode::PARTIAL_CONTENT;
        if is_part && !text(&response, header::CONTENT_RANGE.as_str()).starts_with(&format!("bytes {start}-"))
        {
            return Err(Failure::Lasting(
                "the hub sent another part of the file than was asked for".to_owned(),
            ));
        }
        let mut reader = response.into_body().into_reader();
        io::copy(&mut (&mut reader).take(if is_part { 0 } else { start }), &mut io::sink())
            .map_err(Failure::dropped)?;
        Ok(reader.take(end - start))
    }

    /// Follows redirects itself, so that the token goes to the hub's own origin and nowhere else.
    fn get(&self, url: &str, range: Option<&str>) -> Result<Response<Body>, Failure> {
        let mut url = url.to_owned();
        for _ in 0..MAX_REDIRECTS {
            let mut request = self.agent.get(&url);
            if let Some(token) = self.token.as_ref().filter(|_| origin(&url) == origin(&self.endpoint)) {
                request = request.header(header::AUTHORIZATION, format!("Bearer {token}"));
            }
            if let Some(range) = range {
                request = request.header(header::RANGE, range);
            }
            let unreachable =
                |error| Failure::Passing(format!("{} cannot be reached ({error})", origin(&url)));
            let response = request.call().map_err(unreachable)?;
            url = match text(&response, header::LOCATION.as_str()) {
                _ if response.status().is_success() => return Ok(response),
                _ if !response.status().is_redirection() => return Err(self.refusal(&response)),
                path if path.starts_with('/') => format!("{}{path}", origin(&url)),
                whole => whole.to_owned(),
            };
        }
        Err(Failure::Lasting("the hub redirects without end".to_owned()))
    }

    fn refusal(&self, response: &Response<Body>) -> Failure {
        let status = response.status();
        let sign_in = match self.token {
            Some(_) => "check that your token (HF_TOKEN) is valid and may read it",
            None => "set HF_TOKEN to a token that may read it",
        };
        Failure::Lasting(match (text(response, "x-error-code"), status.as_u16()) {
            (_, 408 | 429 | 500..) => {
                return Failure::Passing(format!("the hub is busy or down (status {status})"));
            }
            ("GatedRepo", _) => format!(
                "the model is gated: accept its terms on its page at {}, and {sign_in}",
                self.endpoint
            ),
            ("RevisionNotFound", _) => "the model has no such revision; check --revision".to_owned(),
            ("EntryNotFound", _) => "the hub has no such file".to_owned(),
            (_, 401 | 403 | 404) => format!(
                "the hub has no such model, or does not show it (status {status}); check the spelling, and if it is private \
                 or gated, {sign_in}"
            ),
            _ => format!("the hub answers with status {status}"),
        })
    }
}

fn text<'a>(response: &'a Response<Body>, header: &str) -> &'a str {
    response.headers().get(header).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// The scheme, the host and the port.
fn origin(url: &str) -> &str {
    url.match_indices('/').nth(2).map_or(url, |(slash, _)| &url[..slash])
}
