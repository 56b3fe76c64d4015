//! Waits that a cancel ends.
//!
//! A thread that is blocked on a socket cannot be woken. So a helper thread does the blocking, and the caller waits
//! for its answer with an eye on the token. After a cancel the helper is left behind. It holds a connection and no
//! file, and ends when that answers or times out.

use std::io::Read;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use super::connection::Connections;
use super::patience::{Fault, Patience, Try, Wait};
use crate::cancel::CancelToken;
use crate::error::{Error, Result};
use crate::observer::Observer;

/// How often the token is looked at: soon enough for a cancel to feel immediate.
pub const GLANCE: Duration = Duration::from_millis(50);

/// The most that is read of a body at once.
const PIECE_BYTES: usize = 1 << 18;

/// The tries since the last progress.
pub struct Retries {
    patience: Patience,
    since: Instant,
    /// The last fault, if it was one that passes.
    passing: Option<Fault>,
}

impl Retries {
    pub fn new(patience: Patience) -> Self {
        Self { patience, since: Instant::now(), passing: None }
    }

    /// Starts the count anew, so that a long job outlasts any number of breaks.
    pub fn note_progress(&mut self) {
        *self = Self::new(self.patience.renewed());
    }

    /// After brief tries have ended in `error`: waits with full patience after all, if that can help.
    pub fn insist(&mut self, error: Error, observer: &mut Observer) -> Result<()> {
        let fault = self.passing.take().ok_or(error)?;
        *self = Self::new(Patience::default());
        self.wait_after(fault, observer)
    }

    /// Returns when it is time for the next try, and fails if there is to be none.
    pub fn wait_after(&mut self, fault: Fault, observer: &mut Observer) -> Result<()> {
        self.passing = match &fault {
            Fault::Passing { cause, demand } => {
                Some(Fault::Passing { cause: cause.clone(), demand: *demand })
            }
            _ => None,
        };
        let Wait { duration, notice } = self.patience.after(fault, self.since.elapsed())?;
        observer.warn(notice.as_slice());
        pause(&observer.cancel, duration)
    }
}

pub fn pause(cancel: &CancelToken, duration: Duration) -> Result<()> {
    let start = Instant::now();
    while let Some(left) = duration.checked_sub(start.elapsed()) {
        cancel.check()?;
        thread::sleep(left.min(GLANCE));
    }
    Ok(())
}

/// Has a helper thread make a request.
pub fn for_answer<T: Send + 'static>(
    cancel: &CancelToken,
    request: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    cancel.check()?;
    let (sender, answer) = sync_channel(1);
    spawn(move || {
        // After a cancel, nobody listens.
        let _ = sender.send(request());
    })?;
    Ok(receive(cancel, &answer)?.expect("a request does not panic"))
}

/// The body of a response, which a helper thread reads.
pub struct Incoming(Receiver<Try<Vec<u8>>>);

impl Incoming {
    /// The helper stops reading while `backlog` pieces wait.
    pub fn start<Body: Read>(
        connections: &Arc<Connections>,
        backlog: usize,
        request: impl FnOnce() -> Try<Body> + Send + 'static,
    ) -> Result<Self> {
        let (sender, pieces) = sync_channel(backlog);
        let connections = Arc::clone(connections);
        spawn(move || {
            let outcome = request().and_then(|mut body| {
                let mut buffer = vec![0; PIECE_BYTES];
                loop {
                    let count = body.read(&mut buffer).map_err(|cause| connections.broken(cause))?;
                    if count == 0 || sender.send(Ok(buffer[..count].to_vec())).is_err() {
                        return Ok(());
                    }
                }
            });
            // After a cancel, nobody listens.
            let _ = outcome.map_err(|fault| sender.send(Err(fault)));
        })?;
        Ok(Self(pieces))
    }

    /// The next piece, or why there is none. `None` is the end.
    pub fn next_piece(&self, cancel: &CancelToken) -> Result<Option<Try<Vec<u8>>>> {
        receive(cancel, &self.0)
    }
}

fn spawn(helper: impl FnOnce() + Send + 'static) -> Result<()> {
    thread::Builder::new().spawn(helper).map(drop).map_err(Error::no_threads)
}

/// `None` once the sender has ended.
fn receive<T>(cancel: &CancelToken, receiver: &Receiver<T>) -> Result<Option<T>> {
    loop {
        cancel.check()?;
        match receiver.recv_timeout(GLANCE) {
            Ok(message) => return Ok(Some(message)),
            Err(RecvTimeoutError::Disconnected) => return Ok(None),
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
}
