//! Whole jobs with two threads: their time and their peak memory. And the size of what a page fetches.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::real::{self, RealJobs, Runs};
use super::timer::{Measure, Timer};
use super::{Spread, figure};
use crate::harness::Harness;
use crate::setup::{self, Peers, Rust};
use crate::shell::{Run, announce, command, root};
use crate::table::distinct;
use crate::wasm::Module;
use crate::web;

const REPEATS: usize = 5;

pub const PLAIN: &str = "SmolLM2-135M without an adapter, the command";
pub const WITH_ADAPTER: &str = "SmolLM2-135M with an adapter, the command";
const PEFT: &str = "SmolLM2-135M with an adapter, PEFT's merge alone";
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

#[derive(Default, Serialize)]
pub struct Jobs {
    runs: Runs,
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
        let timer = &Timer { harness, outputs: folder.path().join("outputs") };
        let granite = setup::GRANITE.folder()?;

        announce("Timing whole jobs");
        let mut jobs = Self::default();
        let reals = [(real::SMOLLM2, model), (real::GRANITE, &granite)].map(|(name, folder)| RealJobs {
            name,
            folder,
            timer,
            fewbits: &fewbits,
        });
        for real in &reals {
            jobs.runs.extend(real.measure(peers, REPEATS)?);
        }
        jobs.runs.extend(reals[0].measure_from_the_hub()?);
        jobs.measure_variants(&reals[0], peers)?;
        jobs.measure_growth(timer, &fewbits, other)?;
        for module in Module::BOTH {
            jobs.modules.push((module.name(), web::gzipped_kilobytes(module)?));
        }
        Ok(jobs)
    }

    /// An adapter, and a set.
    fn measure_variants(&mut self, real: &RealJobs<'_>, peers: Option<&Peers>) -> Result<()> {
        let RealJobs { folder: model, timer, fewbits, .. } = *real;
        let adapter = timer.outputs.with_file_name("adapter");
        let script = root().join("tests/peers/merge.py");
        if let Some(peers) = peers {
            peers.python().arg(&script).arg("make").args([model, &adapter]).capture()?;
        }
        let ours = |source: &Path, schemes: &str| timer.quantize(fewbits, source, schemes, "{scheme}.gguf");
        for _ in 0..REPEATS {
            self.runs.push((PLAIN.to_owned(), ours(model, "q4_k_m")?));
            if let Some(peers) = peers {
                self.runs.push((WITH_ADAPTER.to_owned(), ours(&adapter, "q4_k_m")?));
                let arguments = [script.as_ref(), "merge".as_ref(), adapter.as_ref(), timer.outputs.as_ref()];
                self.runs.push((PEFT.to_owned(), timer.time(peers.python().get_program(), &arguments)?));
            }
            self.runs.push((SET.to_owned(), ours(model, &SET_SCHEMES.join(","))?));
            let [first, second, third] = SET_SCHEMES.map(|scheme| ours(model, scheme));
            self.runs.push((SET_APART.to_owned(), first?.followed_by(second?).followed_by(third?)));
        }
        Ok(())
    }

    fn measure_growth(&mut self, timer: &Timer<'_>, fewbits: &Path, other: Option<&Path>) -> Result<()> {
        let place = |kind: &str, count: u32| timer.outputs.with_file_name(format!("{kind}-{count}"));
        for (kind, count) in generated_models() {
            let mut generate = command(&timer.harness.native);
            generate.arg("model").arg(place(kind, count)).args([kind, &count.to_string()]).run()?;
        }
        for (kind, count) in (0..REPEATS).flat_map(|_| generated_models()) {
            let name = generated(kind, count);
            let with = |program| timer.quantize(program, &place(kind, count), "q4_k_m", "output.gguf");
            self.runs.push((name.clone(), with(fewbits)?));
            // An older build may know neither experts nor adapters.
            if let Some(other) = other.filter(|_| ![MIXTURE.0, ADAPTED.0].contains(&kind)) {
                self.runs.push((by_other(&name), with(other)?));
            }
        }
        Ok(())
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
        let rows = distinct(self.runs.iter().map(|(job, _)| job.clone())).into_iter().filter_map(|job| {
            let Spread { least, median, greatest } = self.spread(&job, |run| Some(run.seconds))?;
            let memory = self.mebibytes(&job).map(figure).unwrap_or_default();
            Some(vec![job, figure(least), figure(median), figure(greatest), memory])
        });
        [titles.map(String::from).into()].into_iter().chain(rows).collect()
    }
}
