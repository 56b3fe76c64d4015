//! The reader's side of a scheme: how one tensor is stored, and how it decodes.

use std::ops::Range;
use std::panic::RefUnwindSafe;

use bytemuck::Pod;
use fewbits::{Distortion, Executor, min_max};

use crate::base::{Buffer, Dtype, Floats, with_slice};

/// A step holds at least one row, so this bounds memory.
const MAX_ROW_LENGTH: u64 = 1 << 21;

/// A scheme with its parameters, for a tensor of one shape.
pub(crate) trait Codec: Send + Sync + RefUnwindSafe {
    /// The first holds the codes.
    fn parts(&self) -> Vec<Part>;

    /// How many neighbouring values share one scale, unless all do.
    fn values_per_scale(&self) -> Option<u64>;

    /// Whether the scheme is wanted even where it saves nothing.
    fn may_grow(&self) -> bool {
        false
    }

    /// The fewest values that are encoded or decoded at once, such as a block or a row.
    fn unit(&self) -> u64;

    /// Where a chunk of about `size` values from `start`, the start of a unit, ends. This may be past the tensor.
    fn chunk_end(&self, start: u64, size: u64) -> u64 {
        start + whole_units(size, self.unit())
    }

    /// The elements of each part that a chunk needs. Those of two chunks are the same or do not overlap.
    fn elements(&self, chunk: &Range<u64>) -> Vec<Range<u64>>;

    fn decode(
        &self,
        parts: &Parts<'_>,
        values: &mut [f32],
        scratch: &mut Buffer,
        executor: Executor,
    ) -> fewbits::Result<()>;
}

/// One of the arrays that a quantized tensor is stored as.
pub(crate) struct Part {
    pub role: &'static str,
    pub dtype: Dtype,
    pub shape: Vec<u64>,
}

impl Part {
    pub fn size(&self) -> u64 {
        self.dtype.size(&self.shape).unwrap_or(u64::MAX)
    }

    /// The bytes of some of its elements.
    pub fn bytes_of(&self, elements: &Range<u64>) -> Range<u64> {
        elements.start * self.dtype.bytes()..elements.end * self.dtype.bytes()
    }
}

/// A chunk's elements of each part, aligned to the part's type.
pub(crate) struct Parts<'a>(pub Vec<&'a [u8]>);

impl Parts<'_> {
    pub(super) fn get<T: Pod>(&self, index: usize) -> &[T] {
        bytemuck::cast_slice(self.0[index])
    }

    pub(super) fn last<T: Pod>(&self) -> &[T] {
        self.get(self.0.len() - 1)
    }
}

/// Decodes a chunk. Next to the largest `f32`, a grid point can round to infinity, which no source held.
pub(crate) fn decode_finite(
    codec: &dyn Codec,
    parts: &Parts<'_>,
    values: &mut [f32],
    scratch: &mut Buffer,
    executor: Executor,
) -> fewbits::Result<()> {
    codec.decode(parts, values, scratch, executor)?;
    // The test has a vector kernel, which the mend lacks in WebAssembly.
    if min_max(values, executor).is_err() {
        make_finite(values);
    }
    Ok(())
}

/// Decodes as [`decode_finite`] does, and compares. The comparison shows an infinity, which saves a pass.
pub(crate) fn distortion_of(
    original: Floats<'_>,
    codec: &dyn Codec,
    parts: &Parts<'_>,
    decoded: &mut [f32],
    scratch: &mut Buffer,
    executor: Executor,
) -> fewbits::Result<Distortion> {
    let compare = |decoded: &[f32]| with_slice!(original => Distortion::between(original, decoded, executor));
    codec.decode(parts, decoded, scratch, executor)?;
    let distortion = compare(decoded)?;
    if distortion.max_error().is_finite() {
        return Ok(distortion);
    }
    make_finite(decoded);
    compare(decoded)
}

fn make_finite(values: &mut [f32]) {
    values.iter_mut().for_each(|value| *value = value.clamp(f32::MIN, f32::MAX));
}

/// The most values up to `size` that are whole units, and at least one unit.
pub(crate) fn whole_units(size: u64, unit: u64) -> u64 {
    (size / unit).max(1) * unit
}

/// A row is one index of the first axis, with the other axes flattened. A vector is a single row.
pub(crate) fn row_length(shape: &[u64]) -> u64 {
    let axes = if shape.len() > 1 { &shape[1..] } else { shape };
    axes.iter().fold(1, |length, &extent| length.saturating_mul(extent))
}

/// For a scheme that needs whole rows: their length, or why it cannot take them.
pub(crate) fn checked_row_length(shape: &[u64]) -> Result<u64, String> {
    match row_length(shape) {
        0 => Err("its rows are empty".to_owned()),
        length @ ..=MAX_ROW_LENGTH => Ok(length),
        length => Err(format!("the row length is {length}, but must be at most {MAX_ROW_LENGTH}")),
    }
}
