//! Vector searches for the nearest entry. Each gives the code that `Codebook::nearest` gives for the
//! value clamped to [-1, 1], without spending instructions on the clamp.

use core::array;

use super::Codebook;
use crate::simd::{LANES, Simd, padded};

/// Turns sixteen scaled values into `BYTES` bytes of codes.
pub(super) trait Search<const BYTES: usize> {
    fn codes<S: Simd>(&self, simd: S, values: S::F32) -> [u8; BYTES];
}

/// For 4-bit tables: three comparisons find the quarter of the table, and three more the entry. Each
/// look-up has four candidates, which fit one register on every backend.
pub(super) struct Quarters {
    between: [f32; 3],
    /// The first, second and third threshold inside each quarter.
    inside: [[f32; 4]; 3],
    code_of_rank: [u8; 16],
}

impl Quarters {
    pub fn new(codebook: &Codebook, code_of_rank: &[u8; 16]) -> Self {
        let threshold = |quarter: usize, nth: usize| codebook.unclamped_threshold(4 * quarter + nth);
        Self {
            between: array::from_fn(|quarter| threshold(quarter, 3)),
            inside: array::from_fn(|nth| array::from_fn(|quarter| threshold(quarter, nth))),
            code_of_rank: *code_of_rank,
        }
    }
}

impl Search<{ LANES / 2 }> for Quarters {
    #[inline(always)]
    fn codes<S: Simd>(&self, simd: S, values: S::F32) -> [u8; LANES / 2] {
        let mut quarter = simd.splat_i32(0);
        for threshold in self.between {
            quarter = simd.increment_where(simd.greater(values, simd.splat(threshold)), quarter);
        }
        let mut rank = simd.shift_left(quarter, 2);
        for thresholds in &self.inside {
            rank = simd.increment_where(simd.greater(values, simd.lookup_4(thresholds, quarter)), rank);
        }
        let codes = simd.lookup_u8(simd.load_u8(&self.code_of_rank), simd.narrow(rank));
        padded(&simd.to_array_u8(simd.join_pairs(codes, [16, 1]))[..LANES / 2])
    }
}

/// For any 8-bit table: a binary search in every lane, which finds one bit of the rank per look-up.
pub(super) struct Bisection {
    threshold_bits: [i32; 256],
}

impl Bisection {
    pub fn new(codebook: &Codebook) -> Self {
        Self {
            threshold_bits: array::from_fn(|rank| codebook.unclamped_threshold(rank).to_bits().cast_signed()),
        }
    }
}

impl Search<LANES> for Bisection {
    #[inline(always)]
    fn codes<S: Simd>(&self, simd: S, values: S::F32) -> [u8; LANES] {
        let mut high_bits = simd.splat_i32(0);
        for bit in (0..8).rev() {
            let middle = simd.shift_left(high_bits, bit + 1) + simd.splat_i32((1 << bit) - 1);
            let threshold = simd.with_bits(simd.gather(&self.threshold_bits, middle));
            high_bits = simd.increment_where(simd.greater(values, threshold), high_bits + high_bits);
        }
        simd.to_array_u8(simd.narrow(high_bits))
    }
}
