//! The checks that only `--full` runs. Those in Rust name all native packages, so that the Rust tests' build serves.

use anyhow::Result;

use super::Context;
use super::runners::{cargo_test, give_browsers, give_model, give_python, tests_of_folder};
use super::suites::divergence;
use crate::installs;
use crate::setup::{self, NATIVE_PACKAGES, Peers, SMOLLM2};
use crate::shell::Run;

pub fn large_jobs(Context { rust, .. }: &Context) -> Result<()> {
    let mut tests = tests_of_folder(rust, "tests/full")?;
    give_browsers(&mut tests)?;
    give_model(&mut tests)?;
    give_python(&mut tests)?;
    if let Some(driver) = setup::optional("the tests in WebKit", setup::webkit_driver())? {
        tests.env("WEBKIT_DRIVER", driver);
    }
    tests.run()
}

/// The command's long waits for the hub, and its largest inputs.
pub fn waits_and_limits(Context { rust, .. }: &Context) -> Result<()> {
    cargo_test(rust, &NATIVE_PACKAGES).args(["--test", "hub", "--test", "limits", "--", "--ignored"]).run()
}

/// On the real model and on 3 GB.
pub fn peak_memory(Context { rust, .. }: &Context) -> Result<()> {
    let mut test = cargo_test(rust, &NATIVE_PACKAGES);
    give_model(&mut test)?;
    test.env("FEWBITS_GENERATED_MB", "3000").args(["--test", "memory", "--", "--nocapture"]).run()
}

/// Real models and vocabularies, Ollama and transformers 4.
pub fn real_models(Context { rust, .. }: &Context) -> Result<()> {
    let peers = setup::optional("the slow tests against the peers", Peers::set_up())?;
    let Some(peers) = peers else { return Ok(()) };
    let mut pytest = peers.python_for_full_tests()?;
    give_model(&mut pytest)?;
    pytest.env("FEWBITS_MODELS", setup::models_of_other_families()?);
    pytest.env("FEWBITS", rust.program("fewbits")).args(["-m", "pytest", "tests/interop/full"]).run()
}

pub fn loss(Context { rust, .. }: &Context) -> Result<()> {
    let peers = setup::optional("the divergence of the presets", Peers::set_up())?;
    peers.map_or(Ok(()), |peers| divergence(rust, &peers, &[]))
}

pub fn installs(Context { rust, .. }: &Context) -> Result<()> {
    let model = setup::optional("the installs", SMOLLM2.folder())?;
    model.map_or(Ok(()), |model| installs::run(rust, &model))
}
