//! Stopping a call from outside.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{ErrorKind, Result};

/// Stops the calls of each [`Converter`](crate::Converter) that was given it or one of its clones.
///
/// A token stays cancelled, so take a new one for the next job.
#[derive(Clone, Debug, Default)]
pub struct CancelToken {
    own: Arc<AtomicBool>,
    parent: Option<Arc<AtomicBool>>,
}

impl CancelToken {
    /// A token that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks the calls to stop, from any thread or from a callback, and returns at once. Each call then cleans up and
    /// fails with [`ErrorKind::Cancelled`], unless it is already putting its finished output in place.
    pub fn cancel(&self) {
        self.own.store(true, Ordering::Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.parent.iter().chain([&self.own]).any(|flag| flag.load(Ordering::Relaxed))
    }

    /// A token for a part of the call, which this one cancels too, but not the other way round.
    pub(crate) fn child(&self) -> Self {
        Self { own: Arc::default(), parent: Some(Arc::clone(&self.own)) }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_cancelled() {
            return Err(ErrorKind::Cancelled.because("cancelled; nothing was written"));
        }
        Ok(())
    }
}
