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
//!
//! The reading thread also downloads, as far as the next step needs. What it has to tell the caller goes the same way
//! as the steps.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::{panic, thread};

use fewbits::Executor;
use fewbits_model::{Job, RunOptions, Step, Steps};
use fewbits_run::Session;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::cancel::CancelToken;
use crate::draft::Drafts;
use crate::error::{Error, ErrorKind, Result};
use crate::observer::Observer;
use crate::progress::{Phase, Progress};
use crate::shelf::Shelf;

/// One for each stage and one to spare.
const STEPS_IN_FLIGHT: usize = 4;

pub struct Pipeline {
    pool: ThreadPool,
}

/// What one stage hands to the next.
enum Message<Work> {
    Work(Work),
    Notice(Notice),
}

/// From the reading thread, for the caller.
enum Notice {
    Downloaded { done: u64, total: u64, name: String },
    Warning(String),
}

/// Ends the reading thread's wait for the hub when it is dropped.
struct Leash(CancelToken);

impl Drop for Leash {
    fn drop(&mut self) {
        self.0.cancel();
    }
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
        // It reads out of order, and takes too long to be wasted on a damaged download.
        files.complete(observer)?;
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
            files.fill(session.reads(), observer)?;
        }
    }

    /// Runs all of a job's steps. One that writes nothing needs no drafts.
    pub fn run(
        &self,
        steps: Steps,
        job: &mut Job,
        mut files: Shelf<'_>,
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
        let cancel = observer.cancel.child();

        let [reading, encoding, writing] = thread::scope(|threads| {
            let reader = thread::Builder::new()
                .spawn_scoped(threads, || read(steps, &mut files, &cancel, spare, to_kernels))
                .map_err(Error::no_threads)?;
            let mut encoding = Ok(());
            let writing = self.pool.in_place_scope(|pool| {
                let _leash = Leash(cancel.clone());
                pool.spawn(|_| encoding = encode(job, &cancel, filled, to_writer));
                write(drafts, observer, encoded, to_reader)
            });
            let reading = reader.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
            Ok::<_, Error>([reading, encoding, writing])
        })?;
        // The leash cancels it when another stage has failed.
        reading.or_else(|error| if error.kind() == ErrorKind::Cancelled { Ok(()) } else { Err(error) })?;
        writing?;
        observer.cancel.check()?;
        // Also if encoding has failed: a damaged download is then the fault to name, and the next try needs a sound one.
        files.complete(observer)?;
        encoding
    }
}

fn read(
    mut steps: Steps,
    files: &mut Shelf<'_>,
    cancel: &CancelToken,
    spare: Receiver<Step>,
    to_kernels: Sender<Message<Step>>,
) -> Result<()> {
    // If nobody listens, the job is over.
    let tell = |notice| drop(to_kernels.send(Message::Notice(notice)));
    let mut observer = Observer {
        cancel: cancel.clone(),
        on_progress: Box::new(|Progress { done, total, name, .. }| {
            tell(Notice::Downloaded { done, total, name: name.to_owned() });
        }),
        on_warning: Box::new(|warning| tell(Notice::Warning(warning.to_owned()))),
    };
    for mut step in spare {
        if !steps.advance(&mut step) {
            break;
        }
        files.fill(step.reads(), &mut observer)?;
        if to_kernels.send(Message::Work(step)).is_err() {
            break;
        }
    }
    Ok(())
}

fn encode(
    job: &mut Job,
    cancel: &CancelToken,
    filled: Receiver<Message<Step>>,
    to_writer: Sender<Message<Encoded>>,
) -> Result<()> {
    for message in filled {
        cancel.check()?;
        let message = match message {
            Message::Notice(notice) => Message::Notice(notice),
            Message::Work(mut step) => {
                job.run(&mut step)?;
                let fewbits_model::Progress { done, total, tensor, .. } = job.progress();
                Message::Work(Encoded { step, done, total, tensor: tensor.to_owned() })
            }
        };
        if to_writer.send(message).is_err() {
            break;
        }
    }
    Ok(())
}

fn write(
    mut drafts: Option<&mut Drafts>,
    observer: &mut Observer,
    encoded: Receiver<Message<Encoded>>,
    to_reader: Sender<Step>,
) -> Result<()> {
    for message in encoded {
        match message {
            Message::Notice(Notice::Warning(warning)) => observer.warn(&[warning]),
            Message::Notice(Notice::Downloaded { done, total, name }) => {
                observer.tell(Progress { phase: Phase::Downloading, done, total, name: &name });
            }
            Message::Work(Encoded { step, done, total, tensor }) => {
                if let Some(drafts) = &mut drafts {
                    step.writes().try_for_each(|(extent, bytes)| drafts.write(extent, bytes))?;
                }
                // The reader ends first, while there are still steps to write.
                let _ = to_reader.send(step);
                observer.tell(Progress { phase: Phase::Converting, done, total, name: &tensor });
            }
        }
        observer.cancel.check()?;
    }
    Ok(())
}
