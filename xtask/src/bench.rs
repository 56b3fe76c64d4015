//! Times our kernels, their peers and the memory in one run, on real weights.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::harness::{Harness, Row, Target};
use crate::setup::{self, Rust};
use crate::shell::{Run, announce, command};
use crate::table::{self, distinct};

const PEER: &str = "bitsandbytes";
const MEMORY: &str = "memory";

/// GB/s of the `f32` side.
#[derive(Serialize, Deserialize)]
struct Timing {
    kernel: String,
    best: f64,
    median: f64,
}

pub fn run(rust: &Rust, json: bool) -> Result<()> {
    let harness = Harness::build(rust)?;
    let matrix = rust.target_dir.join("matrix.f32");
    fs::write(&matrix, command(&harness.native).arg("matrix").arg(setup::real_model()?).capture()?)?;
    let peer = setup::python("peers", &["bitsandbytes==0.50.2", "torch", "numpy"]);

    let mut rows: Vec<Row<Timing>> = harness.run("bench", std::slice::from_ref(&matrix))?;
    match peer {
        Ok(python) => rows.extend(time_peer(&python, &matrix)?),
        Err(error) => announce(format_args!("{PEER} skipped: {error:#}")),
    }
    if json {
        println!("{}", serde_json::to_string_pretty(&rows)?);
    } else {
        print(&rows);
    }
    Ok(())
}

fn time_peer(python: &Path, matrix: &Path) -> Result<Vec<Row<Timing>>> {
    announce(format_args!("Timing {PEER}"));
    Ok(serde_json::from_slice(
        &command(python).arg("tests/peers/time_bitsandbytes.py").arg(matrix).capture()?,
    )?)
}

fn print(rows: &[Row<Timing>]) {
    let (limits, rows): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.target.backend == MEMORY);
    let limits: Vec<&Timing> =
        limits.iter().filter(|row| !row.target.browser).map(|row| &row.result).collect();
    let targets = distinct(rows.iter().map(|row| &row.target));
    let one_thread =
        |browser: bool, backend: &str| Target { browser, backend: backend.to_owned(), threads: 1 };
    // Backends are listed from the slowest to the fastest.
    let best = targets
        .iter()
        .rfind(|target| !target.browser && target.backend != PEER)
        .map_or("scalar", |target| &target.backend);
    let ratios = [
        (format!("{best} / scalar"), one_thread(false, best), one_thread(false, "scalar")),
        ("simd128 / scalar".to_owned(), one_thread(true, "simd128"), one_thread(true, "scalar")),
        (format!("{best} / {PEER}"), one_thread(false, best), one_thread(false, PEER)),
    ];

    let titles = targets.iter().map(ToString::to_string).chain(ratios.iter().map(|ratio| ratio.0.clone()));
    let mut table =
        vec![["GB/s of f32: best (median)".to_owned()].into_iter().chain(titles).collect::<Vec<_>>()];
    for kernel in distinct(rows.iter().map(|row| &row.result.kernel)) {
        let find = |target: &Target| {
            rows.iter()
                .find(|row| row.result.kernel == *kernel && row.target == *target)
                .map(|row| &row.result)
        };
        let rates = targets
            .iter()
            .map(|target| find(target).map(|timing| format!("{:.2} ({:.2})", timing.best, timing.median)));
        let ratios =
            ratios.iter().map(|(_, ours, base)| Some(format!("{:.1}", find(ours)?.best / find(base)?.best)));
        table.push(
            [kernel.clone()].into_iter().chain(rates.chain(ratios).map(Option::unwrap_or_default)).collect(),
        );
    }
    table::print(&table);

    let limits: Vec<String> =
        limits.iter().map(|limit| format!("{} {:.1}", limit.kernel, limit.best)).collect();
    println!("\nMemory limits, one native thread, GB/s: {}", limits.join(", "));
}
