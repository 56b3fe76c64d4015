//! Whole jobs with two threads: their time and their peak memory. And the size of what a page fetches.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Spread, figure};
use crate::harness::Harness;
use crate::setup::{Peers, Rust};
use crate::shell::{Run, announce, command, node};
use crate::wasm::Module;
use crate::web;

const REPEATS: usize = 5;

pub const COMMAND: &str = "SmolLM2-135M, the command";
pub const PAGE: &str = "SmolLM2-135M, the page";
pub const LLAMA: &str = "SmolLM2-135M, llama-quantize";

/// Generated models of a usual size in each respect. They are also run at ten times that.
pub const USUAL: [(&str, u32); 4] =
    [("megabytes", 250), ("tensors", 3000), ("shards", 200), ("tokens", 150_000)];

/// As large as the largest of those, with 128 experts in a layer.
pub const MIXTURE: (&str, u32) = ("megabytes of experts", 2500);

/// One of rank 16, on all matrices of the smallest of those.
pub const ADAPTED: (&str, u32) = ("megabytes with an adapter", 250);

fn generated_models() -> impl Iterator<Item = (&'static str, u32)> {
    USUAL.into_iter().flat_map(|(kind, usual)| [(kind, usual), (kind, 10 * usual)]).chain([MIXTURE, ADAPTED])
}

/// The same job, by the command that is compared with.
fn by_other(job: &str) -> String {
    format!("{job} (other build)")
}

pub fn generated(kind: &str, count: u32) -> String {
    format!("{count} {kind}, generated")
}

#[derive(Serialize, Deserialize)]
struct Measure {
    seconds: f64,
    /// Resident memory, on Linux only; for the page, WebAssembly's.
    mebibytes: Option<f64>,
}

#[derive(Default, Serialize)]
pub struct Jobs {
    runs: Vec<(String, Measure)>,
    /// Each WebAssembly module's gzipped kilobytes.
    pub modules: Vec<(&'static str, f64)>,
}

impl Jobs {
    pub fn measure(
        rust: &Rust,
        harness: &Harness,
        peers: Option<&Peers>,
        model: &Path,
        other: Option<&Path>,
    ) -> Result<Self> {
        web::pack(rust)?;
        let fewbits = rust.build_native("fewbits")?;
        let folder = tempfile::tempdir_in(&rust.target_dir)?;
        let [output, f16] = ["output.gguf", "f16.gguf"].map(|name| folder.path().join(name));
        let mut models = vec![(COMMAND.to_owned(), model.to_owned())];
        for (kind, count) in generated_models() {
            let path = folder.path().join(format!("{kind}-{count}"));
            command(&harness.native).arg("model").arg(&path).args([kind, &count.to_string()]).run()?;
            models.push((generated(kind, count), path));
        }
        command(&fewbits).arg("quantize").arg(model).args(["--scheme=f16", "-o"]).arg(&f16).capture()?;

        announce("Timing whole jobs");
        let time = |program: &Path, arguments: &[&OsStr]| -> Result<Measure> {
            let measure = command(&harness.native).arg("job").arg(program).args(arguments).capture()?;
            fs::remove_file(&output)?;
            Ok(serde_json::from_slice(&measure)?)
        };
        let ours = |program: &Path, model: &Path| {
            let [verb, scheme, threads, to] =
                ["quantize", "--scheme=q4_k_m", "--threads=2", "-o"].map(OsStr::new);
            time(program, &[verb, model.as_ref(), scheme, threads, to, output.as_ref()])
        };
        let mut jobs = Self::default();
        for _ in 0..REPEATS {
            if let Some(peers) = peers {
                let arguments = [f16.as_ref(), output.as_ref(), "Q4_K_M".as_ref(), "2".as_ref()];
                jobs.runs.push((LLAMA.to_owned(), time(&peers.llama_tool("quantize"), &arguments)?));
            }
            for (name, path) in &models {
                jobs.runs.push((name.clone(), ours(&fewbits, path)?));
                // An older build may know neither experts nor adapters.
                if let Some(other) = other.filter(|_| !name.contains(MIXTURE.0) && !name.contains(ADAPTED.0))
                {
                    jobs.runs.push((by_other(name), ours(other, path)?));
                }
            }
        }
        let mut page = node()?;
        page.env("CHROMIUM", &harness.chromium)
            .arg("tests/support/page-job.js")
            .arg(model)
            .arg(REPEATS.to_string());
        jobs.runs.extend(
            serde_json::from_slice::<Vec<_>>(&page.capture()?)?.into_iter().map(|run| (PAGE.to_owned(), run)),
        );

        for module in Module::BOTH {
            jobs.modules.push((module.name(), web::gzipped_kilobytes(module)?));
        }
        Ok(jobs)
    }

    fn spread(&self, job: &str, figure: impl Fn(&Measure) -> Option<f64>) -> Option<Spread> {
        let figures: Vec<_> =
            self.runs.iter().filter(|(name, _)| name == job).filter_map(|(_, run)| figure(run)).collect();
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
        let others = generated_models().map(|(kind, count)| generated(kind, count));
        let jobs = [COMMAND, PAGE, LLAMA].map(String::from).into_iter().chain(others);
        let rows = jobs.flat_map(|job| [job.clone(), by_other(&job)]).filter_map(|job| {
            let Spread { least, median, greatest } = self.spread(&job, |run| Some(run.seconds))?;
            let memory = self.mebibytes(&job).map(figure).unwrap_or_default();
            Some(vec![job, figure(least), figure(median), figure(greatest), memory])
        });
        [titles.map(String::from).into()].into_iter().chain(rows).collect()
    }
}
