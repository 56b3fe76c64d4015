//! Builds the npm package and the site.

use anyhow::Result;

use crate::setup::Rust;
use crate::shell::{Run, announce, npm, root};
use crate::wasm;

/// Into `web/dist`.
pub fn build_package(rust: &Rust) -> Result<()> {
    wasm::build(rust, "fewbits-web", &root().join("web/src/wasm"))?;
    announce("Building the npm package");
    npm()?.args(["run", "build", "--silent", "--workspace", "web"]).prepare()
}

/// Into `www/dist`.
pub fn build_site(rust: &Rust) -> Result<()> {
    build_package(rust)?;
    announce("Building the site");
    npm()?.args(["run", "build", "--silent", "--workspace", "www"]).prepare()
}
