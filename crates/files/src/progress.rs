//! How far a call is.

/// What a call is busy with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// Fetching one file from the hub. Each file has a count of its own, which starts at what the cache has of it.
    /// Weights are converted while they arrive, so this count and the next take turns.
    Downloading,
    /// Encoding, decoding or comparing tensors. One count, from 0, covers the source's bytes; a tensor that is read
    /// twice counts twice.
    Converting,
    /// Running the model on a text, to calibrate or to evaluate. One count covers its operations, and the name tells
    /// the layer.
    Running,
}

/// How far a count is. `done` never falls, and unless the call fails it ends at `total`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// What is being counted.
    pub phase: Phase,
    /// How much is dealt with.
    pub done: u64,
    /// What `done` is at the end.
    pub total: u64,
    /// The file or the tensor at hand, or nothing before the first. It comes from the source, so pass it through
    /// [`printable`](crate::printable) before it goes to a terminal.
    pub name: &'a str,
}

impl Progress<'_> {
    /// `done` over `total`, from 0 to 1. With nothing to do it is 1.
    pub fn fraction(&self) -> f64 {
        if self.total == 0 { 1.0 } else { self.done as f64 / self.total as f64 }
    }
}
