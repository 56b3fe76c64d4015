//! Passes a tensor through, byte for byte.

use super::chunk::Chunk;
use super::concern::{Concern, NonFinite};
use crate::base::{Float, Place, Regions, Result};
use crate::values::Input;

#[derive(Clone)]
pub(crate) struct CopyBytes {
    pub array: Place,
    pub size: u64,
    pub target: Place,
    /// If the bytes are floats, which are then looked at on their way.
    pub float: Option<Float>,
    pub non_finite: NonFinite,
}

impl CopyBytes {
    /// A chunk is a multiple of so many bytes.
    pub(super) fn unit(&self) -> u64 {
        self.float.map_or(1, Float::bytes)
    }

    pub(super) fn run(
        &self,
        chunk: &Chunk,
        input: &Input<'_>,
        output: &mut Regions,
    ) -> Result<Option<Concern>> {
        let bytes = input.bytes(self.array, &chunk.range);
        output.put(self.target.plus(chunk.range.start), bytes);
        let Some(float) = self.float else { return Ok(None) };
        self.non_finite.check(float.view(bytes), chunk.range.start / float.bytes(), input.executor)
    }
}
