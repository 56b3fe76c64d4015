//! Tasks: what happens to one tensor, chunk by chunk. They know no file format.

mod compare;
mod decode;
mod encode;
mod prepare;
mod reveal;
mod transfer;
mod widen;

use std::ops::Range;
use std::sync::Arc;

use fewbits::{Distortion, Executor, min_max};

pub(crate) use compare::Compare;
pub(crate) use decode::{Decode, Origin};
pub(crate) use encode::{DECIMAL_WIDTH, Encode, Target};
pub(crate) use prepare::{Preparation, Prepare};
pub(crate) use reveal::Reveal;
pub(crate) use transfer::Transfer;
pub(crate) use widen::Widen;

use crate::buffer::Buffer;
use crate::scheme::Codec;
use crate::step::{Chunk, Regions};
use crate::{Result, RunOptions};

/// The side of a task that does not depend on the data.
pub(crate) trait Task: Send + Sync {
    /// The number of units, which are values or bytes.
    fn len(&self) -> u64;
    /// Whether it first looks at all of its input, and then reads it again.
    fn surveys(&self) -> bool {
        false
    }
    /// Where a chunk of about `size` units from `start` ends. This may be past the last unit.
    fn chunk_end(&self, start: u64, size: u64) -> u64;
    fn reads(&self, chunk: &Chunk, input: &mut Regions);
    fn start(self: Arc<Self>, options: RunOptions) -> Box<dyn Worker>;
    /// What it takes to encode about so many of the tensor's first values. `None` for a task that encodes nothing.
    fn sample(&self, _values: u64) -> Option<Sample> {
        None
    }
}

/// The start of a task, which can be run as if there were no more.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    pub units: u64,
    pub source_bytes: u64,
    pub values: u64,
    /// The length of a row, as the encoder gets it.
    pub columns: u64,
    /// As for [`Codec::group`].
    pub group: Option<u64>,
}

/// A task under way.
pub(crate) trait Worker: Send {
    fn run(
        &mut self,
        chunk: &Chunk,
        input: &[Buffer],
        scratch: &mut Scratch,
        output: &mut Regions,
    ) -> Result<()>;
    /// The error of each scheme that was measured, or why it failed.
    fn measurements(&self) -> Vec<Result<Distortion>> {
        Vec::new()
    }
}

/// Buffers that all tasks of a job share.
#[derive(Default)]
pub(crate) struct Scratch {
    parts: Vec<Buffer>,
    /// The last chunk that was measured, as it decodes.
    values: Buffer,
    /// The same chunk as it was, if a task asks for it.
    originals: Option<Buffer>,
    codec: Buffer,
}

/// Decodes a chunk. Next to the largest `f32`, a grid point can round to infinity, which no source held.
fn decode_finite(
    codec: &dyn Codec,
    parts: &[Buffer],
    values: &mut [f32],
    scratch: &mut Buffer,
    executor: Executor,
) -> fewbits::Result<()> {
    codec.decode(parts, values, scratch, executor)?;
    // The test has a vector kernel, which the mend lacks in WebAssembly.
    if min_max(values, executor).is_err() {
        values.iter_mut().for_each(|value| *value = value.clamp(f32::MIN, f32::MAX));
    }
    Ok(())
}

/// The bytes of some elements of an array that starts at `offset`.
fn bytes_of(offset: u64, elements: &Range<u64>, element_bytes: u64) -> Range<u64> {
    offset + elements.start * element_bytes..offset + elements.end * element_bytes
}
