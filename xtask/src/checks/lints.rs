//! The checks that read code and run none of it.

use std::process::Command;

use anyhow::Result;

use super::Context;
use crate::setup::{self, NATIVE_PACKAGES, SAME_FEATURES};
use crate::shell::{Run, command, files_in, npm, root};
use crate::wasm::Module;

const DENY_WARNINGS: [&str; 3] = ["--", "--deny", "warnings"];

/// A Cortex-M4.
const BARE_METAL: &str = "thumbv7em-none-eabihf";

pub fn native(Context { rust, .. }: &Context) -> Result<()> {
    let clippy = |arguments: &[&str]| {
        rust.cargo().args(["clippy", "--locked"]).args(arguments).args(DENY_WARNINGS).run()
    };
    rust.cargo().args(["fmt", "--all", "--check"]).run()?;
    // The command turns on the feature `hub` of fewbits-files.
    clippy(&[&NATIVE_PACKAGES[..], &["--all-targets", "--features=fewbits-fuzz/target"]].concat())?;
    clippy(&["--package=fewbits-files", SAME_FEATURES, "--all-targets"])?;
    clippy(&["--package=fewbits", "--no-default-features"])?;
    clippy(&["--package=fewbits", "--no-default-features", "--features=alloc"])?;
    clippy(&["--package=xtask", "--all-targets"])?;
    rust.cargo().env("RUSTDOCFLAGS", "--deny warnings").args(["doc", "--locked", "--no-deps"]).run()
}

pub fn wasm(Context { rust, .. }: &Context) -> Result<()> {
    Module::Single
        .cargo(rust, "clippy", "fewbits-decoders")
        .arg("--package=fewbits-vectors")
        .args(DENY_WARNINGS)
        .run()?;
    // The harness depends on every crate that goes into the engine, and with threads they only have more code.
    let mut threads = Module::Threads.cargo(rust, "clippy", "fewbits-harness");
    threads.args(["--package=fewbits-web", "--features=fewbits-web/full"]).args(DENY_WARNINGS).run()
}

/// A program without `std` fails to build if any dependency wants `std` or an allocator.
pub fn no_std(Context { rust, .. }: &Context) -> Result<()> {
    let cargo = |arguments: &[&str]| -> Command {
        let mut cargo = rust.cargo();
        cargo.current_dir(root().join("tests/no-std")).args(arguments);
        cargo
    };
    cargo(&["fmt", "--check"]).run()?;
    // On the host, this covers the x86 backends and their detection.
    cargo(&["clippy", "--locked"]).args(DENY_WARNINGS).run()?;

    let mut build = cargo(&["build", "--locked", "--target", BARE_METAL]);
    if rust.add_target(BARE_METAL).is_err() {
        // In a folder of its own, because a change of this variable has cargo compile every macro again.
        build.env("RUSTC_BOOTSTRAP", "1").arg("--target-dir").arg(rust.target_dir.join("bare-metal"));
        build.arg("-Zbuild-std=core");
    }
    build.run()
}

pub fn javascript(_: &Context) -> Result<()> {
    npm()?.args(["run", "--silent", "check"]).run()
}

pub fn python(_: &Context) -> Result<()> {
    let Some(python) = setup::optional("Ruff and mypy", setup::python_tools())? else { return Ok(()) };
    command(&python).args(["-m", "ruff", "format", "--check", "tests"]).run()?;
    command(&python).args(["-m", "ruff", "check", "tests"]).run()?;
    command(&python).args(["-m", "mypy"]).run()
}

pub fn workflows(_: &Context) -> Result<()> {
    let Some(actionlint) = setup::optional("actionlint", setup::actionlint())? else { return Ok(()) };
    command(actionlint).args(files_in(&root().join(".github/workflows"), ".yml")?).run()
}
