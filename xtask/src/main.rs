//! The project's tasks. Each sets up what it needs, and keeps most of that in `.toolchain`.

mod bench;
mod checks;
mod fuzz;
mod harness;
mod installs;
mod native;
mod parity;
mod setup;
mod shell;
mod surface;
mod table;
mod wasm;
mod web;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use harness::Harness;
use parity::Neon;
use setup::{Peers, Rust};
use shell::{Run, npm, root};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build the web app and serve it
    Serve {
        #[arg(long, default_value_t = 8080)]
        port: u16,
    },
    /// Run formatters, linters, type checks, all tests, parity and the browser tests
    Test(checks::Options),
    /// Check that every backend and target gives upstream's bytes, and each other's
    Parity {
        /// The folder of vector files [default: tests/vectors]
        #[arg(long, value_name = "DIR")]
        vectors: Option<PathBuf>,
    },
    /// Compare the KL divergence of our GGUF presets with llama-quantize's, on two real models
    Divergence {
        /// The text to measure on, and the one for the importance matrix [default: parts of Python's manual]
        #[arg(long, num_args = 2, value_names = ["EVALUATION", "CALIBRATION"])]
        texts: Vec<PathBuf>,
        /// Measure files of a size and calibrated ones instead, on three models, and draw them into this SVG file
        #[arg(long, value_name = "CHART")]
        calibrated: Option<PathBuf>,
    },
    /// Time the kernels and whole jobs, beside their peers and the memory limits
    Bench(bench::Options),
    /// Make the static site, the npm package, and for this platform the command's npm package and its wheel, in dist
    Pack {
        /// Leave out the command, which needs Python and takes longest
        #[arg(long)]
        web: bool,
    },
    /// Fuzz each parser and packed layout
    Fuzz(fuzz::Options),
    /// Install the command with cargo, npm, pip and uv, and run the main job
    Installs,
    /// Record the package's types and the command's flags, after an addition to them
    Surface(surface::Options),
}

fn main() -> ExitCode {
    let Err(error) = run(Task::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(task: Task) -> Result<()> {
    match task {
        Task::Serve { port } => {
            web::pack(&set_up()?)?;
            npm()?.args(["run", "preview", "--workspace", "www", "--", "--port", &port.to_string()]).run()
        }
        Task::Test(options) => checks::run(&options),
        Task::Parity { vectors } => {
            let rust = set_up()?;
            let vectors = vectors.unwrap_or_else(|| root().join("tests/vectors"));
            web::build_package(&rust)?;
            parity::run(&rust, &Harness::build(&rust)?, &vectors, Neon::Emulated)
        }
        Task::Divergence { texts, calibrated } => {
            let texts = texts.iter().map(std::path::absolute).collect::<Result<Vec<_>, _>>()?;
            let (rust, peers) = (set_up()?, Peers::set_up()?);
            match calibrated {
                Some(chart) => {
                    checks::calibrated_divergence(&rust, &peers, &texts, &std::path::absolute(chart)?)
                }
                None => checks::divergence(&rust, &peers, &texts),
            }
        }
        Task::Pack { web: is_only_web } => {
            let rust = set_up()?;
            web::pack(&rust)?;
            if is_only_web { Ok(()) } else { native::pack(&rust, &root().join("dist")) }
        }
        Task::Fuzz(options) => fuzz::run(&set_up()?, &options),
        Task::Installs => installs::run(&set_up()?, &setup::SMOLLM2.folder()?),
        Task::Surface(options) => surface::record(&set_up()?.quick(), &options),
        Task::Bench(options) => bench::run(&set_up()?, &options),
    }
}

/// A complete Rust, and the npm packages.
fn set_up() -> Result<Rust> {
    let rust = Rust::set_up()?;
    setup::node_packages()?;
    Ok(rust)
}
