//! The decoder.

use super::BlockType::{self, *};
use super::{LEVELS, codes, scales};
use crate::rows::{InOut, InRows, RUN, RowKernel};
use crate::simd::{LANES, Lanes, One, Simd, Sixteen, Writer};
use crate::{Error, Result};

pub(super) struct Decode<'a>(pub BlockType, pub Writer<'a>);

impl<'a> RowKernel<InOut<'a, u8, f32>> for Decode<'a> {
    fn scalar(&self, run: usize, buffers: InOut<'a, u8, f32>) -> Result<()> {
        decode(One, self.0, self.1, run, buffers)
    }

    #[inline(always)]
    fn vector<S: Simd>(&self, simd: S, run: usize, buffers: InOut<'a, u8, f32>) -> Result<()> {
        let block = self.0;
        specialized!(block => decode(Sixteen(simd), block, self.1, run, buffers))
    }
}

#[inline(always)]
fn decode<'a, L: Lanes>(
    lanes: L,
    block: BlockType,
    writer: Writer<'a>,
    run: usize,
    (InRows(packed, _), InRows(values, _)): InOut<'a, u8, f32>,
) -> Result<()> {
    let table = LEVELS.map(|level| level.cast_unsigned() ^ 0x80);
    let zero = lanes.splat(if block == IQ4_NL { 128.0 } else { block.zero_code() });
    let (mut codes, mut scales, mut offsets) = ([0; 256], [0.0; LANES], [0.0; LANES]);
    let blocks = packed.chunks_exact(block.bytes()).zip(values.chunks_exact_mut(block.values()));
    for (index, (bytes, values)) in blocks.enumerate() {
        if !scales::read(block, bytes, &mut scales, &mut offsets) {
            let index = run * RUN / block.values() + index;
            return Err(Error::Corrupt { field: "block", index, problem: "without a finite scale" });
        }
        codes::unpack(block, bytes, &mut codes);
        for (vector, y) in values.chunks_exact_mut(L::COUNT).enumerate() {
            let i = vector * L::COUNT;
            let code = match block {
                IQ4_NL => lanes.look_up(&table, &codes[i..]),
                _ => lanes.load_bytes(&codes[i..]),
            };
            let (scale, offset) = (scales[i / block.group()], offsets[i / block.group()]);
            lanes.write(writer, lanes.splat(scale) * (code - zero) + lanes.splat(offset), y);
        }
    }
    Ok(())
}
