//! ONNX beside ONNX Runtime's quantizer, the search of packed vectors beside a plain loop, and what both lose.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::targets::{at_least, at_most, titled};
use super::timer::{Measure, Timer};
use super::{Spread, figure};
use crate::harness::Harness;
use crate::setup::{MINILM_IN_ONNX, Peers, Rust};
use crate::shell::{Run, announce, command, node, root};
use crate::{table, web};

const REPEATS: usize = 3;
const GENERATED_MEGABYTES: &str = "3000";
const PEER: &str = "MatMulNBitsQuantizer";

type Rows = Vec<Vec<String>>;
type Targets = Vec<(String, [String; 3])>;

/// In milliseconds.
#[derive(Deserialize)]
struct Search {
    scheme: String,
    metric: String,
    packed: f64,
    plain: f64,
    first: f64,
}

pub fn run(rust: &Rust, harness: &Harness, peers: &Peers) -> Result<()> {
    web::build_package(rust)?;
    let fewbits = rust.program("fewbits");
    let minilm = MINILM_IN_ONNX.folder()?;
    let folder = tempfile::tempdir_in(&rust.target_dir)?;
    let generated = folder.path().join("generated");
    command(&harness.native)
        .arg("model")
        .arg(&generated)
        .args(["megabytes in ONNX", GENERATED_MEGABYTES])
        .run()?;

    announce("Timing ONNX");
    let timer = Timer { harness, outputs: folder.path().join("outputs") };
    let mut times = vec![table::row([
        "two threads",
        "best, s",
        "peak MiB",
        &format!("{PEER}, s"),
        "peak MiB",
        "with Python's start, s",
    ])];
    let mut targets = Targets::new();
    for (name, source) in
        [("MiniLM", minilm.join("onnx/model.onnx")), ("3.2 GB, generated", generated.join("model.onnx"))]
    {
        for bits in ["8", "4"] {
            let ([ours, theirs], with_start) = compare(&timer, &fewbits, peers, &source, bits)?;
            let work = format!("{name} to nbits{bits}");
            let figures = [ours, theirs]
                .map(|run| [figure(run.seconds), run.mebibytes.map(figure).unwrap_or_default()]);
            times.push(
                [work.clone()].into_iter().chain(figures.concat()).chain([figure(with_start)]).collect(),
            );
            targets.push((
                work.clone(),
                at_least(Some(ours.seconds.recip()), Some((10.0, (PEER, theirs.seconds.recip())))),
            ));
            targets.push((format!("{work}: memory"), at_most(ours.mebibytes, 128.0, "MiB")));
        }
    }
    let searches = searches(harness, &mut targets)?;

    announce("Measuring what encoders and vectors lose");
    let losses =
        peers.python().env("FEWBITS", &fewbits).arg("tests/peers/encoders.py").arg(minilm).capture()?;
    let losses: Vec<Rows> = serde_json::from_slice(&losses)?;
    for rows in [times, searches].into_iter().chain(losses).chain([titled(targets)]) {
        table::print(&rows);
    }
    Ok(())
}

/// The best time and the highest peak of ours and of the peer's, and the peer's time with Python's start.
fn compare(
    timer: &Timer<'_>,
    fewbits: &Path,
    peers: &Peers,
    source: &Path,
    bits: &str,
) -> Result<([Measure; 2], f64)> {
    let script = root().join("tests/peers/nbits.py");
    let [output, timing] = ["output.onnx", "seconds"].map(|name| timer.outputs.join(name));
    let mut runs = [Vec::new(), Vec::new()];
    let mut with_start = f64::INFINITY;
    for _ in 0..REPEATS {
        runs[0].push(timer.quantize(fewbits, source, &format!("nbits{bits}"), "output.onnx")?);
        let arguments = [script.as_ref(), bits.as_ref(), source.as_ref(), output.as_ref(), timing.as_ref()];
        let whole = timer.time(peers.python().get_program(), &arguments)?;
        with_start = with_start.min(whole.seconds);
        runs[1].push(Measure { seconds: fs::read_to_string(&timing)?.parse()?, ..whole });
    }
    let best = |runs: Vec<Measure>| Measure {
        seconds: Spread::of(&Vec::from_iter(runs.iter().map(|run| run.seconds))).least,
        mebibytes: runs.iter().filter_map(|run| run.mebibytes).reduce(f64::max),
    };
    Ok((runs.map(best), with_start))
}

fn searches(harness: &Harness, targets: &mut Targets) -> Result<Rows> {
    announce("Timing searches in Chromium");
    let timings = node()?.env("CHROMIUM", &harness.chromium).arg("tests/support/search-job.js").capture()?;
    let mut rows = vec![table::row(["top ten of 100,000 × 384", "median, ms", "the first", "a plain loop"])];
    for Search { scheme, metric, packed, plain, first } in serde_json::from_slice::<Vec<_>>(&timings)? {
        let work = format!("{scheme}, {metric}");
        rows.push(vec![work.clone(), figure(packed), figure(first), figure(plain)]);
        if scheme == "embedding4" {
            targets
                .push((work, at_least(Some(packed.recip()), Some((4.0, ("a plain loop", plain.recip()))))));
        }
    }
    Ok(rows)
}
