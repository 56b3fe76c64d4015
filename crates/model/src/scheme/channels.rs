//! What the schemes share that have one range for a tensor, or one for each of its rows.

use fewbits::{Executor, min_max};

use super::codec::checked_row_length;
use super::setting::Setting;
use crate::base::{Error, Floats, Result, with_slice};

pub(super) const PER_CHANNEL: Setting =
    Setting::flag("per-channel", "A range for each row, and not one for the tensor");

/// The length of a channel, if there is one for each row.
pub(super) fn channel_length(per_channel: bool, shape: &[u64]) -> Result<Option<u64>, String> {
    per_channel.then(|| checked_row_length(shape)).transpose()
}

/// The range of a whole tensor, widened to include 0, as its survey finds it.
#[derive(Clone, Copy, Default)]
pub(super) struct TensorRange {
    pub min: f32,
    pub max: f32,
}

impl TensorRange {
    pub fn add(&mut self, values: Floats<'_>, first: u64, executor: Executor) -> Result<()> {
        let (min, max) = with_slice!(values => min_max(values, executor))
            .map_err(|error| Error::from_encoder(error, first))?;
        *self = Self { min: self.min.min(min), max: self.max.max(max) };
        Ok(())
    }
}
