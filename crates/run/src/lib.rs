//! Runs a language model one layer at a time, and leaves the I/O to its caller.
//!
//! A [`Calibration`] rounds a model's weights with the help of a text, and an [`Evaluation`] measures how far a GGUF
//! file's answers are from those of its source. Each runs as a [`Session`]: the caller resumes it, carries out its
//! writes, and fills its reads. `fewbits-files` does that for paths.
//!
//! The results are the same on every backend and with any number of threads.

#![warn(missing_debug_implementations)]

// Each module imports only from the groups above its own.
mod session;
mod text;

mod net;

mod cost;
mod tally;

mod calibrate;
mod evaluate;

pub use calibrate::Calibration;
pub use evaluate::{Evaluation, Loss, logits};
pub use session::{Progress, Session};
pub use text::Sample;

/// What these hold is not part of the API.
macro_rules! opaque {
    ($($name:ident $(<$parameter:ident>)?),*) => {$(
        impl$(<$parameter>)? std::fmt::Debug for $name$(<$parameter>)? {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

opaque!(Calibration, Evaluation, Sample, Session<T>);
