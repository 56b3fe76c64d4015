//! Times our kernels, their peers and the memory in one run, on real weights.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::harness::{Harness, Row};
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
    let kernels = distinct(rows.iter().map(|row| row.result.kernel.as_str()));
    let find = |kernel: &str, wanted: &dyn Fn(&Row<Timing>) -> bool| {
        rows.iter().rfind(|row| row.result.kernel == kernel && wanted(row)).map(|row| &row.result)
    };
    let line = |title: String, cell: &dyn Fn(&str) -> Option<String>| {
        let cells = kernels.iter().map(|kernel| cell(kernel).unwrap_or_else(|| "skipped".to_owned()));
        [title].into_iter().chain(cells).collect::<Vec<_>>()
    };

    let mut table = vec![line("GB/s of f32: best (median)".to_owned(), &|kernel| Some(kernel.to_owned()))];
    for target in distinct(rows.iter().map(|row| &row.target)) {
        table.push(line(target.to_string(), &|kernel| {
            find(kernel, &|row| row.target == *target)
                .map(|timing| format!("{:.2} ({:.2})", timing.best, timing.median))
        }));
    }
    for (title, browser, baseline) in
        [("native over bitsandbytes", false, PEER), ("simd128 over scalar wasm", true, "scalar")]
    {
        let here = |row: &Row<Timing>| row.target.browser == browser && row.target.threads == 1;
        table.push(line(title.to_owned(), &|kernel| {
            // Backends are listed from the slowest to the fastest.
            let ours = find(kernel, &|row| here(row) && row.target.backend != PEER)?;
            Some(format!(
                "{:.1} x",
                ours.best / find(kernel, &|row| here(row) && row.target.backend == baseline)?.best
            ))
        }));
    }
    table::print(&table);

    let limits = limits.iter().filter(|row| !row.target.browser);
    let limits: Vec<String> =
        limits.map(|row| format!("{} {:.1}", row.result.kernel, row.result.best)).collect();
    println!("\nMemory limits, one native thread, GB/s: {}", limits.join(", "));
}
