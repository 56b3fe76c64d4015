//! Which proxy a request goes through.

use std::env;

use ureq::Proxy;
use ureq::http::Uri;

use crate::error::{ErrorKind, Result};

/// The variables that are tried for each scheme. Whoever has set any of them does not want a direct connection.
const FOR_HTTPS: [&str; 3] = ["https_proxy", "all_proxy", "http_proxy"];
const FOR_HTTP: [&str; 3] = ["http_proxy", "https_proxy", "all_proxy"];

/// A variable that is set.
pub struct Setting {
    pub name: String,
    value: String,
}

impl Setting {
    /// The one that names the proxy for `url`, if that needs one.
    pub fn for_url(url: &Uri) -> Option<Self> {
        if Self::named("no_proxy").is_some_and(|exempt| is_listed(url, &exempt.value)) {
            return None;
        }
        let names = if url.scheme_str() == Some("http") { FOR_HTTP } else { FOR_HTTPS };
        names.into_iter().find_map(Self::named)
    }

    /// Lower case goes first, as in curl and Python.
    fn named(name: &str) -> Option<Self> {
        [name.to_owned(), name.to_ascii_uppercase()].into_iter().find_map(|name| {
            let value = env::var(&name).ok()?.trim().to_owned();
            (!value.is_empty()).then_some(Self { name, value })
        })
    }

    pub fn proxy(&self) -> Result<Proxy> {
        // The proxy looks names up, as it does for Python's tools: behind one, we often cannot.
        Proxy::new(&self.value.replace("socks5://", "socks5h://")).map_err(|_| {
            // The value may hold a password.
            let name = &self.name;
            ErrorKind::Hub
                .because(format!("{name} names no proxy; write it as http://HOST:PORT or socks5://HOST:PORT"))
        })
    }
}

/// Whether a list in the form of `NO_PROXY` covers the host of `url`.
fn is_listed(url: &Uri, list: &str) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']).to_ascii_lowercase();
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    list.to_ascii_lowercase().split([',', ' ']).filter(|entry| !entry.is_empty()).any(|entry| {
        let entry = entry.strip_suffix(&port).unwrap_or(entry);
        if entry.ends_with(['*', '.']) {
            return host.starts_with(entry.trim_end_matches('*'));
        }
        let subdomain = host.strip_suffix(entry.trim_start_matches(['*', '.']));
        subdomain.is_some_and(|subdomain| subdomain.is_empty() || subdomain.ends_with('.'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exemption_covers_a_host_and_its_subdomains() {
        let url = Uri::from_static("https://hub.example.com:8443/a");
        for list in ["*", "a, Example.com", ".example.com", "*.example.com", "hub.example.com:8443", "hub.*"]
        {
            assert!(is_listed(&url, list), "{list}");
        }
        for list in [",", "ample.com", "cdn.example.com", "example.com:443", "example"] {
            assert!(!is_listed(&url, list), "{list}");
        }
    }
}
