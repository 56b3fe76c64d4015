//! Builds the npm package and the site.

use std::fs::{self, File};
use std::io::Read;

use anyhow::{Result, ensure};
use flate2::Compression;
use flate2::read::GzEncoder;

use crate::setup::Rust;
use crate::shell::{Run, announce, node, npm, root};
use crate::wasm::{self, Edition, Module};

/// What a page may have to fetch for the engine: one of its two modules, gzipped. That of `fewbits/decode` depends on a
/// bundler, so `tests/package/tarball.test.js` checks it.
pub const MODULE_LIMIT_KILOBYTES: f64 = 600.0;

/// Into `web/dist`.
pub fn build_package(rust: &Rust) -> Result<()> {
    build_modules(rust)?;
    compile_package()
}

/// The package's tarball and the site, in `dist`.
pub fn pack(rust: &Rust) -> Result<()> {
    build_package(rust)?;
    write_dist()
}

/// Into `web/src/wasm`.
pub fn build_modules(rust: &Rust) -> Result<()> {
    let folder = root().join("web/src/wasm");
    // The usual module uses nothing of that crate.
    let usual = ["--features=small", "--config=profile.web.package.fewbits-run.opt-level=0"];
    let editions = [
        Edition { prefix: "", for_cargo: &usual, has_all_memory: false },
        Edition { prefix: "full-", for_cargo: &["--features=small,full"], has_all_memory: true },
    ];
    wasm::build(rust, "fewbits-web", &editions, &folder)?;
    wasm::build_small_modules(rust, &folder)
}

/// The modules must have been built.
pub fn compile_package() -> Result<()> {
    announce("Building the npm package");
    npm()?.args(["run", "build", "--silent", "--workspace", "web"]).prepare()
}

/// The package must have been built.
pub fn write_dist() -> Result<()> {
    let folder = root().join("dist");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir(&folder)?;
    announce("Packing the package and building the site, into dist");
    node()?.arg("web/pack.js").arg(&folder).prepare()?;
    npm()?.args(["run", "build", "--silent", "--workspace", "www"]).prepare()
}

/// Of a module in the built package.
pub fn gzipped_kilobytes(module: Module) -> Result<f64> {
    let file = File::open(root().join("web/dist/wasm").join(module.name()).join("fewbits_bg.wasm"))?;
    let mut gzipped = Vec::new();
    GzEncoder::new(file, Compression::best()).read_to_end(&mut gzipped)?;
    Ok(gzipped.len() as f64 / 1e3)
}

pub fn check_module_sizes() -> Result<()> {
    for module in Module::BOTH {
        let name = module.name();
        let kilobytes = gzipped_kilobytes(module)?;
        println!("The module `{name}` has {kilobytes:.1} kB gzipped, of at most {MODULE_LIMIT_KILOBYTES}.");
        ensure!(
            kilobytes <= MODULE_LIMIT_KILOBYTES,
            "the module `{name}` is too large: move what is rarely used into one that loads on demand"
        );
    }
    Ok(())
}
