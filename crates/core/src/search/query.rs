//! A query in whole numbers of 16 bits, laid out to meet the codes.
//!
//! The codes are taken 64 bytes at a time, as 32 halves of 16 bits. One shift and one mask leave one code in each half,
//! and all such codes are a *plane*. So for each 64 bytes the query has a vector for each plane, with zeros where the
//! row has no code.

use super::layout::Layout;
use super::scan::dot;
use crate::simd::LANES;

pub(super) const VECTOR_BYTES: usize = LANES * size_of::<i32>();
pub(super) const HALF_BITS: usize = 16;
pub(super) const HALVES: usize = 2 * LANES;

/// More than the relative error of a decoded value, which is rounded to `f32` up to three times, and of any sum in `f64`.
const ROUNDING: f64 = 1.0 / (1 << 20) as f64;

/// With a scale and a bias up to this, no decoded value overflows `f32` and is clipped.
const LARGEST_SAFE: f64 = f32::MAX as f64 / 512.0;

pub(super) struct Query<'a> {
    pub values: &'a [f32],
    /// Each plane of the first 64 bytes, then each of the next, and so on.
    pub planes: &'a [[i32; LANES]],
    pub length: f64,
    /// What 1 stands for in the planes.
    step: f64,
    sum: f64,
    /// The most that a row's product can be above its estimate, for a scale of 1 and for a bias of 1.
    slack_of_scale: f64,
    slack_of_bias: f64,
}

impl<'a> Query<'a> {
    /// The floats that its planes take.
    pub fn room(layout: Layout) -> usize {
        layout.codes().len().div_ceil(VECTOR_BYTES) * (HALF_BITS / layout.bits() as usize) * LANES
    }

    pub fn new(layout: Layout, values: &'a [f32], room: &'a mut [f32]) -> Self {
        let bits = layout.bits() as usize;
        let top_code = f64::from((1 << bits) - 1);
        let (mut sum, mut magnitudes, mut peak) = (0.0, 0.0, 0.0);
        for value in values.iter().map(|&value| f64::from(value)) {
            sum += value;
            magnitudes += value.abs();
            peak = f64::max(peak, value.abs());
        }
        // Each number fits 16 bits, and no sum of their products with codes passes 31.
        let step = f64::max(peak / f64::from(i16::MAX), top_code * magnitudes / f64::from(1 << 30));

        room.fill(0.0);
        let halves: &mut [i16] = bytemuck::cast_slice_mut(room);
        let mut lost = 0.0;
        for (column, value) in values.iter().map(|&value| f64::from(value)).enumerate() {
            // For a query of zeros this is NaN, which the cast makes 0.
            let whole = libm::rint(value / step) as i16;
            lost += (value - step * f64::from(whole)).abs();
            let bit = layout.bit_of(column);
            let (half, plane) = (bit / HALF_BITS, bit % HALF_BITS / bits);
            let vector = half / HALVES * (HALF_BITS / bits) + plane;
            halves[vector * HALVES + half % HALVES] = whole;
        }
        Self {
            values,
            planes: bytemuck::cast_slice(room),
            length: libm::sqrt(dot(values, values)),
            step,
            sum,
            slack_of_scale: top_code * (lost + ROUNDING * magnitudes),
            slack_of_bias: ROUNDING * magnitudes,
        }
    }

    /// No less than its product with a decoded row, given the product of the planes with that row's codes.
    #[inline(always)]
    pub fn bound(&self, of_codes: i32, scale: f64, bias: f64) -> f64 {
        if scale.abs() + bias.abs() > LARGEST_SAFE {
            return f64::INFINITY;
        }
        let estimate = scale * self.step * f64::from(of_codes) + bias * self.sum;
        // Below the normal floats, rounding errs by an amount and not by a share.
        let bias_size = bias.abs() + f64::from(f32::MIN_POSITIVE);
        estimate + scale.abs() * self.slack_of_scale + bias_size * self.slack_of_bias
    }
}
