//! Finds what the tasks need, and installs what is missing.

mod aarch64;
mod browsers;
mod conda;
mod peers;
mod python;
mod rust;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

pub use aarch64::Aarch64;
pub use browsers::{chromium, firefox};
pub use peers::Peers;
pub use python::python;
pub use rust::Rust;

use crate::shell::{Run, announce, command, node, npm, root, toolchain};

pub fn node_packages() -> Result<()> {
    let lock = fs::read_to_string(root().join("package-lock.json"))?;
    once(&root().join("node_modules"), &lock, || {
        announce("Installing the npm packages into node_modules");
        npm()?.args(["ci", "--loglevel=error"]).prepare()
    })
}

pub fn cargo_fuzz(rust: &Rust) -> Result<PathBuf> {
    const VERSION: &str = "^0.13";
    let folder = toolchain("fuzz");
    once(&folder, VERSION, || {
        announce("Installing cargo-fuzz into .toolchain/fuzz");
        rust.cargo()
            .args(["install", "--locked", "--debug", "cargo-fuzz", "--version", VERSION, "--root"])
            .arg(&folder)
            .prepare()
    })?;
    Ok(folder.join("bin/cargo-fuzz"))
}

pub fn actionlint() -> Result<PathBuf> {
    Ok(conda::conda("actionlint", "actionlint", &["actionlint"])?.join("bin/actionlint"))
}

fn debian_packages(packages: &[&str]) -> Result<()> {
    let names = packages.join(" ");
    ensure!(
        which::which("apt-get").is_ok() && command("id").arg("-u").capture()? == b"0\n",
        "installing packages needs root: run `sudo apt-get install {names}` or your system's like"
    );
    announce(format_args!("Installing {names} with apt-get"));
    command("apt-get").args(["update", "-qq"]).prepare()?;
    command("apt-get")
        .env("DEBIAN_FRONTEND", "noninteractive")
        .args(["install", "-y", "-qq"])
        .args(packages)
        .prepare()
}

/// A model on Hugging Face, with the files that we use.
pub struct RealModel {
    id: &'static str,
    megabytes: u32,
}

pub const SMOLLM2: RealModel = RealModel { id: "HuggingFaceTB/SmolLM2-135M-Instruct", megabytes: 269 };
pub const GPT2: RealModel = RealModel { id: "openai-community/gpt2", megabytes: 548 };

impl RealModel {
    pub fn folder(&self) -> Result<PathBuf> {
        const FILES: [&str; 5] = [
            "model.safetensors",
            "config.json",
            "generation_config.json",
            "tokenizer.json",
            "tokenizer_config.json",
        ];
        let (Self { id, megabytes }, folder) = (self, toolchain("models").join(self.id));
        once(&folder, &FILES.join(" "), || {
            announce(format_args!("Downloading {id} ({megabytes} MB) into .toolchain/models"));
            node()?.args(["tests/support/download.js", id]).arg(&folder).args(FILES).prepare()
        })?;
        Ok(folder)
    }
}

/// Rust and Node are all that the tests require, so only CI insists on the rest.
pub fn optional<T>(what: &str, installed: Result<T>) -> Result<Option<T>> {
    match installed {
        Err(error) if std::env::var_os("CI").is_none() => {
            announce(format_args!("Skipping {what}: {error:#}"));
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}

/// Installs into `folder`, unless an installation of this `version` has run to its end there.
fn once(folder: &Path, version: &str, install: impl FnOnce() -> Result<()>) -> Result<()> {
    let stamp = folder.join(".installed");
    if fs::read_to_string(&stamp).is_ok_and(|installed| installed == version) {
        return Ok(());
    }
    install()?;
    Ok(fs::write(stamp, version)?)
}
