//! Finds what the tasks need, and installs what is missing.

mod chromium;
mod python;
mod rust;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use chromium::chromium;
pub use python::python;
pub use rust::Rust;

use crate::shell::{Run, announce, node, npm, root, toolchain};

pub fn node_packages() -> Result<()> {
    let lock = fs::read_to_string(root().join("package-lock.json"))?;
    once(&root().join("node_modules"), &lock, || {
        announce("Installing the npm packages into node_modules");
        npm()?.args(["ci", "--loglevel=error"]).prepare()
    })
}

/// The weights of the model that the full tests and the benchmark use.
pub fn real_model() -> Result<PathBuf> {
    const ID: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
    let folder = toolchain("models").join(ID);
    let weights = folder.join("model.safetensors");
    once(&folder, ID, || {
        announce(format_args!("Downloading {ID} (269 MB) into .toolchain/models"));
        node()?.args(["tests/support/download.js", ID]).arg(&weights).prepare()
    })?;
    Ok(weights)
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
