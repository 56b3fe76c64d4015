//! Times our kernels, their peers and the memory in one run, on real weights.

use std::fs;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::harness::{Harness, Row, Target};
use crate::setup::{self, Peers, Rust, SMOLLM2};
use crate::shell::{Run, announce, command};
use crate::table::{self, distinct};

const PEERS: [&str; 2] = ["bitsandbytes", "libggml"];
const PEER: &str = "peer";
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
    let model = SMOLLM2.folder()?.join("model.safetensors");
    fs::write(&matrix, command(&harness.native).arg("matrix").arg(model).capture()?)?;
    let peers = setup::optional("the peers", Peers::set_up())?;

    let mut rows: Vec<Row<Timing>> = harness.run("bench", std::slice::from_ref(&matrix))?;
    if let Some(peers) = peers {
        announce(format_args!("Timing {}", PEERS.join(" and ")));
        let timings = peers.python().arg("tests/peers/timings.py").arg(matrix).capture()?;
        rows.extend(serde_json::from_slice::<Vec<_>>(&timings)?);
    }
    if json {
        println!("{}", serde_json::to_string_pretty(&rows)?);
    } else {
        print(&rows);
    }
    Ok(())
}

fn print(rows: &[Row<Timing>]) {
    let (limits, rows): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.target.backend == MEMORY);
    let limits: Vec<&Timing> =
        limits.iter().filter(|row| !row.target.browser).map(|row| &row.result).collect();
    // No kernel has two peers, so they share a column.
    let column = |row: &Row<Timing>| match PEERS.contains(&row.target.backend.as_str()) {
        true => Target { backend: PEER.to_owned(), ..row.target },
        false => row.target.clone(),
    };
    let targets = distinct(rows.iter().map(|row| column(row)));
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
                .find(|row| row.result.kernel == *kernel && column(row) == *target)
                .map(|row| &row.result)
        };
        let rates = targets.iter().map(|target| {
            find(target).map(|timing| format!("{} ({})", figure(timing.best), figure(timing.median)))
        });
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

/// With at least two significant digits.
fn figure(rate: f64) -> String {
    format!("{rate:.*}", if rate < 0.1 { 3 } else { 2 })
}
