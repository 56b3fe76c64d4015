//! Vector searches for the nearest entry. Each gives the code that `Codebook::nearest` gives for the
//! value clamped to [-1, 1], without spending instructions on the clamp.

use core::array;

use super::Codebook;
use crate::simd::{Floats, LANES, Simd, padded};

/// Turns sixteen scaled values into `BYTES` bytes of codes.
pub(super) trait Search<const BYTES: usize> {
    fn codes<S: Simd>(&self, simd: S, values: S::F32) -> [u8; BYTES];

    /// The same for four vectors, whose steps a long search takes in turn, so that none waits for the last.
    #[inline(always)]
    fn codes_of_four<S: Simd>(&self, simd: S, values: [S::F32; 4]) -> [[u8; BYTES]; 4] {
        each!(i in 4 => self.codes(simd, values[i]))
    }
}

/// The codes of sixteen ranks, two in a byte, with the first in the high nibble.
#[inline(always)]
fn nibbles<S: Simd>(simd: S, code_of_rank: &[u8; 16], ranks: S::I32) -> [u8; LANES / 2] {
    let codes = simd.lookup_u8(simd.load_u8(code_of_rank), simd.narrow(ranks));
    padded(&simd.to_array_u8(simd.join_pairs(codes, [16, 1]))[..LANES / 2])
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
        nibbles(simd, &self.code_of_rank, rank)
    }
}

/// For any table: a binary search in every lane, which finds one bit of the rank at each step.
///
/// Every look-up is in 32 thresholds, by the first five bits. Later bits choose between several such tables.
pub(super) struct Bisection<const BITS: usize> {
    /// One for each of the first six steps, two for the seventh and four for the eighth.
    tables: [[f32; 32]; 12],
    code_of_rank: [u8; 16],
}

impl<const BITS: usize> Bisection<BITS> {
    /// The bits of a rank that are past the index of a look-up.
    const LATER: usize = BITS.saturating_sub(5);

    pub fn new(codebook: &Codebook) -> Self {
        let mut tables = [[0.0; 32]; 12];
        let mut filled = 0;
        for step in 0..BITS {
            // The bit of the rank that this step finds.
            let bit = BITS - 1 - step;
            // `choice` is the bits that the steps after the fifth have found.
            for choice in 0..1 << step.saturating_sub(5) {
                tables[filled] = array::from_fn(|index| {
                    let found = (index << Self::LATER) | (choice << (bit + 1));
                    let middle = found | ((1 << bit) - 1);
                    // Indices that this step never looks up may hold any threshold.
                    codebook.unclamped_threshold((middle % (1 << BITS)).min((1 << BITS) - 2))
                });
                filled += 1;
            }
        }
        Self { tables, code_of_rank: codebook.nibbles().copied().unwrap_or_default() }
    }

    #[inline(always)]
    fn ranks<S: Simd, const N: usize>(&self, simd: S, values: [S::F32; N]) -> [S::I32; N] {
        let mut ranks = [simd.splat_i32(0); N];
        for step in 0..BITS - Self::LATER {
            let table = &self.tables[step];
            for (rank, &x) in ranks.iter_mut().zip(&values) {
                let threshold = if step == 0 { simd.splat(table[0]) } else { simd.lookup_32(table, *rank) };
                *rank = add_if_above(simd, x, threshold, *rank, 1 << (BITS - Self::LATER - 1 - step));
            }
        }
        // The last three steps look up every threshold that they may need, and then choose.
        if BITS == 8 {
            for (rank, &x) in ranks.iter_mut().zip(&values) {
                let sixth = simd.lookup_32(&self.tables[5], *rank);
                let [a, b] = each!(i in 2 => simd.lookup_32(&self.tables[6 + i], *rank));
                let [c, d, e, f] = each!(i in 4 => simd.lookup_32(&self.tables[8 + i], *rank));
                let seventh = sixth.if_less(x, b, a);
                let eighth = sixth.if_less(x, seventh.if_less(x, f, e), seventh.if_less(x, d, c));
                *rank = simd.shift_left(*rank, 3);
                for (threshold, amount) in [(sixth, 4), (seventh, 2), (eighth, 1)] {
                    *rank = add_if_above(simd, x, threshold, *rank, amount);
                }
            }
        }
        ranks
    }
}

#[inline(always)]
fn add_if_above<S: Simd>(simd: S, x: S::F32, threshold: S::F32, rank: S::I32, amount: i32) -> S::I32 {
    // Only floats can be chosen between, so the ranks pass as their bits.
    let raised = simd.with_bits(rank + simd.splat_i32(amount));
    simd.to_bits(threshold.if_less(x, raised, simd.with_bits(rank)))
}

impl Search<{ LANES / 2 }> for Bisection<4> {
    #[inline(always)]
    fn codes<S: Simd>(&self, simd: S, values: S::F32) -> [u8; LANES / 2] {
        nibbles(simd, &self.code_of_rank, self.ranks(simd, [values])[0])
    }

    #[inline(always)]
    fn codes_of_four<S: Simd>(&self, simd: S, values: [S::F32; 4]) -> [[u8; LANES / 2]; 4] {
        let ranks = self.ranks(simd, values);
        each!(i in 4 => nibbles(simd, &self.code_of_rank, ranks[i]))
    }
}

impl Search<LANES> for Bisection<8> {
    #[inline(always)]
    fn codes<S: Simd>(&self, simd: S, values: S::F32) -> [u8; LANES] {
        simd.to_array_u8(simd.narrow(self.ranks(simd, [values])[0]))
    }

    #[inline(always)]
    fn codes_of_four<S: Simd>(&self, simd: S, values: [S::F32; 4]) -> [[u8; LANES]; 4] {
        let ranks = self.ranks(simd, values);
        each!(i in 4 => simd.to_array_u8(simd.narrow(ranks[i])))
    }
}
