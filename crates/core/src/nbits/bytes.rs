//! The encoder at 8 bits. A search would gain a few tenths of a decibel on an error that hardly counts.

use half::f16;

use super::NBits;
use crate::error::check_finite_from;
use crate::rows::{InRows, RowKernel};
use crate::simd::{Floats, Lanes, One, Simd, Sixteen, ahead, padded};
use crate::{Element, Error, Result};

/// The code that stands for 0 at 8 bits.
pub const ZERO_OF_BYTES: u8 = 128;

const TOP_LEVEL: f32 = 127.0;

/// The least scale that reaches `peak`. Rounded to the nearest, a tiny one could clip a third of the range.
#[inline(always)]
pub(super) fn scale_for(peak: f32) -> f16 {
    let exact = peak / TOP_LEVEL;
    let nearest = f16::from_f32(exact);
    if nearest.to_f32() < exact { f16::from_bits(nearest.to_bits() + 1) } else { nearest }
}

/// Stores the code of the level nearest to each lane.
#[inline(always)]
pub(super) fn store_nearest<L: Lanes>(lanes: L, levels: L::F, codes: &mut [u8]) {
    let nearest = lanes.round(lanes.clamp(levels, -TOP_LEVEL, TOP_LEVEL));
    lanes.store_bytes(nearest, ZERO_OF_BYTES.into(), codes);
}

/// 0 for a scale of 0, whose values then all get the code of 0.
#[inline(always)]
pub(super) fn inverse<L: Lanes>(lanes: L, scale: L::F) -> L::F {
    let zero = lanes.splat(0.0);
    zero.if_less(scale, lanes.splat(1.0) / scale, zero)
}

pub(super) struct Encode<'a>(pub &'a NBits<'a>);

/// Its values, its codes and its scales.
type Row<'a, T> = (InRows<&'a [T]>, (InRows<&'a mut [u8]>, InRows<&'a mut [f16]>));

impl Encode<'_> {
    /// `peak` has the bits of the largest magnitude in one of the blocks of the row `values`.
    #[inline(always)]
    fn scale<T: Element>(&self, row: usize, values: &[T], peak: i32) -> Result<f16> {
        let scale = scale_for(f32::from_bits(peak.cast_unsigned()));
        if scale.is_finite() {
            return Ok(scale);
        }
        check_finite_from(row * values.len(), values)?;
        Err(Error::Overflow { unit: "row", index: row })
    }
}

#[inline(always)]
fn round_block<L: Lanes, T: Element>(lanes: L, values: &[T], scale: f16, codes: &mut [u8]) {
    let inverse = inverse(One, scale.to_f32());
    let whole = values.len() - values.len() % L::COUNT;
    for i in (0..whole).step_by(L::COUNT) {
        store_nearest(lanes, lanes.load(&values[i..]) * lanes.splat(inverse), &mut codes[i..]);
    }
    for i in whole..values.len() {
        store_nearest(One, values[i].widen() * inverse, &mut codes[i..]);
    }
    if values.len() < codes.len() {
        codes[values.len()..].fill(ZERO_OF_BYTES);
    }
}

impl<'a, T: Element> RowKernel<Row<'a, T>> for Encode<'_> {
    fn scalar(&self, row: usize, (InRows(values, _), (codes, scales)): Row<'a, T>) -> Result<()> {
        let size = self.0.block_size;
        for ((block, codes), scale) in values.chunks(size).zip(codes.0.chunks_mut(size)).zip(scales.0) {
            // Bits order like the magnitudes, and NaN comes out on top.
            let peak = block.iter().map(|x| x.widen().abs().to_bits().cast_signed()).fold(0, i32::max);
            *scale = self.scale(row, values, peak)?;
            round_block(One, block, *scale, codes);
        }
        Ok(())
    }

    #[inline(always)]
    fn vector<S: Simd>(
        &self,
        simd: S,
        row: usize,
        (InRows(values, _), (codes, scales)): Row<'a, T>,
    ) -> Result<()> {
        let size = self.0.block_size;
        for ((block, codes), scale) in values.chunks(size).zip(codes.0.chunks_mut(size)).zip(scales.0) {
            let (vectors, rest) = block.as_chunks();
            let mut peaks = simd.splat_i32(0);
            for x in vectors {
                simd.prefetch(ahead(x));
                peaks = simd.max_i32(peaks, simd.magnitude_bits(T::load(simd, x)));
            }
            if !rest.is_empty() {
                peaks = simd.max_i32(peaks, simd.magnitude_bits(T::load(simd, &padded(rest))));
            }
            *scale = self.scale(row, values, simd.reduce_max_i32(peaks))?;
            round_block(Sixteen(simd), block, *scale, codes);
        }
        Ok(())
    }
}
