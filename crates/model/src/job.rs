//! Runs the steps of a plan.

use std::sync::Arc;

use fewbits::{Distortion, Executor};
use serde::Serialize;

use crate::plan::Schedule;
use crate::step::Position;
use crate::task::{Scratch, Worker};
use crate::zip::Archive;
use crate::{ErrorKind, Report, Result, Step};

/// How a job runs. None of this changes the output.
#[derive(Clone, Copy, Debug)]
pub struct RunOptions {
    pub(crate) executor: Executor,
    pub(crate) measure: bool,
    pub(crate) chunk_values: u64,
}

impl RunOptions {
    /// The best backend on the calling thread, in chunks of 2^20 values, without measuring.
    pub fn new() -> Self {
        Self { executor: Executor::new(), measure: false, chunk_values: 1 << 20 }
    }

    /// Where the kernels run.
    #[must_use]
    pub fn executor(self, executor: Executor) -> Self {
        Self { executor, ..self }
    }

    /// Whether to decode each chunk again, so that the report has each tensor's [`Accuracy`](crate::Accuracy).
    #[must_use]
    pub fn measure(self, measure: bool) -> Self {
        Self { measure, ..self }
    }

    /// About how many values a step takes, from 1 to 2^24. It never takes less than one block.
    #[must_use]
    pub fn chunk_values(self, values: u64) -> Self {
        Self { chunk_values: values.clamp(1, 1 << 24), ..self }
    }
}

impl Default for RunOptions {
    fn default() -> Self {
        Self::new()
    }
}

/// How far a job is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The source bytes dealt with. A tensor that is read twice counts twice.
    pub done: u64,
    /// What `done` is at the end.
    pub total: u64,
    /// The tensor of the last step.
    pub tensor: &'a str,
}

/// Turns each step's reads into its writes.
pub struct Job {
    schedule: Arc<Schedule>,
    options: RunOptions,
    worker: Option<Box<dyn Worker>>,
    scratch: Scratch,
    steps_run: u64,
    finished: bool,
    /// The tensor of the last step, by its place in the report.
    tensor: Option<usize>,
    done: u64,
    /// By place in the report.
    measurements: Vec<Vec<Result<Distortion>>>,
    /// Of the files in an archive.
    checksums: Vec<u32>,
}

impl Job {
    pub(crate) fn new(schedule: Arc<Schedule>, options: RunOptions) -> Self {
        let measurements = vec![Vec::new(); schedule.report.tensors.len()];
        let scratch = Scratch::default();
        Self {
            checksums: schedule.archive.as_ref().map(Archive::checksums).unwrap_or_default(),
            schedule,
            options,
            worker: None,
            scratch,
            steps_run: 0,
            finished: false,
            tensor: None,
            done: 0,
            measurements,
        }
    }

    /// Runs a step whose reads have been filled. Steps must come in their order.
    ///
    /// # Errors
    /// If the data cannot be encoded or decoded. The job is then over.
    pub fn run(&mut self, step: &mut Step) -> Result<()> {
        let position = step.position.take().filter(|position| position.number == self.steps_run);
        let Position { task, chunk, .. } =
            position.ok_or_else(|| ErrorKind::Misuse.because("a step is out of order"))?;
        if let Some(item) = self.schedule.items.get(task) {
            let worker = self.worker.get_or_insert_with(|| Arc::clone(&item.task).start(self.options));
            let outcome = worker.run(&chunk, step.input.buffers(), &mut self.scratch, &mut step.output);
            outcome.map_err(|error| {
                error.in_file(&item.file).in_tensor(&self.schedule.report.tensors[item.tensor].name)
            })?;
            self.tensor = Some(item.tensor);
            self.done += item.bytes_before(chunk.range.end) - item.bytes_before(chunk.range.start);
            if !chunk.survey && chunk.range.end == item.task.len() {
                self.measurements[item.tensor] =
                    self.worker.take().map(|worker| worker.measurements()).unwrap_or_default();
            }
        } else {
            // Last, so that an unfinished output is never a valid file.
            self.schedule.literals.iter().for_each(|literal| literal.write(&mut step.output));
            self.finished = true;
        }
        if let Some(archive) = &self.schedule.archive {
            archive.absorb(&mut step.output, &mut self.checksums);
            if self.finished {
                archive.frame(&self.checksums).iter().for_each(|literal| literal.write(&mut step.output));
            }
        }
        self.steps_run += 1;
        Ok(())
    }

    /// How far the job is.
    pub fn progress(&self) -> Progress<'_> {
        let tensor = self.tensor.map_or("", |tensor| &self.schedule.report.tensors[tensor].name);
        Progress { done: self.done, total: self.schedule.work, tensor }
    }

    /// The plan's report, with what was measured.
    ///
    /// # Errors
    /// If a step has not been run.
    pub fn finish(self) -> Result<Report> {
        let report = self.schedule.report.clone();
        let distortions =
            self.into_measurements()?.into_iter().map(|tensor| tensor.into_iter().flatten().next());
        Ok(report.with_accuracy(distortions))
    }

    pub(crate) fn into_measurements(self) -> Result<Vec<Vec<Result<Distortion>>>> {
        self.finished
            .then_some(self.measurements)
            .ok_or_else(|| ErrorKind::Misuse.because("the job has steps left"))
    }
}
