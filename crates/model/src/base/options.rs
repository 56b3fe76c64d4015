//! How a job runs.

use fewbits::Executor;

/// How a job runs. None of this changes the output.
#[derive(Clone, Copy, Debug)]
pub struct RunOptions {
    pub(crate) executor: Executor,
    pub(crate) measure: bool,
    pub(crate) chunk_values: u64,
}

impl RunOptions {
    /// The best backend on the calling thread, in chunks of 2^20 values, without measuring.
    pub fn new() -> Self {
        Self { executor: Executor::new(), measure: false, chunk_values: 1 << 20 }
    }

    /// Where the kernels run.
    #[must_use]
    pub fn executor(self, executor: Executor) -> Self {
        Self { executor, ..self }
    }

    /// Whether to decode each chunk again, so that the report has each tensor's [`Accuracy`](crate::Accuracy).
    #[must_use]
    pub fn measure(self, measure: bool) -> Self {
        Self { measure, ..self }
    }

    /// About how many values a step takes, from 1 to 2^24. It never takes less than one block.
    #[must_use]
    pub fn chunk_values(self, values: u64) -> Self {
        Self { chunk_values: values.clamp(1, 1 << 24), ..self }
    }
}

impl Default for RunOptions {
    fn default() -> Self {
        Self::new()
    }
}
