//! Runs `tests/harness` natively and in Chromium.

use std::ffi::OsStr;
use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::setup::{Rust, chromium};
use crate::shell::{Run, announce, command, node};
use crate::wasm;

/// Where something ran.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Target {
    #[serde(default)]
    pub browser: bool,
    pub backend: String,
    pub threads: usize,
}

impl Target {
    /// With one thread.
    pub fn native(backend: &str) -> Self {
        Self { browser: false, backend: backend.to_owned(), threads: 1 }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{} x{}", if self.browser { "wasm " } else { "" }, self.backend, self.threads)
    }
}

/// A result of the harness, with where it came from.
#[derive(Serialize, Deserialize)]
pub struct Row<T> {
    #[serde(flatten)]
    pub target: Target,
    #[serde(flatten)]
    pub result: T,
}

pub struct Harness {
    pub native: PathBuf,
    modules: PathBuf,
    pub chromium: PathBuf,
}

impl Harness {
    pub fn build(rust: &Rust) -> Result<Self> {
        let (chromium, modules) = (chromium()?, rust.target_dir.join("harness"));
        wasm::build(rust, "fewbits-harness", "", &modules)?;
        announce("Building the native harness");
        Ok(Self { native: rust.build_native("harness")?, modules, chromium })
    }

    /// The native rows, then the browser's, which need the npm package built for its loader.
    pub fn run<T: DeserializeOwned>(
        &self,
        verb: &str,
        arguments: &[impl AsRef<OsStr>],
    ) -> Result<Vec<Row<T>>> {
        announce(format_args!("Running {verb} natively and in Chromium"));
        let mut rows: Vec<Row<T>> =
            serde_json::from_slice(&command(&self.native).arg(verb).args(arguments).capture()?)?;
        let mut browser = node()?;
        browser
            .env("CHROMIUM", &self.chromium)
            .arg("tests/support/harness.js")
            .arg(&self.modules)
            .arg(verb)
            .args(arguments);
        for row in serde_json::from_slice::<Vec<Row<T>>>(&browser.capture()?)? {
            rows.push(Row { target: Target { browser: true, ..row.target }, ..row });
        }
        Ok(rows)
    }
}
