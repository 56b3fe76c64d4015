//! The piece of a task that one step runs.

use std::ops::Range;

use crate::base::Buffer;
use crate::values::Room;

#[derive(Clone, Debug)]
pub(crate) struct Chunk {
    pub pass: Pass,
    /// Of the task's values or, if it copies, of its bytes.
    pub range: Range<u64>,
}

impl Chunk {
    pub fn len(&self) -> usize {
        (self.range.end - self.range.start) as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pass {
    /// It only looks at the values, for a scheme that needs a statistic of the whole tensor.
    Survey,
    Write,
}

/// Buffers that all chunks of a job share.
#[derive(Default)]
pub(crate) struct Scratch {
    pub(super) room: Room,
    /// What an encoder makes of a chunk, part by part.
    pub(super) encoded: Vec<Buffer>,
    /// A chunk in `f32`.
    pub(super) floats: Buffer,
    pub(super) codec: Buffer,
    /// For the next task that holds its codes back. An allocator would keep several of that size once they are freed.
    pub(super) spare: Buffer,
}
