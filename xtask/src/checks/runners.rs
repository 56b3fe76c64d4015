//! The commands that run tests, and the variables that tell those where a browser, a model or Python is.

use std::process::Command;

use anyhow::Result;

use crate::setup::{self, Rust, SMOLLM2};
use crate::shell::node_tests;

pub fn cargo_test(rust: &Rust, packages: &[&str]) -> Command {
    let mut cargo = rust.cargo();
    cargo.args(["test", "--locked"]).args(packages);
    cargo
}

/// The JavaScript tests of a folder, which all compare with the command.
pub fn tests_of_folder(rust: &Rust, folder: &str) -> Result<Command> {
    let mut tests = node_tests(folder)?;
    tests.env("FEWBITS", rust.program("fewbits"));
    Ok(tests)
}

pub fn give_browsers(tests: &mut Command) -> Result<()> {
    tests.env("CHROMIUM", setup::chromium()?);
    if let Some(firefox) = setup::optional("the tests in Firefox", setup::firefox())? {
        tests.env("FIREFOX", firefox);
    }
    Ok(())
}

pub fn give_model(tests: &mut Command) -> Result<()> {
    if let Some(folder) = setup::optional("the tests on a real model", SMOLLM2.folder())? {
        tests.env("FEWBITS_MODEL", folder);
    }
    Ok(())
}

pub fn give_onnx(tests: &mut Command) -> Result<()> {
    if let Some(folder) = setup::optional("the tests on real models in ONNX", setup::models_in_onnx())? {
        tests.env("FEWBITS_MODELS", folder);
    }
    Ok(())
}

pub fn give_python(tests: &mut Command) -> Result<()> {
    if let Some(python) = setup::optional("the tests that need Python", setup::python_tools())? {
        tests.env("PYTHON", python);
    }
    Ok(())
}
