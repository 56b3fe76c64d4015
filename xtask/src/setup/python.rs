//! Python environments, for the peers and for the tools that check their scripts.

use std::path::PathBuf;

use anyhow::Result;

use super::once;
use crate::shell::{Run, announce, command, toolchain};

/// An interpreter with the linters, and with the library that reads our safetensors files.
pub fn python_tools() -> Result<PathBuf> {
    python("python", &["ruff", "mypy", "safetensors", "numpy"])
}

/// An interpreter with the builder of wheels, and with uv.
pub fn maturin() -> Result<PathBuf> {
    python("maturin", &["maturin"])
}

/// The interpreter of an environment with these packages.
pub fn python(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let folder = toolchain(name);
    let python = folder.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    once(&folder, &packages.join(" "), || {
        announce(format_args!("Installing {} into .toolchain/{name}", packages.join(", ")));
        command("python3").args(["-m", "venv", "--clear"]).arg(&folder).prepare()?;
        // uv installs PyTorch in seconds, where pip takes minutes.
        command(&python).args(["-m", "pip", "install", "--quiet", "uv"]).prepare()?;
        command(&python).args(["-m", "uv", "pip", "install", "--quiet"]).args(packages).prepare()
    })?;
    Ok(python)
}
