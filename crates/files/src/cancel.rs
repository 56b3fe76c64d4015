//! Stopping a call from outside.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{ErrorKind, Result};

/// Stops the calls of each [`Converter`](crate::Converter) that was given it or one of its clones.
///
/// A token stays cancelled, so take a new one for the next job.
#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<AtomicBool>);

impl CancelToken {
    /// A token that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks the calls to stop, from any thread or from a callback, and returns at once. Each call then cleans up and
    /// fails with [`ErrorKind::Cancelled`], unless it is already putting its finished output in place.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_cancelled() {
            return Err(ErrorKind::Cancelled.because("cancelled; nothing was written"));
        }
        Ok(())
    }
}
