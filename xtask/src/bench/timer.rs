//! Times programs that write files.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::harness::Harness;
use crate::shell::{Run, command};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Measure {
    pub seconds: f64,
    /// Resident memory, on Linux only; for the page, WebAssembly's.
    pub mebibytes: Option<f64>,
}

impl Measure {
    pub fn followed_by(self, next: Self) -> Self {
        let mebibytes = self.mebibytes.zip(next.mebibytes).map(|(own, next)| own.max(next));
        Self { seconds: self.seconds + next.seconds, mebibytes }
    }
}

pub struct Timer<'a> {
    pub harness: &'a Harness,
    /// A folder that is empty when a program starts.
    pub outputs: PathBuf,
}

impl Timer<'_> {
    pub fn time(&self, program: impl AsRef<OsStr>, arguments: &[&OsStr]) -> Result<Measure> {
        let _ = fs::remove_dir_all(&self.outputs);
        fs::create_dir(&self.outputs)?;
        // Or else the disk would still be busy with what the last program has left.
        #[cfg(unix)]
        command("sync").run()?;
        let measure = command(&self.harness.native).arg("job").arg(program).args(arguments).capture()?;
        Ok(serde_json::from_slice(&measure)?)
    }

    /// The command with two threads. `output` is a name.
    pub fn quantize(&self, fewbits: &Path, source: &Path, schemes: &str, output: &str) -> Result<Measure> {
        let [verb, scheme, threads, to] = ["quantize", "--scheme", "--threads=2", "-o"].map(OsStr::new);
        let output = self.outputs.join(output);
        self.time(fewbits, &[verb, source.as_ref(), scheme, schemes.as_ref(), threads, to, output.as_ref()])
    }
}
