//! The decoder of every type: `scale * level + offset`, with each product and sum rounded as ggml's is.

use super::block::{Block, MOST_VALUES, Operation};
use crate::rows::{InOut, InRows, RUN, RowKernel};
use crate::simd::{LANES, Lanes, One, Simd, Sixteen, Writer};
use crate::{Error, Executor, Result};

/// A call whose lengths have been checked.
pub(super) struct Decode<'a> {
    pub executor: Executor,
    pub packed: &'a [u8],
    pub values: &'a mut [f32],
}

impl Operation for Decode<'_> {
    type Output = Result<()>;

    fn run<B: Block, const N: usize>(self) -> Result<()> {
        let Self { executor, packed, values } = self;
        let blocks: &[B] = bytemuck::cast_slice(packed);
        let kernel = DecodeRun { writer: Writer::new(values.len()) };
        let runs = values.len().div_ceil(RUN);
        executor.for_rows(&kernel, runs, RUN, (InRows(blocks, RUN / B::VALUES), InRows(values, RUN)))
    }
}

/// Decodes [`RUN`] values at a time.
struct DecodeRun<'a> {
    writer: Writer<'a>,
}

impl<'a, B: Block> RowKernel<InOut<'a, B, f32>> for DecodeRun<'a> {
    fn scalar(&self, run: usize, (InRows(blocks, _), InRows(values, _)): InOut<'a, B, f32>) -> Result<()> {
        decode(One, self.writer, run, blocks, values)
    }

    #[inline(always)]
    fn vector<S: Simd>(
        &self,
        simd: S,
        run: usize,
        (InRows(blocks, _), InRows(values, _)): InOut<'a, B, f32>,
    ) -> Result<()> {
        decode(Sixteen(simd), self.writer, run, blocks, values)
    }
}

#[inline(always)]
fn decode<'a, L: Lanes, B: Block>(
    lanes: L,
    writer: Writer<'a>,
    run: usize,
    blocks: &[B],
    values: &'a mut [f32],
) -> Result<()> {
    let mut codes = [0; MOST_VALUES];
    let mut scales = [0.0; LANES];
    let mut offsets = [0.0; LANES];
    for (index, (block, values)) in blocks.iter().zip(values.chunks_exact_mut(B::VALUES)).enumerate() {
        if !block.is_finite() {
            let index = run * (RUN / B::VALUES) + index;
            return Err(Error::Corrupt { field: "block", index, problem: "without a finite scale" });
        }
        block.read_scales(&mut scales, &mut offsets);
        block.read_codes(&mut codes[..B::VALUES]);
        for (vector, target) in values.chunks_exact_mut(L::COUNT).enumerate() {
            let start = vector * L::COUNT;
            let group = start / B::GROUP;
            let scaled = lanes.splat(scales[group]) * B::LEVELS.decode(lanes, &codes[start..]);
            let value = if B::LEVELS.has_offset() { scaled + lanes.splat(offsets[group]) } else { scaled };
            lanes.write(writer, value, target);
        }
    }
    Ok(())
}
