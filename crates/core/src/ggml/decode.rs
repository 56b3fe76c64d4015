//! The decoder.

use super::BlockType::{self, *};
use super::{LEVELS, codes, scales};
use crate::rows::{InOut, InRows, RowKernel};
use crate::simd::{LANES, Lanes, One, Simd, Sixteen};
use crate::{Error, Result};

/// The values of one step: whole blocks of every type.
pub(super) const RUN: usize = 256;

pub(super) struct Decode(pub BlockType);

impl RowKernel<InOut<'_, u8, f32>> for Decode {
    fn scalar(&self, run: usize, buffers: InOut<'_, u8, f32>) -> Result<()> {
        self.decode(One, run, buffers)
    }

    #[inline(always)]
    fn vector<S: Simd>(&self, simd: S, run: usize, buffers: InOut<'_, u8, f32>) -> Result<()> {
        self.decode(Sixteen(simd), run, buffers)
    }
}

impl Decode {
    #[inline(always)]
    fn decode<L: Lanes>(
        &self,
        lanes: L,
        run: usize,
        (InRows(packed, _), InRows(values, _)): InOut<'_, u8, f32>,
    ) -> Result<()> {
        let block = self.0;
        let (mut codes, mut scales, mut offsets) = ([0; RUN], [0.0; LANES], [0.0; LANES]);
        for (index, bytes) in packed.chunks(block.bytes()).enumerate() {
            if !scales::read(block, bytes, &mut scales[index..], &mut offsets[index..]) {
                let index = run * RUN / block.values() + index;
                return Err(Error::Corrupt { field: "block", index, problem: "without a finite scale" });
            }
            codes::unpack(block, bytes, &mut codes[index * block.values()..]);
        }

        let table = LEVELS.map(|level| level.cast_unsigned() ^ 0x80);
        let zero = lanes.splat(if block == IQ4_NL { 128.0 } else { block.zero_code() });
        let vectors = values.as_chunks_mut::<LANES>().0.iter_mut().zip(codes.as_chunks::<LANES>().0);
        for (index, (values, codes)) in vectors.enumerate() {
            let group = index >> u32::from(block.group() > LANES);
            let (scale, offset) = (lanes.splat(scales[group]), lanes.splat(offsets[group]));
            for i in (0..LANES).step_by(L::COUNT) {
                let code = if block == IQ4_NL {
                    lanes.look_up(&table, &codes[i..])
                } else {
                    lanes.load_bytes(&codes[i..])
                };
                lanes.store(scale * (code - zero) + offset, &mut values[i..]);
            }
        }
        Ok(())
    }
}
