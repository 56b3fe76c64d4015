//! Passes a tensor through, byte for byte.

use super::chunk::Chunk;
use crate::base::{Place, Regions};
use crate::values::Input;

#[derive(Clone)]
pub(crate) struct CopyBytes {
    pub array: Place,
    pub size: u64,
    pub target: Place,
}

impl CopyBytes {
    pub(super) fn run(&self, chunk: &Chunk, input: &Input<'_>, output: &mut Regions) {
        output.put(self.target.plus(chunk.range.start), input.bytes(self.array, &chunk.range));
    }
}
