//! A Rust that can build both WebAssembly modules.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use wait_timeout::ChildExt;

use super::conda::conda;
use crate::shell::{Run, announce, command, root, toolchain};
use crate::wasm::TARGET;

const CONDA_PACKAGES: [&str; 4] = [
    "rust=1.96.0",
    "rust-src=1.96.0",
    "rust-std-wasm32-unknown-unknown=1.96.0",
    "rust-std-aarch64-unknown-linux-gnu=1.96.0",
];

/// Behind some firewalls rustup neither fails nor ends.
const RUSTUP_PATIENCE: Duration = Duration::from_secs(240);

/// All that is built for this machine, always together: cargo settles features for each call, and another choice of
/// packages would have it compile their dependencies again. The three crates for WebAssembly have no native tests, and the
/// xtask has been built already.
pub const NATIVE_PACKAGES: [&str; 5] = [
    "--workspace",
    "--exclude=fewbits-web",
    "--exclude=fewbits-decoders",
    "--exclude=fewbits-vectors",
    "--exclude=xtask",
];

/// Goes with any other choice of packages: see `xtask/features`.
pub const SAME_FEATURES: &str = "--package=fewbits-features";

pub struct Rust {
    /// With conda-forge's Rust in front. Its cargo would otherwise call the other rustc.
    path: Option<OsString>,
    /// Whether the programs are built as the tests are, and not for speed.
    pub is_quick: bool,
    pub target_dir: PathBuf,
}

impl Rust {
    /// The user's own Rust, completed by rustup if need be; where that fails, conda-forge's.
    pub fn set_up() -> Result<Self> {
        let own = Self::own();
        if own.is_complete() {
            return Ok(own);
        }
        let rustup_has_failed_before = toolchain("rust").exists();
        if !rustup_has_failed_before && add_with_rustup() && own.is_complete() {
            return Ok(own);
        }
        Self::from_conda().with_context(|| {
            format!("this Rust lacks the target {TARGET}, rust-src, clippy or rustfmt, and rustup could not add them")
        })
    }

    /// The one that `set_up` gave, or the user's own if it has never run.
    pub fn installed() -> Result<Self> {
        if toolchain("rust").exists() { Self::set_up() } else { Ok(Self::own()) }
    }

    fn own() -> Self {
        Self { path: None, is_quick: false, target_dir: root().join("target") }
    }

    fn from_conda() -> Result<Self> {
        let prefix = conda("rust", "a Rust with its WebAssembly target (1.9 GB)", &CONDA_PACKAGES)?;
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([prefix.join("bin")].into_iter().chain(env::split_paths(&inherited)))?;
        Ok(Self { path: Some(path), is_quick: false, target_dir: root().join("target/conda") })
    }

    /// For the tests, where building takes longer than running.
    pub fn quick(self) -> Self {
        Self { is_quick: true, ..self }
    }

    fn is_complete(&self) -> bool {
        [TARGET, "src/rust/library"].iter().all(|part| self.has_library(part))
            && ["clippy", "fmt"].iter().all(|tool| self.cargo().args([tool, "--version"]).succeeds())
    }

    fn has_library(&self, name: &str) -> bool {
        let sysroot = self.tool("rustc").args(["--print", "sysroot"]).capture().unwrap_or_default();
        PathBuf::from(String::from_utf8_lossy(&sysroot).trim()).join("lib/rustlib").join(name).is_dir()
    }

    pub fn add_target(&self, target: &str) -> Result<()> {
        if !self.has_library(target) {
            ensure!(self.path.is_none(), "conda-forge's Rust lacks the target {target}");
            announce(format_args!("Adding the target {target} with rustup"));
            ensure!(rustup(&["target", "add", target]), "rustup could not add the target {target}");
        }
        Ok(())
    }

    pub fn cargo(&self) -> Command {
        self.tool("cargo")
    }

    /// A program that uses this Rust and its target folder.
    pub fn tool(&self, program: impl AsRef<OsStr>) -> Command {
        let mut tool = command(program);
        tool.env("CARGO_TARGET_DIR", &self.target_dir);
        if let Some(path) = &self.path {
            tool.env("PATH", path).env_remove("CARGO");
        }
        tool
    }

    /// Builds the command and the native harness.
    pub fn build_programs(&self) -> Result<()> {
        let mut cargo = self.cargo();
        cargo.args(["build", "--locked"]);
        if self.is_quick {
            // With the examples, dependencies get the features that the tests give them, and both share one build.
            cargo.args(NATIVE_PACKAGES).args(["--bins", "--examples"]);
        } else {
            cargo.args(["--release", "--package=fewbits-cli", "--package=fewbits-harness"]);
            cargo.args(["--package=fewbits-run", "--bins", "--example=logits"]);
        }
        cargo.prepare()
    }

    /// Where `build_programs` leaves one.
    pub fn program(&self, name: &str) -> PathBuf {
        let folder = if self.is_quick { "debug" } else { "release" };
        self.target_dir.join(folder).join(name).with_extension(env::consts::EXE_EXTENSION)
    }

    /// Builds the programs, and returns the path of one.
    pub fn build_native(&self, name: &str) -> Result<PathBuf> {
        self.build_programs()?;
        Ok(self.program(name))
    }
}

fn add_with_rustup() -> bool {
    announce(format_args!("Adding the target {TARGET}, rust-src, clippy and rustfmt with rustup"));
    rustup(&["target", "add", TARGET]) && rustup(&["component", "add", "rust-src", "clippy", "rustfmt"])
}

fn rustup(arguments: &[&str]) -> bool {
    let Ok(mut rustup) = command("rustup").args(arguments).stdout(std::io::stderr()).spawn() else {
        return false;
    };
    let status = rustup.wait_timeout(RUSTUP_PATIENCE).ok().flatten();
    let _ = rustup.kill().and_then(|()| rustup.wait());
    status.is_some_and(|status| status.success())
}
