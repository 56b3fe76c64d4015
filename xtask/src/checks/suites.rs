//! The checks that run the code.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::runners::{cargo_test, give_browsers, give_model, give_onnx, give_python, tests_of_folder};
use super::{Context, Part};
use crate::harness::Harness;
use crate::parity::{self, Neon};
use crate::setup::{self, GPT2, GRANITE, MINILM, NATIVE_PACKAGES, Peers, Rust, SAME_FEATURES, SMOLLM2};
use crate::shell::{Run, announce, command, files_in, root};

/// The peers' threads would otherwise spin while they wait, on cores that other steps can use.
const PEERS_WITH_ONE_THREAD: [(&str, &str); 3] =
    [("OMP_NUM_THREADS", "1"), ("OMP_WAIT_POLICY", "passive"), ("LLAMA_ARG_THREADS", "1")];

pub fn rust(Context { rust, options }: &Context) -> Result<()> {
    let test = |packages: &[&str]| cargo_test(rust, packages).run();
    if options.only.is_empty() {
        test(&NATIVE_PACKAGES)?;
    }
    for part in &options.only {
        match part {
            Part::Core => test(&["--package=fewbits", SAME_FEATURES])?,
            Part::Model => test(&["--package=fewbits-model", SAME_FEATURES])?,
            Part::Run => test(&["--package=fewbits-run", SAME_FEATURES])?,
            Part::Cli => test(&["--package=fewbits-cli", SAME_FEATURES])?,
            Part::Tools => test(&["--package=fewbits-harness", "--package=fewbits-fuzz", SAME_FEATURES])?,
            _ => {}
        }
    }
    if options.includes(Part::Files) {
        // Here it lacks the feature `hub`, which the command turns on and tests.
        test(&["--package=fewbits-files", SAME_FEATURES])?;
    }
    if options.includes(Part::Core) {
        examples(rust)?;
    }
    if options.includes(Part::Tools) {
        test(&["--package=xtask"])?;
    }
    Ok(())
}

fn examples(rust: &Rust) -> Result<()> {
    for example in files_in(&root().join("crates/core/examples"), ".rs")? {
        let name = example.file_stem().unwrap_or_default();
        announce(format_args!("The example {}", name.display()));
        // `cargo test` has built them, and `cargo run` would build them again with other features.
        command(rust.target_dir.join("debug/examples").join(name)).run()?;
    }
    Ok(())
}

pub fn parity(Context { rust, options }: &Context) -> Result<()> {
    let neon = if options.full { Neon::Emulated } else { Neon::IfNative };
    parity::run(rust, &Harness::built(rust)?, &root().join("tests/vectors"), neon)
}

pub fn interop(Context { rust, options }: &Context) -> Result<()> {
    let mut tests = tests_of_folder(rust, "tests/interop")?;
    give_python(&mut tests)?;
    tests.run()?;

    let peers = setup::optional("the tests against llama.cpp and transformers", Peers::set_up())?;
    let Some(peers) = peers else { return Ok(()) };
    let mut pytest = peers.python();
    give_model(&mut pytest)?;
    give_onnx(&mut pytest)?;
    pytest.env("FEWBITS", rust.program("fewbits")).envs(PEERS_WITH_ONE_THREAD).args(["-m", "pytest"]);
    if !options.full {
        pytest.args(["-m", "not slow"]);
    }
    pytest.run()
}

pub fn package(Context { rust, .. }: &Context) -> Result<()> {
    tests_of_folder(rust, "tests/package")?.env("CHROMIUM", setup::chromium()?).run()
}

pub fn browser(Context { rust, options }: &Context) -> Result<()> {
    let mut tests = tests_of_folder(rust, "tests/browser")?;
    give_browsers(&mut tests)?;
    give_model(&mut tests)?;
    give_onnx(&mut tests)?;
    if let Some(folder) = setup::optional("the tests on a real embedding model", MINILM.folder())? {
        tests.env("FEWBITS_EMBEDDER", folder);
    }
    if options.full {
        tests.env("FEWBITS_FULL", "1");
    }
    tests.run()
}

/// Prints how far our GGUF files and llama.cpp's are from the 16-bit model, and fails if ours are further.
pub fn divergence(rust: &Rust, peers: &Peers, texts: &[PathBuf]) -> Result<()> {
    let fewbits = rust.build_native("fewbits")?;
    let models = [SMOLLM2.folder()?, GPT2.folder()?];
    announce("KL divergence of each preset, beside llama-quantize");
    let mut script = peers.python();
    script.env("FEWBITS", fewbits).envs(PEERS_WITH_ONE_THREAD).arg("tests/peers/divergence.py");
    script.args(models).arg("--texts").args(texts).run()
}

/// The same for files of a size and for calibrated ones, which must be far closer.
pub fn calibrated_divergence(rust: &Rust, peers: &Peers, texts: &[PathBuf], chart: &Path) -> Result<()> {
    let fewbits = rust.build_native("fewbits")?;
    let models = [SMOLLM2.folder()?, GPT2.folder()?, GRANITE.folder()?];
    announce("KL divergence of calibrated files, beside llama-quantize with an importance matrix");
    let mut script = peers.python();
    script.env("FEWBITS", fewbits).arg("tests/peers/calibration.py");
    script.args(models).arg("--chart").arg(chart).arg("--texts").args(texts).run()
}
