//! Runs the steps of a plan.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;

use super::rounds::Round;
use super::step::{Action, Order, Step};
use super::window::Window;
use crate::base::{ErrorKind, Regions, Report, Result, RunOptions};
use crate::container::zip::Archive;
use crate::task::{Concern, Measurement, Pass, Schedule, Scratch, Worker};
use crate::values::Input;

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
    zip: Option<Zip>,
    window: Window,
    scratch: Scratch,
    /// One for each task of the tensor at hand.
    workers: Vec<Worker>,
    /// For each tensor of the report, one for each of its tasks, or none if nothing was measured.
    measurements: Vec<Vec<Measurement>>,
    /// The tensors that each is about, by their indices in the report.
    concerns: BTreeMap<Concern, BTreeSet<usize>>,
    steps_run: u64,
    finished: bool,
    /// The tensor of the last round, by its index in the report.
    tensor: Option<usize>,
    done: u64,
    total: u64,
}

/// An archive that is being written.
struct Zip {
    archive: Archive,
    checksums: Vec<u32>,
}

impl Job {
    pub(super) fn new(schedule: Arc<Schedule>, archive: Option<Archive>, options: RunOptions) -> Self {
        Self {
            options,
            zip: archive.map(|archive| Zip { checksums: archive.zero_checksums(), archive }),
            window: Window::default(),
            scratch: Scratch::default(),
            workers: Vec::new(),
            measurements: vec![Vec::new(); schedule.report.tensors.len()],
            concerns: BTreeMap::new(),
            steps_run: 0,
            finished: false,
            tensor: None,
            done: 0,
            total: schedule.work(),
            schedule,
        }
    }

    /// Runs a step whose reads have been filled. Steps must come in their order.
    ///
    /// # Errors
    /// If the data cannot be encoded or decoded. The job is then over.
    pub fn run(&mut self, step: &mut Step) -> Result<()> {
        let order = step.order.take().filter(|order| order.number == self.steps_run);
        let Some(Order { arrays, to_hold, action, .. }) = order else {
            return Err(ErrorKind::Misuse.because("a step is out of order"));
        };
        self.window.slide_to(&to_hold);
        let mut input = Input::new(self.options.executor);
        for (array, (extent, bytes)) in arrays.into_iter().zip(step.input.iter()) {
            let offset = extent.offset - array.offset;
            if !self.window.fill(array, offset, bytes) {
                input.insert(array, offset, bytes);
            }
        }
        match action {
            Action::Gather => {}
            Action::Run(round) => self.run_round(&round, input, &mut step.output)?,
            Action::Finish => {
                for literal in &self.schedule.literals {
                    step.output.put(literal.place, &literal.bytes);
                }
                self.finished = true;
            }
        }
        if let Some(Zip { archive, checksums }) = &mut self.zip {
            archive.checksum_and_relocate(&mut step.output, checksums);
            if self.finished {
                for literal in archive.frame(checksums) {
                    step.output.put(literal.place, &literal.bytes);
                }
            }
        }
        self.steps_run += 1;
        Ok(())
    }

    fn run_round<'a>(&'a mut self, round: &Round, mut input: Input<'a>, output: &mut Regions) -> Result<()> {
        let reading = &self.schedule.readings[round.reading];
        if self.workers.is_empty() {
            self.workers.extend(reading.tasks().iter().map(|task| task.start(self.options)));
        }
        self.window.lend_to(&mut input);
        for (task, chunk) in &round.chunks {
            let concern =
                self.workers[*task].run(chunk, &input, &mut self.scratch, output).map_err(|error| {
                    let whole = &self.schedule.report.tensors[reading.tensor].name;
                    error
                        .in_file(&reading.file_name)
                        .in_tensor(reading.portion.name.as_deref().unwrap_or(whole))
                })?;
            if let Some(concern) = concern {
                self.concerns.entry(concern).or_default().insert(reading.tensor);
            }
        }
        if round.ends_pass && round.pass == Pass::Write {
            let measurements: Vec<_> = self.workers.drain(..).map(Worker::finish).collect();
            if measurements.iter().any(|measurement| *measurement != Ok(None)) {
                self.measurements[reading.tensor].extend(measurements);
            }
        }
        self.tensor = Some(reading.tensor);
        // Tasks of different lengths are not at the same share of their work.
        self.done = self.done.max(round.done);
        Ok(())
    }

    /// How far the job is.
    pub fn progress(&self) -> Progress<'_> {
        let tensor = self.tensor.map_or("", |tensor| &self.schedule.report.tensors[tensor].name);
        Progress { done: self.done, total: self.total, tensor }
    }

    /// The plan's report, with what was measured, and with the warnings that only the data could give.
    ///
    /// # Errors
    /// If a step has not been run.
    pub fn finish(self) -> Result<Report> {
        let mut report = self.schedule.report.clone();
        for (concern, tensors) in &self.concerns {
            let warning = concern.warning(tensors.iter().map(|&tensor| &report.tensors[tensor].name));
            report.warnings.push(warning);
        }
        if let Some(zip) = &self.zip {
            report = report.into_one_file(zip.archive.size());
        }
        // Outside a comparison a tensor's tasks are those of its experts.
        let total = |of_tensor: Vec<Measurement>| {
            of_tensor.into_iter().flatten().flatten().reduce(|mut total, distortion| {
                total += distortion;
                total
            })
        };
        let distortions = self.into_measurements()?.into_iter().map(total);
        Ok(report.with_accuracy(distortions))
    }

    pub(super) fn into_measurements(self) -> Result<Vec<Vec<Measurement>>> {
        if !self.finished {
            return Err(ErrorKind::Misuse.because("the job has steps left"));
        }
        Ok(self.measurements)
    }
}
