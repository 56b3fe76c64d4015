//! The writer's side of a scheme.

use serde_json::Value;

use crate::base::{Buffer, Floats, Result, RunOptions};

/// A scheme with the user's settings, for any tensor.
pub(crate) trait Method: Send + Sync {
    /// What a file must record, so that a reader can make the codec.
    fn parameters(&self) -> Value {
        Value::Null
    }

    /// Whether the encoder needs to see a whole tensor before it starts.
    fn surveys(&self) -> bool;

    /// Whether tiny values can be lost, because their scale is below the least `f16`.
    fn has_f16_scales(&self) -> bool {
        false
    }

    /// Whether nearly all of its error is that of the few values that it clips.
    fn errs_by_outliers(&self) -> bool {
        false
    }

    /// Only called with a shape that the scheme has a codec for.
    fn encoder(&self, name: &str, shape: &[u64], options: RunOptions) -> Box<dyn Encoder>;
}

/// A method at work on one tensor. Its chunks come in order, cut by the codec; `first` is the index of a chunk's
/// first value.
pub(crate) trait Encoder: Send {
    fn survey(&mut self, _values: Floats<'_>, _first: u64) -> Result<()> {
        Ok(())
    }

    /// Fills the chunk's elements of every part.
    fn encode(&mut self, values: Floats<'_>, first: u64, parts: &mut [Buffer]) -> Result<()>;
}
