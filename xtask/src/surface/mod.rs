//! Guards the public surface against the last release, which `tests/surface/release` holds. That is a copy, so the
//! guards need neither the history nor a registry that has the release.

pub mod crates;
pub mod flags;

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::setup::Rust;
use crate::shell::{Run, command, files_in, node, node_tests, root};
use crate::web;

const PACKAGE_SCRIPT: &str = "tests/surface/package.js";

#[derive(clap::Args)]
pub struct Options {
    /// Make the last commit the release that later ones must not break
    #[arg(long)]
    release: bool,
}

/// What the surface is now, for people to review.
fn records() -> PathBuf {
    root().join("tests/surface")
}

fn release() -> PathBuf {
    records().join("release")
}

/// The package must have been built.
pub fn check_package() -> Result<()> {
    node()?.arg(PACKAGE_SCRIPT).run()?;
    node_tests("tests/surface")?.run()
}

pub fn record(rust: &Rust, options: &Options) -> Result<()> {
    web::build_package(rust)?;
    flags::record(&rust.build_native("fewbits")?)?;
    node()?.args([PACKAGE_SCRIPT, "--record"]).run()?;
    if options.release {
        move_release()?;
    }
    Ok(())
}

fn move_release() -> Result<()> {
    let changes = command("git").args(["status", "--porcelain"]).capture()?;
    ensure!(changes.is_empty(), "a release is a commit: commit every change first, the records too");
    fs::remove_dir_all(release())?;
    fs::create_dir(release())?;
    fs::write(release().join("commit.txt"), command("git").args(["rev-parse", "HEAD"]).capture()?)?;
    crates::archive_last_commit()?;
    for record in [files_in(&records(), ".api.md")?, files_in(&records(), flags::RECORD)?].concat() {
        fs::copy(&record, release().join(record.file_name().unwrap_or_default()))?;
    }
    Ok(())
}
