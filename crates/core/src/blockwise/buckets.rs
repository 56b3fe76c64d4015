//! An exact search of an 8-bit table with one look-up instead of eight.
//!
//! A value's bits become an integer *key* that orders like the value. The key's high bits choose a
//! bucket, and buckets are narrow enough that the rank rises at most once inside each. So:
//!
//! ```text
//! rank = rank at the bucket's first key + (1 if the key is at or past the step, else 0)
//! ```
//!
//! A bucket's entry holds the first term in its high bits, and in its low bits what a key at the step
//! lacks to carry into them. One addition and one shift then give the rank.

use super::Codebook;
use super::search::Search;
use crate::simd::{LANES, Simd};

/// Enough for every built-in table. Only the buckets of common magnitudes are ever in the cache.
const CAPACITY: usize = 8192;

/// Leaves room for the rank in an entry's high bits, clear of the sign.
const MAX_SHIFT: u32 = 23;

/// The bits of a float above every scaled value: rounding can carry one a few units past 1.
const CEILING: i32 = 1.0_f32.to_bits().cast_signed() + 16;

pub(super) struct Buckets {
    /// Indexed modulo the capacity, so the buckets of negative keys are at the end.
    entries: [i32; CAPACITY],
    /// Magnitudes with these bits or less are all nearer to zero than any threshold but zero.
    floor: i32,
    /// A bucket has 2^`shift` keys.
    shift: u32,
}

impl Buckets {
    /// Filling the table takes about as long as bisecting this many values.
    pub const BREAK_EVEN: usize = 1024;

    pub const EMPTY: Self = Self { entries: [0; CAPACITY], floor: 0, shift: 0 };

    /// Returns false for a table whose thresholds are too crowded, or repeat elsewhere than at zero.
    pub fn fill(&mut self, codebook: &Codebook) -> bool {
        let all: [f32; 255] = core::array::from_fn(|rank| codebook.unclamped_threshold(rank));
        let first_rank = all.partition_point(|&threshold| threshold == f32::NEG_INFINITY);
        let thresholds = &all[first_rank..all.partition_point(|&threshold| threshold < f32::INFINITY)];
        let smallest = thresholds.iter().map(|&t| magnitude_bits(t)).filter(|&bits| bits > 0).min();
        self.floor = smallest.unwrap_or(CEILING) - 1;

        // A step is the first key above a threshold. Key 0 starts a bucket, so any number of steps can
        // lie there; other neighbours must differ in their high bits.
        let steps = all.map(|threshold| self.key(threshold) + 1);
        let steps = &steps[first_rank..][..thresholds.len()];
        let mut shift = MAX_SHIFT;
        for pair in steps.windows(2).filter(|pair| pair[0] != 0) {
            let differing = (pair[0] ^ pair[1]).cast_unsigned();
            let Some(highest) = differing.checked_ilog2() else { return false };
            shift = shift.min(highest);
        }
        let per_sign = ((CEILING - self.floor) >> shift) + 1;
        if per_sign as usize > CAPACITY / 2 {
            return false;
        }
        self.shift = shift;

        let mut next_bucket = -per_sign;
        for (rank, &step) in (first_rank as i32..).zip(steps) {
            let bucket = step >> shift;
            let position = step & ((1 << shift) - 1);
            self.set(next_bucket..bucket, rank << shift);
            next_bucket = bucket;
            if position > 0 {
                self.set(bucket..bucket + 1, ((rank + 1) << shift) - position);
                next_bucket += 1;
            }
        }
        self.set(next_bucket..per_sign, ((first_rank + steps.len()) as i32) << shift);
        true
    }

    /// Negative for values up to zero. The search computes the same in every lane.
    fn key(&self, value: f32) -> i32 {
        let distance = (magnitude_bits(value) - self.floor).max(0);
        if value > 0.0 { distance } else { !distance }
    }

    fn set(&mut self, buckets: core::ops::Range<i32>, entry: i32) {
        for bucket in buckets {
            self.entries[bucket as usize % CAPACITY] = entry;
        }
    }
}

fn magnitude_bits(value: f32) -> i32 {
    value.abs().to_bits().cast_signed()
}

impl Search<LANES> for Buckets {
    #[inline(always)]
    fn codes<S: Simd>(&self, simd: S, values: S::F32) -> [u8; LANES] {
        // The key of values up to zero: `!(a - b)` is `b - 1 - a`.
        let inverted_distance = simd.splat_i32(self.floor - 1)
            - simd.max_i32(simd.magnitude_bits(values), simd.splat_i32(self.floor));
        let key = simd.invert_where(simd.greater(values, simd.splat(0.0)), inverted_distance);
        let entry = simd.gather(&self.entries, simd.shift_right(key, self.shift));
        let position = key & simd.splat_i32((1 << self.shift) - 1);
        simd.to_array_u8(simd.narrow(simd.shift_right(entry + position, self.shift)))
    }
}

#[cfg(test)]
mod tests {
    use super::super::Sign::{Signed, Unsigned};
    use super::*;

    #[test]
    fn every_built_in_table_fits() {
        let fp8 = (1..=7).flat_map(|bits| [Codebook::fp8(Signed, bits), Codebook::fp8(Unsigned, bits)]);
        let linear =
            (2..=8).map(|bits| Codebook::linear(Signed, bits)).chain([Codebook::linear(Unsigned, 8)]);
        let others =
            [Codebook::dynamic(Signed), Codebook::dynamic(Unsigned), Codebook::linear_without_zero()];
        for codebook in fp8.chain(linear).map(Result::unwrap).chain(others) {
            let mut buckets = Buckets::EMPTY;
            assert!(buckets.fill(&codebook), "{codebook:?}");
        }
    }

    #[test]
    fn crowded_and_repeated_thresholds_are_left_to_bisection() {
        for entries in [[-1.0, 0.5, 0.500001, 0.500002, 1.0], [-1.0, 0.5, 0.5, 0.5, 1.0]] {
            let mut buckets = Buckets::EMPTY;
            assert!(!buckets.fill(&Codebook::new(&entries).unwrap()));
        }
    }
}
