//! A Rust that can build both WebAssembly modules.

use std::env;
use std::ffi::OsString;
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

pub struct Rust {
    /// With conda-forge's Rust in front. Its cargo would otherwise call the other rustc.
    path: Option<OsString>,
    /// That of the native programs.
    profile: &'static str,
    pub target_dir: PathBuf,
}

impl Rust {
    /// The user's own Rust, completed by rustup if need be; where that fails, conda-forge's.
    pub fn set_up() -> Result<Self> {
        let own = Self { path: None, profile: "release", target_dir: root().join("target") };
        if own.is_complete() || !toolchain("rust").exists() && add_with_rustup() && own.is_complete() {
            return Ok(own);
        }
        let prefix = conda("rust", "a Rust with its WebAssembly target (1.9 GB)", &CONDA_PACKAGES).with_context(|| {
            format!("this Rust lacks the target {TARGET}, rust-src, clippy or rustfmt, and rustup could not add them")
        })?;
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([prefix.join("bin")].into_iter().chain(env::split_paths(&inherited)))?;
        Ok(Self { path: Some(path), target_dir: root().join("target/conda"), ..own })
    }

    /// One that optimizes only the core in full.
    pub fn quick(self) -> Self {
        Self { profile: "quick", ..self }
    }

    fn is_complete(&self) -> bool {
        [TARGET, "src/rust/library"].iter().all(|part| self.has_library(part))
            && ["clippy", "fmt"].iter().all(|tool| self.cargo().args([tool, "--version"]).succeeds())
    }

    fn has_library(&self, name: &str) -> bool {
        let mut rustc = command("rustc");
        rustc.envs(self.path.iter().map(|path| ("PATH", path))).args(["--print", "sysroot"]);
        let sysroot = rustc.capture().unwrap_or_default();
        PathBuf::from(String::from_utf8_lossy(&sysroot).trim()).join("lib/rustlib").join(name).is_dir()
    }

    pub fn add_target(&self, target: &str) -> Result<()> {
        if !self.has_library(target) {
            announce(format_args!("Adding the target {target} with rustup"));
            ensure!(rustup(&["target", "add", target]), "rustup could not add the target {target}");
        }
        Ok(())
    }

    pub fn cargo(&self) -> Command {
        let mut cargo = command("cargo");
        cargo.env("CARGO_TARGET_DIR", &self.target_dir);
        if let Some(path) = &self.path {
            cargo.env("PATH", path).env_remove("CARGO");
        }
        cargo
    }

    /// Builds a native program with optimizations, and returns its path.
    pub fn build_native(&self, program: &str) -> Result<PathBuf> {
        // Always both, so that they share one build of their dependencies.
        self.cargo()
            .args([
                "build",
                "--locked",
                "--profile",
                self.profile,
                "-p",
                "fewbits-cli",
                "-p",
                "fewbits-harness",
            ])
            .prepare()?;
        Ok(self.target_dir.join(self.profile).join(program).with_extension(env::consts::EXE_EXTENSION))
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
