//! The simplest driver: sources and output in memory.

use super::comparison::{Candidate, Comparison};
use super::plan::Plan;
use super::run::Job;
use super::step::{Step, Steps};
use crate::base::{ErrorKind, Extent, Report, Result, RunOptions};
use crate::open::Opener;
use crate::source::{Model, SourceFile};

impl Opener {
    /// Opens the model from the contents of its files, in the order in which they were listed.
    ///
    /// # Errors
    /// As for [`feed`](Self::feed) and [`finish`](Self::finish).
    pub fn read_from(mut self, files: &[&[u8]]) -> Result<Model> {
        while let Some(extent) = self.wants() {
            self.feed(slice(files, extent)?)?;
        }
        self.finish()
    }
}

impl Model {
    /// Opens one safetensors or GGUF file that is in memory. `name` is for messages.
    ///
    /// # Errors
    /// If it is not a valid file of either kind.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        Opener::file(vec![SourceFile::new(name, bytes.len() as u64)], 0)?.read_from(&[bytes])
    }
}

impl Plan {
    /// Runs the whole job on the contents of the source files, and returns the output, [zipped](Self::zipped) if it is a folder.
    ///
    /// # Errors
    /// As for [`Job::run`], or if the output does not fit in memory.
    pub fn run_in_memory(&self, files: &[&[u8]], options: RunOptions) -> Result<(Vec<u8>, Report)> {
        let plan = self.clone().zipped();
        let size = isize::try_from(plan.report().output_bytes)
            .map_err(|_| ErrorKind::TooLarge.because("the output does not fit in memory"))?;
        let mut output = vec![0; size as usize];
        let report = drive(plan.start(options), files, &mut output)?.finish()?;
        Ok((output, report))
    }
}

impl Comparison {
    /// Runs the whole comparison on the contents of the source files.
    ///
    /// # Errors
    /// As for [`Job::run`].
    pub fn run_in_memory(&self, files: &[&[u8]], options: RunOptions) -> Result<Vec<Candidate>> {
        self.finish(drive(self.start(options), files, &mut [])?)
    }
}

fn drive((mut steps, mut job): (Steps, Job), files: &[&[u8]], output: &mut [u8]) -> Result<Job> {
    let mut step = Step::new();
    while steps.advance(&mut step) {
        for (extent, buffer) in step.reads() {
            buffer.copy_from_slice(slice(files, extent)?);
        }
        job.run(&mut step)?;
        for (extent, bytes) in step.writes() {
            output[extent.offset as usize..][..extent.len].copy_from_slice(bytes);
        }
    }
    Ok(job)
}

fn slice<'a>(files: &[&'a [u8]], extent: Extent) -> Result<&'a [u8]> {
    let bytes = || files.get(extent.file)?.get(usize::try_from(extent.offset).ok()?..)?.get(..extent.len);
    bytes().ok_or_else(|| ErrorKind::Misuse.because("a file is missing, or shorter than it was listed"))
}
