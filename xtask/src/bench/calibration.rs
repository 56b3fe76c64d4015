//! Calibrated jobs with two threads, once each: their time beside llama.cpp's, and their memory beside their plan.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::figure;
use super::targets::at_most;
use super::timer::Measure;
use crate::harness::Harness;
use crate::setup::{Peers, Rust};
use crate::shell::{Run, announce, command, node, root};
use crate::{table, web};

/// That of SmolLM2-135M in `iq4_nl`, about.
const SIZE: &str = "92MB";
/// The generated models have this many layers. A size that they fit anyhow still has them surveyed.
const DEPTHS: [(&str, &str); 2] = [("1", "180MB"), ("2", "300MB")];

struct Timed {
    job: String,
    measure: Measure,
    /// By its plan.
    expected_mebibytes: Option<f64>,
}

pub fn run(rust: &Rust, harness: &Harness, peers: &Peers, model: &Path) -> Result<()> {
    web::pack(rust)?;
    let fewbits = rust.build_native("fewbits")?;
    let folder = tempfile::tempdir_in(&rust.target_dir)?;
    let [output, f16, imatrix, digits] =
        ["output.gguf", "f16.gguf", "imatrix.gguf", "digits.txt"].map(|name| folder.path().join(name));
    let time = |job: &str, program: &Path, arguments: &[&OsStr]| -> Result<Timed> {
        announce(format_args!("Timing {job}"));
        let measure = command(&harness.native).arg("job").arg(program).args(arguments).capture()?;
        Ok(Timed {
            job: job.to_owned(),
            measure: serde_json::from_slice(&measure)?,
            expected_mebibytes: None,
        })
    };
    let ours = |job: &str, model: &Path, options: &[&OsStr]| -> Result<Timed> {
        let common = ["quantize", "--calibrate", "--threads=2", "--force", "--json", "-o"].map(OsStr::new);
        let arguments = [&common[..], &[output.as_ref(), model.as_ref()], options].concat();
        let plan: Value =
            serde_json::from_slice(&command(&fewbits).args(&arguments).arg("--dry-run").capture()?)?;
        let expected = plan["calibration"]["memoryBytes"].as_f64().context("the plan has no memory")?;
        Ok(Timed {
            expected_mebibytes: Some(expected / f64::from(1 << 20)),
            ..time(job, &fewbits, &arguments)?
        })
    };

    command(&fewbits).arg("quantize").arg(model).args(["--scheme=f16", "-o"]).arg(&f16).capture()?;
    let text = root().join("crates/run/src/text/calibration.txt");
    let windows = ["-c", "512", "-b", "512", "--chunks", "16", "--no-ppl", "-t", "2", "-m"].map(OsStr::new);
    let files = [f16.as_ref(), "-f".as_ref(), text.as_ref(), "-o".as_ref(), imatrix.as_ref()];
    let importance = time("llama-imatrix", &peers.llama_tool("imatrix"), &[&windows[..], &files].concat())?;
    let arguments = [
        "--imatrix".as_ref(),
        imatrix.as_ref(),
        f16.as_ref(),
        output.as_ref(),
        "IQ4_NL".as_ref(),
        "2".as_ref(),
    ];
    let rounding = time("llama-quantize, iq4_nl", &peers.llama_tool("quantize"), &arguments)?;
    let sized = ours("SmolLM2-135M, a size", model, &["--size", SIZE].map(OsStr::new))?;
    let preset = ours("SmolLM2-135M, iq4_nl", model, &["--scheme=iq4_nl".as_ref()])?;

    announce("Timing the page");
    let mut page = node()?;
    page.env("CHROMIUM", &harness.chromium).arg("tests/support/page-job.js").arg(model).args(["1", SIZE]);
    let [measure]: [Measure; 1] = serde_json::from_slice(&page.capture()?)?;
    let page = Timed { job: "SmolLM2-135M, a size, the page".to_owned(), measure, expected_mebibytes: None };

    let theirs = importance.measure.seconds + rounding.measure.seconds;
    let mut targets = vec![
        (
            "a size, against llama.cpp's two programs".to_owned(),
            at_most(Some(sized.measure.seconds / theirs), 2.0, "×"),
        ),
        (
            "the page, against the command".to_owned(),
            at_most(Some(page.measure.seconds / sized.measure.seconds), 6.0, "×"),
        ),
        ("SmolLM2-135M: memory".to_owned(), at_most(sized.measure.mebibytes, 512.0, "MiB")),
    ];
    let mut runs = vec![importance, rounding, sized, preset, page];
    // The generated tokenizer knows only digits.
    fs::write(&digits, String::from_iter((0..9000_u64).map(|number| (number * number).to_string())))?;
    for (layers, size) in DEPTHS {
        let wide = folder.path().join(layers);
        command(&harness.native).arg("model").arg(&wide).args(["wide layers", layers]).run()?;
        let options = ["--size".as_ref(), size.as_ref(), "--calibration-text".as_ref(), digits.as_ref()];
        let run = ours(&format!("Llama 3 8B's widths, depth {layers}"), &wide, &options)?;
        targets.push((format!("{}: memory", run.job), at_most(run.measure.mebibytes, 3072.0, "MiB")));
        runs.push(run);
    }
    print(&runs, targets);
    Ok(())
}

fn print(runs: &[Timed], mut targets: Vec<(String, [String; 3])>) {
    let mut rows = vec![["calibrated, two threads", "s", "peak MiB", "planned MiB"].map(String::from).into()];
    for Timed { job, measure, expected_mebibytes } in runs {
        let figures = [Some(measure.seconds), measure.mebibytes, *expected_mebibytes];
        rows.push(
            [job.clone()]
                .into_iter()
                .chain(figures.map(|each| each.map(figure).unwrap_or_default()))
                .collect(),
        );
        if let Some((expected, peak)) = expected_mebibytes.zip(measure.mebibytes) {
            targets.push((
                format!("{job}: error of the plan"),
                at_most(Some(100.0 * (expected / peak - 1.0).abs()), 20.0, "%"),
            ));
        }
    }
    table::print(&rows);
    table::print(&super::targets::titled(targets));
}
