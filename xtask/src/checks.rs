//! Everything that must pass.

use std::path::PathBuf;

use anyhow::Result;

use crate::setup::{self, GPT2, Peers, Rust, SMOLLM2};
use crate::shell::{Run, announce, command, files_in, node, npm, root, together};
use crate::wasm::Module;
use crate::{installs, parity, surface, web};

const DENY_WARNINGS: [&str; 3] = ["--", "--deny", "warnings"];

pub fn run(rust: &Rust, full: bool) -> Result<()> {
    let install = || {
        let chromium = setup::chromium()?;
        let firefox = setup::optional("the tests in Firefox", setup::firefox())?;
        let python = setup::python("python", &["ruff", "mypy", "safetensors", "numpy"]);
        let python = setup::optional("the checks that need Python", python)?;
        let peers = setup::optional("the tests against llama.cpp and transformers", Peers::set_up())?;
        Ok((
            chromium,
            firefox,
            python,
            peers,
            setup::optional("the tests on a real model", SMOLLM2.folder())?,
        ))
    };
    let debug_builds = || [lint_rust, prove_no_std, test_rust].iter().try_for_each(|check| check(rust));
    let optimized_builds = || {
        let (tools, ()) = together(install, || web::pack(rust))?;
        announce("Prettier, ESLint and tsc");
        npm()?.args(["run", "--silent", "check"]).run()?;
        parity::run(rust, &root().join("tests/vectors"), full)?;
        Ok(tools)
    };
    let ((), (chromium, firefox, python, peers, model)) = together(debug_builds, optimized_builds)?;
    let model = model.iter().map(|folder| ("FEWBITS_MODEL", folder));

    let fewbits = rust.build_native("fewbits")?;
    surface::check(&fewbits, false)?;
    if let Some(actionlint) = setup::optional("the check of the workflows", setup::actionlint())? {
        announce("actionlint");
        command(actionlint).args(files_in(&root().join(".github/workflows"), ".yml")?).run()?;
    }
    if let Some(python) = &python {
        announce("Ruff and mypy");
        for tool in [&["ruff", "format", "--check", "tests"][..], &["ruff", "check", "tests"], &["mypy"]] {
            command(python).arg("-m").args(tool).run()?;
        }
    }

    if let Some(peers) = &peers {
        announce("Tests against llama.cpp and transformers");
        peers.python().env("FEWBITS", &fewbits).envs(model.clone()).args(["-m", "pytest"]).run()?;
    }
    announce("Tests of the package and the app");
    let mut tests = node()?;
    tests.env("CHROMIUM", chromium).env("FEWBITS", fewbits).envs(model.clone());
    tests.envs(python.map(|python| ("PYTHON", python))).envs(firefox.map(|firefox| ("FIREFOX", firefox)));
    tests.args(["--test", "--test-reporter=spec", "--test-concurrency=1"]);
    for folder in
        ["tests/package", "tests/browser", "tests/interop"].into_iter().chain(full.then_some("tests/full"))
    {
        tests.args(files_in(&root().join(folder), ".test.js")?);
    }
    tests.run()?;
    if full {
        announce("Peak memory on the real model and on 3 GB");
        let arguments = ["test", "--locked", "--workspace", "--test", "memory", "--", "--nocapture"];
        rust.cargo().envs(model.clone()).env("FEWBITS_GENERATED_MB", "3000").args(arguments).run()?;
        peers.iter().try_for_each(|peers| divergence(rust, peers, &[]))?;
        model.clone().try_for_each(|(_, folder)| installs::run(rust, folder))?;
    }
    Ok(())
}

/// Prints how far our GGUF files and llama.cpp's are from the 16-bit model, and fails if ours are further.
pub fn divergence(rust: &Rust, peers: &Peers, texts: &[PathBuf]) -> Result<()> {
    let (fewbits, models) = (rust.build_native("fewbits")?, [SMOLLM2.folder()?, GPT2.folder()?]);
    announce("KL divergence of each preset, beside llama-quantize");
    peers
        .python()
        .env("FEWBITS", fewbits)
        .arg("tests/peers/divergence.py")
        .args(models)
        .arg("--texts")
        .args(texts)
        .run()
}

fn lint_rust(rust: &Rust) -> Result<()> {
    announce("rustfmt, clippy and rustdoc");
    rust.cargo().args(["fmt", "--all", "--check"]).run()?;
    rust.cargo()
        .args(["clippy", "--locked", "--workspace", "--all-targets", "--features=fewbits-fuzz/target"])
        .args(DENY_WARNINGS)
        .run()?;
    for features in ["", "alloc"] {
        let arguments =
            ["clippy", "--locked", "--package", "fewbits", "--no-default-features", "--features", features];
        rust.cargo().args(arguments).args(DENY_WARNINGS).run()?;
    }
    for module in Module::BOTH {
        // The harness depends on every crate that goes into the package.
        module.cargo(rust, "clippy", "fewbits-harness", "dev").args(DENY_WARNINGS).run()?;
    }
    rust.cargo().env("RUSTDOCFLAGS", "--deny warnings").args(["doc", "--locked", "--no-deps"]).run()
}

fn test_rust(rust: &Rust) -> Result<()> {
    announce("Rust tests");
    rust.cargo().args(["test", "--locked", "--workspace"]).run()?;
    for example in files_in(&root().join("crates/core/examples"), ".rs")? {
        let name = example.file_stem().unwrap_or_default();
        announce(format_args!("The example {}", name.display()));
        // `cargo test` has built them, and `cargo run` would build them again with other features.
        command(rust.target_dir.join("debug/examples").join(name)).run()?;
    }
    Ok(())
}

/// A program without `std` fails to build if any dependency wants `std` or an allocator.
fn prove_no_std(rust: &Rust) -> Result<()> {
    announce("Linking the core for a Cortex-M4, without std or an allocator");
    let cargo = |arguments: &[&str]| {
        let mut cargo = rust.cargo();
        cargo.current_dir(root().join("tests/no-std")).args(arguments);
        cargo
    };
    cargo(&["fmt", "--check"]).run()?;
    // On the host, this covers the x86 backends and their detection.
    cargo(&["clippy", "--locked"]).args(DENY_WARNINGS).run()?;
    cargo(&["build", "--locked", "--target", "thumbv7em-none-eabihf", "-Zbuild-std=core"])
        .env("RUSTC_BOOTSTRAP", "1")
        .run()
}
