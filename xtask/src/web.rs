//! Builds the npm package and the site.

use std::fs;

use anyhow::Result;

use crate::setup::Rust;
use crate::shell::{Run, announce, npm, root};
use crate::wasm;

/// Into `web/dist`.
pub fn build_package(rust: &Rust) -> Result<()> {
    let modules = root().join("web/src/wasm");
    wasm::build(rust, "fewbits-web", "small", &modules)?;
    wasm::build_decoders(rust, &modules)?;
    announce("Building the npm package");
    npm()?.args(["run", "build", "--silent", "--workspace", "web"]).prepare()
}

/// The package's tarball and the site, in `dist`.
pub fn pack(rust: &Rust) -> Result<()> {
    build_package(rust)?;
    let folder = root().join("dist");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir(&folder)?;
    announce("Packing the package and building the site, into dist");
    npm()?.args(["pack", "--silent", "--workspace", "web", "--pack-destination"]).arg(&folder).prepare()?;
    npm()?.args(["run", "build", "--silent", "--workspace", "www"]).prepare()
}
