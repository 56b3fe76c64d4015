//! The main job on real models, beside llama-quantize and beside what the disk and the network allow.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;

use super::timer::{Measure, Timer};
use crate::setup::Peers;
use crate::shell::{Run, command, node};

pub const SMOLLM2: &str = "SmolLM2-135M";
pub const GRANITE: &str = "Granite 350M";

pub const COMMAND: &str = "the command";
pub const PAGE: &str = "the page";
pub const LLAMA: &str = "llama-quantize";
pub const LIMIT: &str = "I/O limit";

/// Those that are so quick to encode that the disk should be the bound, each with a name for its output.
pub const QUICK_SCHEMES: [(&str, &str); 2] = [("q8_0", "output.gguf"), ("nf4", "output.safetensors")];

const HUB_BYTES_PER_SECOND: &str = "20000000";
pub const FROM_THE_HUB: [&str; 3] = [
    "the download alone, over one connection of 20 MB/s",
    "the command, over such connections",
    "the package in Node, over such connections",
];

pub type Runs = Vec<(String, Measure)>;

pub struct RealJobs<'a> {
    pub name: &'static str,
    pub folder: &'a Path,
    pub timer: &'a Timer<'a>,
    pub fewbits: &'a Path,
}

pub fn job(model: &str, work: &str) -> String {
    format!("{model}, {work}")
}

impl RealJobs<'_> {
    /// The rounds take turns with the peer, so that a busy moment of the machine hits both.
    pub fn measure(&self, peers: Option<&Peers>, rounds: usize) -> Result<Runs> {
        let Self { folder, timer, fewbits, .. } = *self;
        let f16 = timer.outputs.with_file_name("f16.gguf");
        let mut convert = command(fewbits);
        convert.arg("quantize").arg(folder).args(["--scheme=f16", "--force", "-o"]).arg(&f16).capture()?;

        let mut runs = Runs::new();
        for _ in 0..rounds {
            runs.push((COMMAND.to_owned(), timer.quantize(fewbits, folder, "q4_k_m", "output.gguf")?));
            runs.push((PAGE.to_owned(), self.script::<1>("page-job.js", &["1".as_ref()])?[0]));
            if let Some(peers) = peers {
                let output = timer.outputs.join("output.gguf");
                let arguments = [f16.as_ref(), output.as_ref(), "Q4_K_M".as_ref(), "2".as_ref()];
                runs.push((LLAMA.to_owned(), timer.time(peers.llama_tool("quantize"), &arguments)?));
            }
            runs.extend(self.beside_the_disk()?);
        }
        Ok(self.named(runs))
    }

    /// Also the stages that more cores do not shorten.
    fn beside_the_disk(&self) -> Result<Runs> {
        let Self { folder, timer, fewbits, .. } = *self;
        let plan = ["quantize".as_ref(), folder.as_ref(), "--scheme=q4_k_m".as_ref(), "--dry-run".as_ref()];
        let weights = folder.join("model.safetensors");
        let reading = timer.time(&timer.harness.native, &["read".as_ref(), weights.as_ref()])?;
        let mut runs = vec![
            ("the plan alone".to_owned(), timer.time(fewbits, &plan)?),
            ("reading alone".to_owned(), reading),
        ];
        for (scheme, name) in QUICK_SCHEMES {
            runs.push((scheme.to_owned(), timer.quantize(fewbits, folder, scheme, name)?));
            let output = timer.outputs.join(name);
            let size = output.metadata()?.len().to_string();
            let writing =
                timer.time(&timer.harness.native, &["write".as_ref(), output.as_ref(), size.as_ref()])?;
            runs.push((job(scheme, LIMIT), reading.followed_by(writing)));
        }
        Ok(runs)
    }

    pub fn measure_from_the_hub(&self) -> Result<Runs> {
        let measures =
            self.script::<3>("hub-job.js", &[self.fewbits.as_ref(), HUB_BYTES_PER_SECOND.as_ref()])?;
        Ok(self.named(FROM_THE_HUB.map(String::from).into_iter().zip(measures).collect()))
    }

    /// One of `tests/support`, which takes the model first.
    fn script<const N: usize>(&self, name: &str, arguments: &[&OsStr]) -> Result<[Measure; N]> {
        let mut script = node()?;
        script.env("CHROMIUM", &self.timer.harness.chromium).arg(Path::new("tests/support").join(name));
        let measures: Vec<Measure> =
            serde_json::from_slice(&script.arg(self.folder).args(arguments).capture()?)?;
        Ok(measures[..].try_into()?)
    }

    fn named(&self, runs: Runs) -> Runs {
        runs.into_iter().map(|(work, measure)| (job(self.name, &work), measure)).collect()
    }
}
