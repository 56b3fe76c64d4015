//! Runs `tests/harness` natively and in Chromium.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::{fmt, fs};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::setup::{Rust, chromium};
use crate::shell::{Run, announce, command, node};
use crate::wasm::{self, Module};

/// For parity alone, which times nothing. At this level the harness calls the kernels that the model crate has compiled,
/// where at a higher one it compiles them again.
const LESS_OPTIMIZED: &str = "--config=profile.web.package.fewbits-harness.opt-level=1";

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
        let place = if self.browser { "wasm " } else { "" };
        write!(formatter, "{place}{} x{}", self.backend, self.threads)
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
        Self::build_modules(rust)?;
        announce("Building the native harness");
        rust.build_programs()?;
        Self::built(rust)
    }

    /// These cannot share the package's build of the core, which leaves the scalar kernels out. For a quick run, the
    /// threaded module stands in for the other, whose bytes the package's tests hold against the command's.
    pub fn build_modules(rust: &Rust) -> Result<()> {
        const PACKAGE: &str = "fewbits-harness";
        let folder = modules(rust);
        let edition = wasm::Edition { prefix: "", for_cargo: &[], has_all_memory: false };
        if !rust.is_quick {
            return wasm::build(rust, PACKAGE, &[edition], &folder);
        }
        let _ = fs::remove_dir_all(&folder);
        wasm::Edition { for_cargo: &[LESS_OPTIMIZED], ..edition }.build(
            rust,
            PACKAGE,
            Module::Threads,
            &folder,
        )
    }

    /// The modules and the native programs must have been built.
    pub fn built(rust: &Rust) -> Result<Self> {
        Ok(Self { native: rust.program("harness"), modules: modules(rust), chromium: chromium()? })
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
        for mut row in serde_json::from_slice::<Vec<Row<T>>>(&browser.capture()?)? {
            row.target.browser = true;
            rows.push(row);
        }
        Ok(rows)
    }
}

fn modules(rust: &Rust) -> PathBuf {
    rust.target_dir.join("harness")
}
