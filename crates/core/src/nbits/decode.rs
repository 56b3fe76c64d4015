//! The decoder of both widths.

use half::f16;

use super::NBits;
use super::bytes::ZERO_OF_BYTES;
use crate::rows::{InRows, RowKernel};
use crate::simd::{Floats, LANES, Simd, padded};
use crate::{Error, Result};

pub(super) fn check_scales(scales: &[f16]) -> Result<()> {
    match scales.iter().position(|scale| !scale.is_finite()) {
        Some(index) => Err(Error::Corrupt { field: "scale", index, problem: "not finite" }),
        None => Ok(()),
    }
}

pub(super) struct Decode<'a> {
    pub scheme: &'a NBits<'a>,
    pub codes: &'a [u8],
    pub scales: &'a [f16],
    pub zeros: &'a [u8],
}

struct Block<'a> {
    bits: u32,
    codes: &'a [u8],
    scale: f32,
    zero: f32,
    /// From its first column on, if there are any.
    factors: &'a [f16],
}

#[inline(always)]
fn nibble(bytes: &[u8], index: usize) -> u8 {
    (bytes[index / 2] >> (4 * (index % 2))) & 15
}

impl Decode<'_> {
    #[inline(always)]
    fn block(&self, row: usize, block: usize) -> Block<'_> {
        let scheme = self.scheme;
        let index = row * scheme.scales_len() + block;
        let zero = if scheme.bits == 4 {
            nibble(&self.zeros[row * scheme.zeros_len()..], block)
        } else {
            ZERO_OF_BYTES
        };
        Block {
            bits: scheme.bits,
            codes: &self.codes[index * scheme.block_bytes()..],
            scale: self.scales[index].to_f32(),
            zero: zero.into(),
            factors: scheme.factors.get(block * scheme.block_size..).unwrap_or_default(),
        }
    }
}

impl Block<'_> {
    /// The definition, for the values from `first` on.
    #[inline(always)]
    fn decode_from(&self, first: usize, values: &mut [f32]) {
        for (i, value) in values.iter_mut().enumerate().skip(first) {
            let code = if self.bits == 4 { nibble(self.codes, i) } else { self.codes[i] };
            let factor = self.factors.get(i).map_or(1.0, |factor| factor.to_f32());
            *value = (f32::from(code) - self.zero) * self.scale / factor;
        }
    }
}

impl RowKernel<InRows<&mut [f32]>> for Decode<'_> {
    fn scalar(&self, row: usize, InRows(values, _): InRows<&mut [f32]>) -> Result<()> {
        for (block, values) in values.chunks_mut(self.scheme.block_size).enumerate() {
            self.block(row, block).decode_from(0, values);
        }
        Ok(())
    }

    #[inline(always)]
    fn vector<S: Simd>(&self, simd: S, row: usize, InRows(values, _): InRows<&mut [f32]>) -> Result<()> {
        for (block, values) in values.chunks_mut(self.scheme.block_size).enumerate() {
            let block = self.block(row, block);
            let factors = block.factors.as_chunks().0;
            for (i, target) in values.as_chunks_mut().0.iter_mut().enumerate() {
                let codes = match block.bits {
                    4 => simd.split_pairs(
                        simd.load_u8(&padded(&block.codes[i * LANES / 2..][..LANES / 2])),
                        [0, 4],
                        4,
                    ),
                    _ => simd.load_u8(&block.codes.as_chunks().0[i]),
                };
                let levels = simd.i32_to_f32(simd.widen_u8(codes)) - simd.splat(block.zero);
                let scaled = levels * simd.splat(block.scale);
                *target = match factors.get(i) {
                    Some(factors) => (scaled / simd.load_f16(factors)).to_array(),
                    None => scaled.to_array(),
                };
            }
            block.decode_from(values.len() - values.len() % LANES, values);
        }
        Ok(())
    }
}
