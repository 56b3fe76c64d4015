//! The published libraries, under cargo-semver-checks.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::release;
use crate::setup::{self, Rust};
use crate::shell::{Run, announce, command};

const ARCHIVE: &str = "crates.tar.gz";

/// The sources of the crates, and as much of the other packages as cargo needs to read the workspace.
const ARCHIVED: [&str; 4] = ["crates/*/src/*", "*Cargo.toml", "*/lib.rs", "*/main.rs"];

pub fn check(rust: &Rust) -> Result<()> {
    let mut semver_checks = setup::cargo_semver_checks(rust)?;
    let commit = fs::read_to_string(release().join("commit.txt"))?;
    announce(format_args!("The crates, against the release {}", commit.trim()));
    let baseline = tempfile::tempdir()?;
    command("tar").arg("-xz").current_dir(&baseline).stdin(File::open(release().join(ARCHIVE))?).run()?;

    let libraries = published_libraries(rust, baseline.path())?;
    ensure!(!libraries.is_empty(), "the release has no library to compare with");
    for library in libraries {
        semver_checks.args(["--package", &library]);
    }
    // Each crate of each side then gets a target folder of its own, where it waits for no other build and overwrites
    // no other's JSON. They share what is compiled on the way.
    semver_checks.env_remove("CARGO_TARGET_DIR");
    semver_checks.env("CARGO_BUILD_BUILD_DIR", rust.target_dir.join("semver-checks/build"));
    // Whatever the version numbers say, an addition passes and a break fails.
    semver_checks.args(["--release-type=minor", "--all-features", "--baseline-root"]).arg(baseline.path());
    semver_checks
        .env("RUST_BACKTRACE", "0")
        .run()
        .context("the crates may break programs written for the release")
}

pub(super) fn archive_last_commit() -> Result<()> {
    let mut git = command("git");
    git.args(["archive", "--output"]).arg(release().join(ARCHIVE)).arg("HEAD").args(ARCHIVED).run()
}

/// The part of `cargo metadata` that is read here.
#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    /// The registries that it may go to, where not all are allowed.
    publish: Option<Vec<String>>,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    kind: Vec<String>,
}

fn published_libraries(rust: &Rust, workspace: &Path) -> Result<Vec<String>> {
    let mut cargo = rust.cargo();
    cargo.args(["metadata", "--no-deps", "--format-version=1", "--manifest-path"]);
    let metadata: Metadata = serde_json::from_slice(&cargo.arg(workspace.join("Cargo.toml")).capture()?)?;
    let is_published_library = |package: &Package| {
        package.publish.is_none() && package.targets.iter().any(|target| target.kind == ["lib"])
    };
    Ok(metadata.packages.into_iter().filter(is_published_library).map(|package| package.name).collect())
}
