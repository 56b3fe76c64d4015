//! Whole jobs with two threads: their time and their peak memory. And the size of what a page fetches.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use anyhow::Result;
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
pub const WITH_ADAPTER: &str = "SmolLM2-135M with an adapter, the command";
pub const PEFT: &str = "SmolLM2-135M with an adapter, PEFT's merge and llama-quantize";
pub const SET: &str = "SmolLM2-135M, q3_k_m and q8_0 too, in one job";
pub const SET_APART: &str = "SmolLM2-135M, q3_k_m and q8_0 too, in three jobs";

const SET_SCHEMES: [&str; 3] = ["q3_k_m", "q4_k_m", "q8_0"];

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

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Measure {
    pub seconds: f64,
    /// Resident memory, on Linux only; for the page, WebAssembly's.
    pub mebibytes: Option<f64>,
}

impl Measure {
    fn followed_by(self, next: Self) -> Self {
        let mebibytes = self.mebibytes.zip(next.mebibytes).map(|(own, next)| own.max(next));
        Self { seconds: self.seconds + next.seconds, mebibytes }
    }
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
        let [outputs, f16, adapter] = ["outputs", "f16.gguf", "adapter"].map(|name| folder.path().join(name));
        let [output, of_set] = ["output.gguf", "{scheme}.gguf"].map(|name| outputs.join(name));
        let mut models = vec![(COMMAND.to_owned(), model.to_owned())];
        for (kind, count) in generated_models() {
            let path = folder.path().join(format!("{kind}-{count}"));
            command(&harness.native).arg("model").arg(&path).args([kind, &count.to_string()]).run()?;
            models.push((generated(kind, count), path));
        }
        command(&fewbits).arg("quantize").arg(model).args(["--scheme=f16", "-o"]).arg(&f16).capture()?;
        if let Some(peers) = peers {
            peers.python().args(["tests/peers/merge.py", "make"]).args([model, &adapter]).capture()?;
            models.push((WITH_ADAPTER.to_owned(), adapter.clone()));
        }

        announce("Timing whole jobs");
        let time = |program: &Path, arguments: &[&OsStr]| -> Result<Measure> {
            fs::create_dir(&outputs)?;
            let measure = command(&harness.native).arg("job").arg(program).args(arguments).capture()?;
            fs::remove_dir_all(&outputs)?;
            Ok(serde_json::from_slice(&measure)?)
        };
        let with_schemes = |program: &Path, model: &Path, schemes: &str, output: &Path| {
            let [verb, scheme, threads, to] = ["quantize", "--scheme", "--threads=2", "-o"].map(OsStr::new);
            time(program, &[verb, model.as_ref(), scheme, schemes.as_ref(), threads, to, output.as_ref()])
        };
        let ours = |program: &Path, model: &Path| with_schemes(program, model, "q4_k_m", &output);
        let mut jobs = Self::default();
        for _ in 0..REPEATS {
            if let Some(peers) = peers {
                let arguments = [f16.as_ref(), output.as_ref(), "Q4_K_M".as_ref(), "2".as_ref()];
                let llama = time(&peers.llama_tool("quantize"), &arguments)?;
                let script = root().join("tests/peers/merge.py");
                let arguments = [script.as_ref(), "merge".as_ref(), adapter.as_ref(), outputs.as_ref()];
                let merge = time(peers.python().get_program().as_ref(), &arguments)?;
                jobs.runs.extend([(LLAMA.to_owned(), llama), (PEFT.to_owned(), merge.followed_by(llama))]);
            }
            jobs.runs.push((SET.to_owned(), with_schemes(&fewbits, model, &SET_SCHEMES.join(","), &of_set)?));
            let [first, second, third] =
                SET_SCHEMES.map(|scheme| with_schemes(&fewbits, model, scheme, &output));
            jobs.runs.push((SET_APART.to_owned(), first?.followed_by(second?).followed_by(third?)));
            for (name, path) in &models {
                jobs.runs.push((name.clone(), ours(&fewbits, path)?));
                // An older build may know neither experts nor adapters.
                if let Some(other) =
                    other.filter(|_| !name.contains(MIXTURE.0) && !name.contains("with an adapter"))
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
        let jobs = [COMMAND, PAGE, LLAMA, WITH_ADAPTER, PEFT, SET, SET_APART]
            .map(String::from)
            .into_iter()
            .chain(others);
        let rows = jobs.flat_map(|job| [job.clone(), by_other(&job)]).filter_map(|job| {
            let Spread { least, median, greatest } = self.spread(&job, |run| Some(run.seconds))?;
            let memory = self.mebibytes(&job).map(figure).unwrap_or_default();
            Some(vec![job, figure(least), figure(median), figure(greatest), memory])
        });
        [titles.map(String::from).into()].into_iter().chain(rows).collect()
    }
}
