//! Whole jobs with two threads: their time and their peak memory. And the size of what a page fetches.

use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use flate2::Compression;
use flate2::read::GzEncoder;
use serde::{Deserialize, Serialize};

use super::{Spread, figure};
use crate::harness::Harness;
use crate::setup::{Peers, Rust};
use crate::shell::{Run, announce, command, node, root};
use crate::wasm::Module;
use crate::web;

const REPEATS: usize = 5;

pub const COMMAND: &str = "SmolLM2-135M, the command";
pub const PAGE: &str = "SmolLM2-135M, the page";
pub const LLAMA: &str = "SmolLM2-135M, llama-quantize";
pub const SMALL: &str = "a generated 0.26 GB, the command";
pub const LARGE: &str = "a generated 2.5 GB, the command";

#[derive(Serialize, Deserialize)]
struct Measure {
    seconds: f64,
    /// Resident memory, on Linux only; for the page, WebAssembly's.
    mebibytes: Option<f64>,
}

#[derive(Default, Serialize)]
pub struct Jobs {
    runs: Vec<(&'static str, Measure)>,
    /// Each WebAssembly module's gzipped kilobytes.
    pub modules: Vec<(&'static str, f64)>,
}

impl Jobs {
    pub fn measure(rust: &Rust, harness: &Harness, peers: Option<&Peers>, model: &Path) -> Result<Self> {
        web::pack(rust)?;
        let (fewbits, folder) = (rust.build_release("fewbits")?, tempfile::tempdir_in(&rust.target_dir)?);
        let [output, f16, small, large] =
            ["output.gguf", "f16.gguf", "small", "large"].map(|name| folder.path().join(name));
        for (folder, scale) in [(&small, "2"), (&large, "20")] {
            command(&harness.native).arg("model").arg(folder).arg(scale).run()?;
        }
        command(&fewbits).arg("quantize").arg(model).args(["--scheme=f16", "-o"]).arg(&f16).capture()?;

        announce("Timing whole jobs");
        let time = |program: &Path, arguments: &[&OsStr]| -> Result<Measure> {
            let measure = command(&harness.native).arg("job").arg(program).args(arguments).capture()?;
            fs::remove_file(&output)?;
            Ok(serde_json::from_slice(&measure)?)
        };
        let ours = |model: &Path| {
            let [verb, scheme, threads, to] =
                ["quantize", "--scheme=q4_k_m", "--threads=2", "-o"].map(OsStr::new);
            time(&fewbits, &[verb, model.as_ref(), scheme, threads, to, output.as_ref()])
        };
        let mut jobs = Self::default();
        for _ in 0..REPEATS {
            jobs.runs.push((COMMAND, ours(model)?));
            if let Some(peers) = peers {
                let arguments = [f16.as_ref(), output.as_ref(), "Q4_K_M".as_ref(), "2".as_ref()];
                jobs.runs.push((LLAMA, time(&peers.llama_tool("quantize"), &arguments)?));
            }
            jobs.runs.extend([(SMALL, ours(&small)?), (LARGE, ours(&large)?)]);
        }
        let mut page = node()?;
        page.env("CHROMIUM", &harness.chromium)
            .arg("tests/support/page-job.js")
            .arg(model)
            .arg(REPEATS.to_string());
        jobs.runs
            .extend(serde_json::from_slice::<Vec<_>>(&page.capture()?)?.into_iter().map(|run| (PAGE, run)));

        for module in Module::BOTH {
            let file =
                fs::File::open(root().join("web/dist/wasm").join(module.name()).join("fewbits_bg.wasm"))?;
            let mut gzipped = Vec::new();
            GzEncoder::new(file, Compression::best()).read_to_end(&mut gzipped)?;
            jobs.modules.push((module.name(), gzipped.len() as f64 / 1e3));
        }
        Ok(jobs)
    }

    fn spread(&self, job: &str, figure: impl Fn(&Measure) -> Option<f64>) -> Option<Spread> {
        let figures: Vec<_> =
            self.runs.iter().filter(|run| run.0 == job).filter_map(|run| figure(&run.1)).collect();
        (!figures.is_empty()).then(|| Spread::of(&figures))
    }

    /// Of the fastest run.
    pub fn seconds(&self, job: &str) -> Option<f64> {
        self.spread(job, |run| Some(run.seconds)).map(|spread| spread.least)
    }

    /// Of the hungriest run.
    pub fn mebibytes(&self, job: &str) -> Option<f64> {
        self.spread(job, |run| run.mebibytes).map(|spread| spread.greatest)
    }

    pub fn table(&self) -> Vec<Vec<String>> {
        let titles = ["to q4_k_m, two threads", "best, s", "median, s", "worst, s", "peak MiB"];
        let rows = [COMMAND, PAGE, LLAMA, SMALL, LARGE].into_iter().filter_map(|job| {
            let Spread { least, median, greatest } = self.spread(job, |run| Some(run.seconds))?;
            let memory = self.mebibytes(job).map(figure).unwrap_or_default();
            Some(vec![job.to_owned(), figure(least), figure(median), figure(greatest), memory])
        });
        [titles.map(String::from).into()].into_iter().chain(rows).collect()
    }
}
