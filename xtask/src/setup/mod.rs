//! Finds what the tasks need, and installs what is missing.

mod aarch64;
mod browsers;
mod cargo_tools;
mod conda;
mod models;
mod peers;
mod python;
mod rust;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

pub use aarch64::Aarch64;
pub use browsers::{chromium, firefox, webkit_driver};
pub use cargo_tools::{cargo_fuzz, cargo_semver_checks};
pub use models::{
    GPT2, GRANITE, MINILM, MINILM_IN_ONNX, SMOLLM2, export_decoder, models_in_onnx, models_of_other_families,
};
pub use peers::Peers;
pub use python::{maturin, python_tools};
pub use rust::{NATIVE_PACKAGES, Rust, SAME_FEATURES};

use crate::shell::{Run, announce, command, npm, root};

pub fn node_packages() -> Result<()> {
    let lock = fs::read_to_string(root().join("package-lock.json"))?;
    once(&root().join("node_modules"), &lock, || {
        announce("Installing the npm packages into node_modules");
        npm()?.args(["ci", "--loglevel=error"]).prepare()
    })
}

pub fn actionlint() -> Result<PathBuf> {
    Ok(conda::conda("actionlint", "actionlint", &["actionlint"])?.join("bin/actionlint"))
}

fn debian_packages(packages: &[&str]) -> Result<()> {
    let names = packages.join(" ");
    let is_root = command("id").arg("-u").capture().is_ok_and(|id| id == b"0\n");
    ensure!(
        is_root && which::which("apt-get").is_ok(),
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
