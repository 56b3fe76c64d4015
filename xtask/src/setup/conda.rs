//! Programs from conda-forge.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::once;
use crate::shell::{Run, announce, command, toolchain};

/// The prefix of an environment with these packages, which are `what` to the user.
pub fn conda(name: &str, what: &str, packages: &[&str]) -> Result<PathBuf> {
    let prefix = toolchain(name);
    once(&prefix, &packages.join(" "), || {
        let installer = ["micromamba", "mamba", "conda"].into_iter().find_map(|name| which::which(name).ok());
        let installer = installer
            .with_context(|| format!("install micromamba, so that {what} can come from conda-forge"))?;
        announce(format_args!("Installing {what} from conda-forge into .toolchain/{name}"));
        let _ = fs::remove_dir_all(&prefix);
        let options =
            ["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"];
        command(installer).args(options).arg(&prefix).args(packages).prepare()
    })?;
    Ok(prefix)
}
