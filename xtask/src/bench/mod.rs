//! Times our kernels, their peers, the memory and whole jobs in one run, on real weights.

mod calibration;
mod chart;
mod jobs;
mod onnx;
mod rates;
mod real;
mod targets;
mod timer;

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use crate::harness::Harness;
use crate::setup::{self, Peers, Rust, SMOLLM2};
use crate::shell::{Run, announce, command};
use crate::{table, web};
use jobs::Jobs;
use rates::Rates;

#[derive(clap::Args)]
pub struct Options {
    /// Time only the kernels whose name contains one of these, and no whole job
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// Also time the generated models with this other build of the command, such as the last release's
    #[arg(long, value_name = "PROGRAM", conflicts_with = "only")]
    against: Option<PathBuf>,
    /// Time only the whole jobs, and no kernel
    #[arg(long, conflicts_with_all = ["only", "chart"])]
    jobs: bool,
    /// In place of all else, time calibrated jobs, which takes a quarter of an hour
    #[arg(long, exclusive = true)]
    calibration: bool,
    /// In place of all else, time ONNX and the search of vectors, and measure what they lose
    #[arg(long, exclusive = true)]
    onnx: bool,
    /// Print every timing as JSON, in place of the tables
    #[arg(long)]
    json: bool,
    /// Also draw the encoders beside their peers, as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

#[derive(Serialize)]
struct Results {
    kernels: Rates,
    jobs: Jobs,
}

pub fn run(rust: &Rust, options: &Options) -> Result<()> {
    // Whole jobs need only the native harness.
    if !options.jobs && !options.calibration && !options.onnx {
        Harness::build_modules(rust)?;
    }
    rust.build_programs()?;
    let harness = Harness::built(rust)?;
    let model = SMOLLM2.folder()?;
    if options.calibration {
        return calibration::run(rust, &harness, &Peers::set_up()?, &model);
    }
    if options.onnx {
        return onnx::run(rust, &harness, &Peers::set_up()?);
    }
    let matrix = rust.target_dir.join("matrix.f32");
    fs::write(
        &matrix,
        command(&harness.native).arg("matrix").arg(model.join("model.safetensors")).capture()?,
    )?;
    let peers = setup::optional("the peers", Peers::set_up())?;
    // First, because it builds, and nothing is timed until that is over.
    let jobs = if options.only.is_empty() {
        let other = options.against.as_deref().map(std::path::absolute).transpose()?;
        Jobs::measure(rust, &harness, peers.as_ref(), &model, other.as_deref())?
    } else {
        web::build_package(rust)?;
        Jobs::default()
    };

    let arguments = [options.only.join("|").into(), matrix.into_os_string()];
    let mut rows = if options.jobs { Vec::new() } else { harness.run("bench", &arguments)? };
    if let Some(peers) = peers.as_ref().filter(|_| !options.jobs) {
        announce("Timing the peers");
        // NumPy alone would ask for huge pages.
        let timings = peers
            .python()
            .env("NUMPY_MADVISE_HUGEPAGE", "0")
            .env("OPENBLAS_NUM_THREADS", "1")
            .arg("tests/peers/timings.py")
            .args(&arguments)
            .capture()?;
        rows.extend(serde_json::from_slice::<Vec<_>>(&timings)?);
    }
    let results = Results { kernels: Rates(rows), jobs };

    if let Some(path) = &options.chart {
        fs::write(path, chart::draw(&results.kernels))?;
    }
    if options.json {
        println!("{}", serde_json::to_string_pretty(&results)?);
    } else {
        let tables = [
            results.kernels.table(),
            results.kernels.limits_table(),
            results.jobs.table(),
            targets::table(&results),
        ];
        // The first row is the titles.
        for rows in tables.iter().filter(|rows| rows.len() > 1) {
            table::print(rows);
        }
    }
    Ok(())
}

/// The figures of repeated runs.
#[derive(Clone, Copy)]
struct Spread {
    least: f64,
    median: f64,
    greatest: f64,
}

impl Spread {
    fn of(figures: &[f64]) -> Self {
        let mut sorted = figures.to_vec();
        sorted.sort_by(f64::total_cmp);
        Self { least: sorted[0], median: sorted[sorted.len() / 2], greatest: sorted[sorted.len() - 1] }
    }
}

/// With three significant digits, or two below 1.
fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0, 0.1].iter().filter(|&&bound| value < bound).count();
    format!("{value:.decimals$}")
}
