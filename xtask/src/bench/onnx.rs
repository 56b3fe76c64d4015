//! ONNX beside ONNX Runtime's quantizer, the search of packed vectors beside a plain loop, and what both lose.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::jobs::Measure;
use super::targets::{at_least, at_most, titled};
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
    let jobs = Jobs { harness, peers, fewbits: &fewbits, output: &folder.path().join("output.onnx") };
    let mut times =
        vec![table::row(["two threads", "best, s", "peak MiB", &format!("{PEER}, s"), "peak MiB"])];
    let mut targets = Targets::new();
    for (name, source) in
        [("MiniLM", minilm.join("onnx/model.onnx")), ("3.2 GB, generated", generated.join("model.onnx"))]
    {
        for bits in ["8", "4"] {
            let [ours, theirs] = jobs.compare(&source, bits)?;
            let work = format!("{name} to nbits{bits}");
            let figures = [ours, theirs]
                .map(|run| [figure(run.seconds), run.mebibytes.map(figure).unwrap_or_default()]);
            times.push([work.clone()].into_iter().chain(figures.concat()).collect());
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

struct Jobs<'a> {
    harness: &'a Harness,
    peers: &'a Peers,
    fewbits: &'a Path,
    output: &'a Path,
}

impl Jobs<'_> {
    /// The best time and the highest peak of ours, and of the peer's.
    fn compare(&self, source: &Path, bits: &str) -> Result<[Measure; 2]> {
        let mut runs = [Vec::new(), Vec::new()];
        for _ in 0..REPEATS {
            let scheme = format!("--scheme=nbits{bits}");
            let [verb, scheme, threads, to] = ["quantize", &scheme, "--threads=2", "-o"].map(OsStr::new);
            runs[0].push(self.time(
                self.fewbits.as_ref(),
                &[verb, source.as_ref(), scheme, threads, to, self.output.as_ref()],
            )?);

            // Python's start is not held against it.
            let (script, timing) =
                (root().join("tests/peers/nbits.py"), self.output.with_extension("seconds"));
            let arguments =
                [script.as_ref(), bits.as_ref(), source.as_ref(), self.output.as_ref(), timing.as_ref()];
            let whole = self.time(self.peers.python().get_program(), &arguments)?;
            runs[1].push(Measure { seconds: fs::read_to_string(timing)?.parse()?, ..whole });
        }
        Ok(runs.map(|runs| Measure {
            seconds: Spread::of(&Vec::from_iter(runs.iter().map(|run| run.seconds))).least,
            mebibytes: runs.iter().filter_map(|run| run.mebibytes).reduce(f64::max),
        }))
    }

    fn time(&self, program: &OsStr, arguments: &[&OsStr]) -> Result<Measure> {
        let measure = command(&self.harness.native).arg("job").arg(program).args(arguments).capture()?;
        fs::remove_file(self.output)?;
        Ok(serde_json::from_slice(&measure)?)
    }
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
