//! A running job.

use fewbits_model::{Extent, RunOptions, Step, Steps};
use wasm_bindgen::prelude::*;

use crate::executor::executor;
use crate::failure::Failure;

/// Steps through a plan. A list of regions has four numbers for each: the file, the offset in it, the
/// length, and the address in this module's memory, which holds until the next call.
#[wasm_bindgen]
pub struct Job {
    steps: Steps,
    job: fewbits_model::Job,
    step: Step,
}

impl Job {
    pub(crate) fn new(start: impl FnOnce(RunOptions) -> (Steps, fewbits_model::Job)) -> Self {
        let (steps, job) = start(RunOptions::new().executor(executor()));
        Self { steps, job, step: Step::new() }
    }

    pub(crate) fn into_inner(self) -> fewbits_model::Job {
        self.job
    }
}

#[wasm_bindgen]
impl Job {
    /// The regions to fill for the next step; none at all if there is no next step.
    pub fn advance(&mut self) -> Option<Vec<f64>> {
        if !self.steps.advance(&mut self.step) {
            return None;
        }
        Some(self.step.reads().flat_map(|(extent, buffer)| region(extent, buffer.as_mut_ptr())).collect())
    }

    /// Runs the step, and returns the regions to write.
    pub fn run(&mut self) -> Result<Vec<f64>, Failure> {
        self.job.run(&mut self.step)?;
        Ok(self.step.writes().flat_map(|(extent, bytes)| region(extent, bytes.as_ptr())).collect())
    }

    /// How far the job is, as JSON.
    pub fn progress(&self) -> Result<String, Failure> {
        Ok(serde_json::to_string(&self.job.progress())?)
    }

    /// The report, as JSON.
    pub fn finish(self) -> Result<String, Failure> {
        Ok(serde_json::to_string(&self.job.finish()?)?)
    }
}

/// An extent's file, offset and length. No file is large enough for an `f64` to lose a byte of it.
pub(crate) fn numbers(extent: Extent) -> [f64; 3] {
    [extent.file as f64, extent.offset as f64, extent.len as f64]
}

/// The address is exposed, because JavaScript reads and writes through it.
pub(crate) fn region(extent: Extent, bytes: *const u8) -> [f64; 4] {
    let [file, offset, len] = numbers(extent);
    [file, offset, len, bytes.expose_provenance() as f64]
}
