//! The command for those who have no Rust: a wheel, and an npm package with the same program.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::setup::{self, Rust};
use crate::shell::{Run, announce, command, files_in, node};

/// Writes both for this platform into `folder`, which has no wheel yet.
pub fn pack(rust: &Rust, folder: &Path) -> Result<()> {
    let python = setup::maturin()?;
    announce("Building the command's wheel and its npm package");
    let mut maturin = rust.tool(&python);
    maturin.args(["-m", "maturin", "build", "--release", "--manifest-path=crates/cli/Cargo.toml", "--out"]);
    maturin.arg(folder).prepare()?;

    let unpacked = tempfile::tempdir()?;
    command(&python)
        .args(["-m", "zipfile", "--extract"])
        .arg(only(folder, ".whl")?)
        .arg(unpacked.path())
        .prepare()?;
    let program = only(&only(unpacked.path(), ".data")?.join("scripts"), "")?;
    node()?.arg("web/pack.js").arg(folder).arg(program).prepare()
}

/// The one entry of a folder whose name ends so.
pub fn only(folder: &Path, suffix: &str) -> Result<PathBuf> {
    let found = <[PathBuf; 1]>::try_from(files_in(folder, suffix)?).ok();
    found.map(|[path]| path).with_context(|| format!("{} should have one *{suffix}", folder.display()))
}
