//! Work that pauses for its reads and writes.
//!
//! The work is an `async` function, so that it reads as the loops that it is. Nothing ever wakes it: at each `await` it
//! leaves on a desk what it needs, and the caller sees to that and polls it again.

use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};

use fewbits::Executor;
use fewbits_model::{ErrorKind, Extent, Job, Result, Step, Steps};
use serde::Serialize;

/// How far a [`Session`] is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// In multiplications and additions. It never falls.
    pub done: u64,
    /// What `done` is at the end.
    pub total: u64,
    /// For people, such as `rounding layer 3 of 30`.
    pub activity: String,
}

/// Gives a `T` in the end. Until then, each [`resume`](Self::resume) leaves bytes to write and bytes to read.
pub struct Session<T> {
    /// Until it has ended.
    work: Option<Work<T>>,
    /// The two change places while the work runs.
    desk: Desk,
    shared: Arc<Mutex<Desk>>,
}

type Work<T> = Pin<Box<dyn Future<Output = Result<T>> + Send>>;

#[derive(Default)]
struct Desk {
    /// One whose reads are to be filled, and what to add to the numbers of their files.
    step: Option<(Step, usize)>,
    writes: Vec<(Extent, Vec<u8>)>,
    progress: Progress,
    /// What `done` is after the activity at hand.
    due: u64,
}

impl<T> Session<T> {
    /// Earlier sessions have `done` so much of the `total`.
    pub(crate) fn new<F>(executor: Executor, done: u64, total: u64, work: impl FnOnce(Port) -> F) -> Self
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let shared = Arc::default();
        let work = work(Port { desk: Arc::clone(&shared), executor });
        let progress = Progress { done, total, activity: String::new() };
        Self { work: Some(Box::pin(work)), desk: Desk { progress, due: done, ..Desk::default() }, shared }
    }

    /// Does the next piece of work, for which the [`reads`](Self::reads) must have been filled. The last piece gives
    /// the result, and may have [`writes`](Self::writes) like any other.
    ///
    /// # Errors
    /// If a tensor cannot be decoded or encoded. The session is then over.
    pub fn resume(&mut self) -> Result<Option<T>> {
        let mut work = self.work.take().ok_or_else(|| ErrorKind::Misuse.because("the session has ended"))?;
        self.desk.writes.clear();
        mem::swap(&mut self.desk, &mut lock(&self.shared));
        let outcome = work.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        mem::swap(&mut self.desk, &mut lock(&self.shared));
        if let Poll::Ready(result) = outcome {
            self.desk.progress.done = self.desk.due;
            return result.map(Some);
        }
        self.work = Some(work);
        Ok(None)
    }

    /// The source bytes that the next piece needs, each with the buffer to read them into.
    pub fn reads(&mut self) -> impl Iterator<Item = (Extent, &mut [u8])> {
        self.desk.step.iter_mut().flat_map(|(step, first_file)| {
            step.reads().map(|(mut extent, buffer)| {
                extent.file += *first_file;
                (extent, buffer)
            })
        })
    }

    /// The output bytes that the last piece made.
    pub fn writes(&self) -> impl Iterator<Item = (Extent, &[u8])> {
        self.desk.writes.iter().map(|(extent, bytes)| (*extent, &bytes[..]))
    }

    /// How far it is.
    pub fn progress(&self) -> &Progress {
        &self.desk.progress
    }
}

/// The work's side of a session.
pub(crate) struct Port {
    desk: Arc<Mutex<Desk>>,
    pub executor: Executor,
}

impl Port {
    /// Ends one activity, and begins one of so many operations.
    pub fn begin(&self, activity: String, operations: u64) {
        let mut desk = lock(&self.desk);
        desk.progress.activity = activity;
        desk.progress.done = desk.due;
        desk.due += operations;
    }

    /// Counts some of the activity's operations as done, and lets the caller show that, or stop.
    pub async fn spend(&self, operations: u64) {
        {
            let mut desk = lock(&self.desk);
            desk.progress.done = desk.due.min(desk.progress.done + operations);
        }
        pause().await;
    }

    pub fn write(&self, extent: Extent, bytes: Vec<u8>) {
        lock(&self.desk).writes.push((extent, bytes));
    }

    /// Runs a job whose files are numbered from `first_file` on, and gives `take` each of its writes.
    pub async fn run(
        &self,
        (mut steps, mut job): (Steps, Job),
        first_file: usize,
        mut take: impl FnMut(Extent, &[u8]),
    ) -> Result<Job> {
        let mut step = Step::new();
        while steps.advance(&mut step) {
            lock(&self.desk).step = Some((step, first_file));
            pause().await;
            (step, _) = lock(&self.desk).step.take().expect("the caller only borrows it");
            job.run(&mut step)?;
            step.writes().for_each(|(extent, bytes)| take(extent, bytes));
        }
        Ok(job)
    }
}

fn lock(desk: &Mutex<Desk>) -> MutexGuard<'_, Desk> {
    desk.lock().expect("nothing panics while it has the desk")
}

async fn pause() {
    let mut has_paused = false;
    poll_fn(|_| if mem::replace(&mut has_paused, true) { Poll::Ready(()) } else { Poll::Pending }).await;
}
