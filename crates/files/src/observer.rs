//! The caller's side of a running call: what it is told, and its way to stop it.

use fewbits_model::printable;

use crate::cancel::CancelToken;
use crate::progress::Progress;

pub struct Observer<'a> {
    pub cancel: CancelToken,
    pub on_progress: Box<dyn FnMut(Progress<'_>) + Send + 'a>,
    pub on_warning: Box<dyn FnMut(&str) + Send + 'a>,
}

impl Observer<'_> {
    /// One that listens to nothing, and never cancels.
    pub fn idle() -> Self {
        Self { cancel: CancelToken::new(), on_progress: Box::new(|_| {}), on_warning: Box::new(|_| {}) }
    }

    pub fn tell(&mut self, progress: Progress<'_>) {
        (self.on_progress)(progress);
    }

    pub fn warn(&mut self, warnings: &[String]) {
        for warning in warnings {
            (self.on_warning)(&printable(warning));
        }
    }
}
