//! Runs the steps of a plan.

use std::sync::Arc;

use serde::Serialize;

use super::agenda::Agenda;
use super::ledger::Ledger;
use super::rounds::Round;
use super::step::{Action, Order, Step};
use super::window::Window;
use crate::base::{ErrorKind, Regions, Report, Result, RunOptions};
use crate::task::{Pass, Scratch, Worker};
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
    agenda: Arc<Agenda>,
    /// One for each output.
    ledgers: Vec<Ledger>,
    options: RunOptions,
    window: Window,
    scratch: Scratch,
    /// One for each task of the turn at hand.
    workers: Vec<Worker>,
    steps_run: u64,
    finished: bool,
    /// An output of the last round, and the index of its tensor in that one's report.
    tensor: Option<(usize, usize)>,
    done: u64,
    total: u64,
}

impl Job {
    pub(super) fn new(agenda: Arc<Agenda>, ledgers: Vec<Ledger>, options: RunOptions) -> Self {
        Self {
            ledgers,
            options,
            window: Window::default(),
            scratch: Scratch::default(),
            workers: Vec::new(),
            steps_run: 0,
            finished: false,
            tensor: None,
            done: 0,
            total: agenda.work(),
            agenda,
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
                self.ledgers.iter_mut().for_each(|ledger| ledger.close(&mut step.output));
                self.finished = true;
            }
        }
        self.steps_run += 1;
        Ok(())
    }

    fn run_round<'a>(&'a mut self, round: &Round, mut input: Input<'a>, writes: &mut Regions) -> Result<()> {
        let turn = self.agenda.turn(round.turn).expect("a round is of this agenda");
        if self.workers.is_empty() {
            self.workers.extend(turn.tasks().map(|task| task.start(self.options)));
        }
        self.window.lend_to(&mut input);
        let owners: Vec<_> = turn.owned_tasks().map(|(output, reading, _)| (output, reading)).collect();
        for (task, chunk) in &round.chunks {
            let (output, reading) = owners[*task];
            let ledger = &mut self.ledgers[output];
            let first_write = writes.len();
            let concern =
                self.workers[*task].run(chunk, &input, &mut self.scratch, writes).map_err(|error| {
                    let name = reading.portion.name.as_deref().unwrap_or(ledger.tensor_name(reading.tensor));
                    error.in_file(&reading.file_name).in_tensor(name)
                })?;
            ledger.relocate(writes, first_write);
            if let Some(concern) = concern {
                ledger.concerns.entry(concern).or_default().insert(reading.tensor);
            }
            self.tensor = Some((output, reading.tensor));
        }
        if round.ends_pass && round.pass == Pass::Write {
            let measurements: Vec<_> = self.workers.drain(..).map(Worker::finish).collect();
            if measurements.iter().any(|measurement| *measurement != Ok(None)) {
                for ((output, reading), measurement) in owners.into_iter().zip(measurements) {
                    self.ledgers[output].measurements[reading.tensor].push(measurement);
                }
            }
        }
        // Tasks of different lengths are not at the same share of their work.
        self.done = self.done.max(round.done);
        Ok(())
    }

    /// How far the job is.
    pub fn progress(&self) -> Progress<'_> {
        let tensor = self.tensor.map_or("", |(output, tensor)| self.ledgers[output].tensor_name(tensor));
        Progress { done: self.done, total: self.total, tensor }
    }

    /// The plan's report, with what was measured, and with the warnings that only the data could give. The job of
    /// a set has one for each output, which [`PlanSet::finish`](crate::PlanSet::finish) gives.
    ///
    /// # Errors
    /// If a step has not been run.
    pub fn finish(self) -> Result<Report> {
        Ok(self.into_ledgers()?.swap_remove(0).into_report())
    }

    pub(crate) fn into_reports(self) -> Result<Vec<Report>> {
        Ok(self.into_ledgers()?.into_iter().map(Ledger::into_report).collect())
    }

    pub(super) fn into_ledgers(self) -> Result<Vec<Ledger>> {
        if !self.finished {
            return Err(ErrorKind::Misuse.because("the job has steps left"));
        }
        Ok(self.ledgers)
    }
}
