//! One blocking request, and what it means if no answer comes.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ureq::http::{Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Timeout};

use super::environment;
use super::patience::{Fault, Try};
use super::proxy::Setting;
use crate::error::Result;

/// For looking a name up, and again for connecting.
const SETTING_UP: Duration = Duration::from_secs(10);

/// For one file.
pub const MAX_CONNECTIONS: usize = 8;

pub struct Connections {
    /// How long a connection may be silent.
    stall: Duration,
    /// By the variable that names their proxy.
    agents: Mutex<BTreeMap<Option<String>, Agent>>,
    /// The origins that are known to be there.
    reached: Mutex<BTreeSet<String>>,
}

impl Connections {
    pub fn new() -> Self {
        Self { stall: environment::stall(), agents: Mutex::default(), reached: Mutex::default() }
    }

    /// Does not follow a redirect.
    pub fn get(&self, url: &str, headers: &[(&str, String)]) -> Try<Response<Body>> {
        let host = origin(url);
        let proxy = url.parse::<Uri>().ok().as_ref().and_then(Setting::for_url);
        let mut request = self.agent(proxy.as_ref())?.get(url);
        for (name, value) in headers {
            request = request.header(*name, value);
        }
        let outcome = request.call();

        let mut reached = locked(&self.reached);
        if outcome.as_ref().map_or_else(is_stall, |_| true) {
            reached.insert(host.to_owned());
        }
        outcome.map_err(|error| {
            if is_stall(&error) {
                return self.stalled();
            }
            let way = proxy.map(|proxy| format!(" through the proxy in {}", proxy.name)).unwrap_or_default();
            let cause = format!("{host} cannot be reached{way} ({error})");
            if reached.contains(host) {
                Fault::Passing { cause, demand: None }
            } else {
                Fault::Doubtful(cause)
            }
        })
    }

    /// The fault for a body that did not arrive whole.
    pub fn broken(&self, cause: io::Error) -> Fault {
        match ureq::Error::from(cause) {
            error if is_stall(&error) => self.stalled(),
            error => {
                Fault::Passing { cause: format!("the connection to the hub broke ({error})"), demand: None }
            }
        }
    }

    fn stalled(&self) -> Fault {
        Fault::Passing {
            cause: format!("the hub has sent nothing for {} s", self.stall.as_secs()),
            demand: None,
        }
    }

    fn agent(&self, proxy: Option<&Setting>) -> Result<Agent> {
        let key = proxy.map(|proxy| proxy.name.clone());
        let proxy = proxy.map(Setting::proxy).transpose()?;
        let new_agent = || {
            Agent::config_builder()
                // Companies add their own certificate authority to the system's.
                .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
                .proxy(proxy)
                .user_agent(concat!("fewbits/", env!("CARGO_PKG_VERSION")))
                .http_status_as_error(false)
                .max_redirects(0)
                .max_idle_connections_per_host(MAX_CONNECTIONS)
                .timeout_resolve(Some(SETTING_UP))
                .timeout_connect(Some(SETTING_UP))
                .timeout_per_read(Some(self.stall))
                .timeout_per_write(Some(self.stall))
                .build()
                .into()
        };
        Ok(locked(&self.agents).entry(key).or_insert_with(new_agent).clone())
    }
}

/// Whether a connection was made, and then went silent.
fn is_stall(error: &ureq::Error) -> bool {
    matches!(error, ureq::Error::Timeout(phase) if !matches!(phase, Timeout::Resolve | Timeout::Connect))
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The scheme, the host and the port: all before the third slash.
pub fn origin(url: &str) -> &str {
    match url.match_indices('/').nth(2) {
        Some((slash, _)) => &url[..slash],
        None => url,
    }
}
