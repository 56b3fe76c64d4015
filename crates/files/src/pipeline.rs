//! Drives a job in three stages, which overlap.
//!
//! ```text
//! reading thread ─ filled ─▶ pool: kernels ─ encoded ─▶ calling thread: writes, progress
//!       ▲                                                     │
//!       └──────────────────────── spare ──────────────────────┘
//! ```
//!
//! A few steps go round with their buffers, which bounds the memory. A stage that ends, also by an error or a
//! panic, drops its ends of the channels, and that ends the others.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::{panic, thread};

use fewbits::Executor;
use fewbits_model::{Job, RunOptions, Step, Steps};
use fewbits_run::Session;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::cancel::CancelToken;
use crate::draft::Drafts;
use crate::error::{Error, Result};
use crate::observer::Observer;
use crate::progress::{Phase, Progress};
use crate::reader::Shelf;

/// One for each stage and one to spare.
const STEPS_IN_FLIGHT: usize = 4;

pub struct Pipeline {
    pool: ThreadPool,
}

/// A step that has been run, and how far that took the job.
struct Encoded {
    step: Step,
    done: u64,
    total: u64,
    tensor: String,
}

impl Pipeline {
    /// Starts so many threads for the kernels.
    pub fn new(threads: usize) -> Result<Self> {
        let pool = ThreadPoolBuilder::new().num_threads(threads).build().map_err(Error::no_threads)?;
        Ok(Self { pool })
    }

    pub fn executor(&self) -> Executor {
        let is_parallel = self.pool.current_num_threads() > 1;
        if is_parallel { Executor::new().parallel() } else { Executor::new() }
    }

    /// What a job for this pipeline is started with.
    pub fn options(&self) -> RunOptions {
        RunOptions::new().executor(self.executor())
    }

    /// Its stages take turns, since reading and writing are a small part of running a model.
    pub fn run_session<T: Send>(
        &self,
        mut session: Session<T>,
        mut files: Shelf<'_>,
        mut drafts: Option<&mut Drafts>,
        observer: &mut Observer,
    ) -> Result<T> {
        loop {
            observer.cancel.check()?;
            let result = self.pool.install(|| session.resume())?;
            if let Some(drafts) = &mut drafts {
                session.writes().try_for_each(|(extent, bytes)| drafts.write(extent, bytes))?;
            }
            let fewbits_run::Progress { done, total, activity, .. } = session.progress();
            observer.tell(Progress { phase: Phase::Running, done: *done, total: *total, name: activity });
            if let Some(result) = result {
                return Ok(result);
            }
            session.reads().try_for_each(|(extent, buffer)| files.read_into(extent, buffer))?;
        }
    }

    /// Runs all of a job's steps. One that writes nothing needs no drafts.
    pub fn run(
        &self,
        steps: Steps,
        job: &mut Job,
        files: Shelf<'_>,
        drafts: Option<&mut Drafts>,
        observer: &mut Observer,
    ) -> Result<()> {
        observer.tell(Progress { phase: Phase::Converting, done: 0, total: job.progress().total, name: "" });

        let (to_reader, spare) = channel();
        let (to_kernels, filled) = channel();
        let (to_writer, encoded) = channel();
        for _ in 0..STEPS_IN_FLIGHT {
            to_reader.send(Step::new()).expect("the receiver is still here");
        }
        let cancel = observer.cancel.clone();

        thread::scope(|threads| {
            let reader = thread::Builder::new()
                .spawn_scoped(threads, || read(steps, files, spare, to_kernels))
                .map_err(Error::no_threads)?;
            let mut encoding = Ok(());
            let writing = self.pool.in_place_scope(|pool| {
                pool.spawn(|_| encoding = encode(job, &cancel, filled, to_writer));
                write(drafts, observer, encoded, to_reader)
            });
            let reading = reader.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
            reading.and(writing).and(encoding)
        })
    }
}

fn read(
    mut steps: Steps,
    mut files: Shelf<'_>,
    spare: Receiver<Step>,
    to_kernels: Sender<Step>,
) -> Result<()> {
    for mut step in spare {
        if !steps.advance(&mut step) {
            break;
        }
        for (extent, buffer) in step.reads() {
            files.read_into(extent, buffer)?;
        }
        if to_kernels.send(step).is_err() {
            break;
        }
    }
    Ok(())
}

fn encode(
    job: &mut Job,
    cancel: &CancelToken,
    filled: Receiver<Step>,
    to_writer: Sender<Encoded>,
) -> Result<()> {
    for mut step in filled {
        cancel.check()?;
        job.run(&mut step)?;
        let fewbits_model::Progress { done, total, tensor, .. } = job.progress();
        if to_writer.send(Encoded { step, done, total, tensor: tensor.to_owned() }).is_err() {
            break;
        }
    }
    Ok(())
}

fn write(
    mut drafts: Option<&mut Drafts>,
    observer: &mut Observer,
    encoded: Receiver<Encoded>,
    to_reader: Sender<Step>,
) -> Result<()> {
    for Encoded { step, done, total, tensor } in encoded {
        if let Some(drafts) = &mut drafts {
            for (extent, bytes) in step.writes() {
                drafts.write(extent, bytes)?;
            }
        }
        // The reader ends first, while there are still steps to write.
        let _ = to_reader.send(step);
        observer.tell(Progress { phase: Phase::Converting, done, total, name: &tensor });
        observer.cancel.check()?;
    }
    Ok(())
}
