//! A running job.

use fewbits::Executor;
use fewbits_model::{Extent, RunOptions, Step, Steps};
use wasm_bindgen::prelude::*;

use crate::failure::Failure;
use crate::{Plan, numbers};

/// Steps through a plan. A list of regions has four numbers for each: the file, the offset in it, the
/// length, and the address in this module's memory, which holds until the next call.
#[wasm_bindgen]
pub struct Job {
    steps: Steps,
    job: fewbits_model::Job,
    step: Step,
}

#[wasm_bindgen]
impl Job {
    /// In the threaded module, the pool must have been started.
    #[wasm_bindgen(constructor)]
    pub fn new(plan: &Plan, measure: bool) -> Job {
        let executor = Executor::new();
        #[cfg(feature = "threads")]
        let executor = executor.parallel();
        let (steps, job) = plan.0.start(RunOptions::new().executor(executor).measure(measure));
        Self { steps, job, step: Step::new() }
    }

    /// The regions to fill for the next step; none at all if there is no next step.
    pub fn advance(&mut self) -> Option<Vec<f64>> {
        let more = self.steps.advance(&mut self.step);
        more.then(|| {
            self.step.reads().flat_map(|(extent, buffer)| region(extent, buffer.as_mut_ptr())).collect()
        })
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

fn region(extent: Extent, bytes: *const u8) -> [f64; 4] {
    let [file, offset, len] = numbers(extent);
    [file, offset, len, bytes.expose_provenance() as f64]
}
