//! Subcommands of cargo, compiled from crates.io.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::{Rust, once};
use crate::shell::{Run, announce, toolchain};

/// These tools work for seconds, and to optimize them takes many minutes.
const UNOPTIMIZED: [(&str, &str); 3] = [
    ("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0"),
    ("CARGO_PROFILE_RELEASE_LTO", "off"),
    ("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "16"),
];

pub fn cargo_fuzz(rust: &Rust) -> Result<Command> {
    Ok(rust.tool(install(rust, "fuzz", "^0.13", &toolchain("fuzz"))?))
}

/// The user's own, if there is one. It reads rustdoc's JSON, whose format changes, so a new Rust may need a new version.
pub fn cargo_semver_checks(rust: &Rust) -> Result<Command> {
    let program = match which::which("cargo-semver-checks") {
        Ok(installed) => installed,
        Err(_) => install(rust, "semver-checks", "0.51.0", &user_cache("semver-checks"))?,
    };
    let mut tool = rust.tool(program);
    tool.arg("semver-checks");
    Ok(tool)
}

/// A place that all checkouts share, for what takes minutes to compile and is needed by every one.
fn user_cache(name: &str) -> PathBuf {
    let default = || Some(env::home_dir()?.join(".cache"));
    match env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(default) {
        Some(cache) => cache.join("fewbits").join(name),
        None => toolchain(name),
    }
}

fn install(rust: &Rust, subcommand: &str, version: &str, folder: &Path) -> Result<PathBuf> {
    let package = format!("cargo-{subcommand}");
    once(folder, version, || {
        announce(format_args!("Installing {package} into {}", folder.display()));
        let mut cargo = rust.cargo();
        cargo.envs(UNOPTIMIZED).args(["install", "--quiet", "--locked", &package, "--version", version]);
        // Apart from our own builds, which would have to wait for it.
        cargo.arg("--target-dir").arg(rust.target_dir.join("tools"));
        cargo.arg("--root").arg(folder).prepare()
    })?;
    Ok(folder.join("bin").join(package))
}
