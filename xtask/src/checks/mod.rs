//! Everything that must pass. Each step runs as a process of its own, so that its output and its time are its own.

mod full;
mod lints;
mod runners;
mod scheduler;
mod steps;
mod suites;

use std::env;

use anyhow::{Context as _, Result};

use crate::setup::Rust;
use crate::shell::command;
use steps::{STEPS, Step};
pub use suites::{calibrated_divergence, divergence};

#[derive(clap::Args)]
pub struct Options {
    /// Run only this part, and set up only what it needs; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<Part>,
    /// Also run parity on NEON, every scheme on real models, jobs of several gigabytes and the installs
    #[arg(long, conflicts_with = "only")]
    full: bool,
    /// Run this one step, whose needs are met
    #[arg(long, hide = true)]
    step: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// The tests and examples of crates/core
    Core,
    /// The tests of crates/model
    Model,
    /// The tests of crates/run
    Run,
    /// The tests of crates/files
    Files,
    /// The tests of crates/cli
    Cli,
    /// The tests of the xtask, the harness and the fuzz targets, and the examples in docs/rust.md
    Tools,
    /// Formatters, linters, type checks, rustdoc and the bare-metal link
    Lint,
    /// The public API of the crates, the package and the command, against the release
    Api,
    /// The same bytes on every backend and target
    Parity,
    /// The tests against llama.cpp and transformers
    Interop,
    /// The npm package in Node and in bundlers, and the size of its modules
    Web,
    /// The package and the app in browsers
    App,
    /// What `--full` adds.
    #[value(skip)]
    Full,
}

impl Options {
    fn includes(&self, part: Part) -> bool {
        if part == Part::Full {
            return self.full;
        }
        self.only.is_empty() || self.only.contains(&part)
    }

    /// The steps of the chosen parts, and all that they need.
    fn steps(&self) -> Vec<&'static Step> {
        let mut chosen: Vec<&Step> = Vec::new();
        // Backwards, because a step is listed after those that it needs.
        for step in STEPS.iter().rev() {
            let is_needed = chosen.iter().any(|later| later.needs.contains(&step.name));
            if is_needed || step.parts.iter().any(|&part| self.includes(part)) {
                chosen.push(step);
            }
        }
        chosen.reverse();
        chosen
    }
}

/// What a step works with.
struct Context<'a> {
    rust: Rust,
    options: &'a Options,
}

pub fn run(options: &Options) -> Result<()> {
    if let Some(name) = &options.step {
        let step = STEPS.iter().find(|step| step.name == name).context("there is no such step")?;
        let rust = Rust::installed()?;
        let rust = if options.full { rust } else { rust.quick() };
        return (step.work)(&Context { rust, options });
    }

    let steps = options.steps();
    // Before any step, because this may change which Rust they all use.
    if steps.iter().any(|step| step.needs_complete_rust()) {
        Rust::set_up()?;
    }
    let xtask = env::current_exe()?;
    scheduler::run(&steps, |step| {
        let mut process = command(&xtask);
        process.args(env::args_os().skip(1)).args(["--step", step.name]);
        process
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(only: &[Part], full: bool) -> Vec<&'static str> {
        let options = Options { only: only.to_vec(), full, step: None };
        options.steps().iter().map(|step| step.name).collect()
    }

    #[test]
    fn a_step_is_listed_once_and_after_those_that_it_needs() {
        let mut earlier = Vec::new();
        for step in STEPS {
            assert!(!earlier.contains(&step.name), "{}", step.name);
            assert!(step.needs.iter().all(|name| earlier.contains(name)), "{}", step.name);
            earlier.push(step.name);
        }
    }

    #[test]
    fn a_full_run_leaves_no_step_out() {
        assert_eq!(chosen(&[], true).len(), STEPS.len());
    }

    #[test]
    fn a_part_brings_what_it_needs_and_no_more() {
        assert_eq!(chosen(&[Part::Model], false), ["Rust tests"]);
        assert_eq!(
            chosen(&[Part::Interop], false),
            ["Python tools", "peers", "SmolLM2", "ONNX models", "native programs", "interop tests"]
        );
    }
}
