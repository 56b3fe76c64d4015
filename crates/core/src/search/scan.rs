//! Goes through the rows: its definition, which decodes each, and the vector kernel, which rules most out first.

use super::best::{Best, Hit};
use super::layout::Layout;
use super::query::{HALF_BITS, Query, VECTOR_BYTES};
use crate::Result;
use crate::simd::{Kernel, LANES, Pairs, Simd, ahead, padded};

pub(super) struct Scan<'a, 'h> {
    pub layout: Layout,
    pub packed: &'a [u8],
    pub query: Query<'a>,
    /// For cosines.
    pub lengths: Option<&'a [f64]>,
    /// Room for one row.
    pub decoded: &'a mut [f32],
    pub best: &'a mut Best<'h>,
}

/// In four interleaved sums, which do not wait for each other. Each product is exact.
pub(super) fn dot(a: &[f32], b: &[f32]) -> f64 {
    let product = |a: f32, b: f32| f64::from(a) * f64::from(b);
    let ((a_fours, a_rest), (b_fours, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a_fours.iter().zip(b_fours) {
        sums = each!(i in 4 => sums[i] + product(a[i], b[i]));
    }
    let rest = a_rest.iter().zip(b_rest).map(|(&a, &b)| product(a, b));
    rest.fold((sums[0] + sums[1]) + (sums[2] + sums[3]), |sum, term| sum + term)
}

impl Scan<'_, '_> {
    /// What a row's product is divided by.
    #[inline(always)]
    fn divisor(&self, row: usize) -> f64 {
        self.lengths.map_or(1.0, |lengths| lengths[row] * self.query.length)
    }

    #[inline(never)]
    fn score(&mut self, row: usize) -> Result<()> {
        self.layout.decode(self.packed, row, self.decoded)?;
        let divisor = self.divisor(row);
        let score = if divisor > 0.0 { dot(self.decoded, self.query.values) / divisor } else { 0.0 };
        self.best.offer(Hit { row, score });
        Ok(())
    }

    /// A half has `PLANES` codes.
    #[inline(always)]
    fn filter<S: Simd, const PLANES: usize>(mut self, simd: S) -> Result<()> {
        let (row_len, codes_start) = (self.layout.row_len(), self.layout.codes().start);
        let planes = self.query.planes.as_chunks::<PLANES>().0;
        for (index, row) in self.packed.chunks_exact(row_len).enumerate() {
            // What follows the codes meets zeros, so a vector may reach past them.
            let codes = &self.packed[index * row_len + codes_start..];
            let of_codes = product(simd, codes, planes);
            let (scale, bias) = self.layout.scale_and_bias(row);
            // The bound of a damaged row is NaN or infinite, so that row is decoded, and noticed.
            let is_hopeless =
                self.query.bound(of_codes, scale, bias) <= self.best.threshold() * self.divisor(index);
            if !is_hopeless || self.divisor(index) == 0.0 {
                self.score(index)?;
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn product<S: Simd, const PLANES: usize>(
    simd: S,
    mut codes: &[u8],
    planes: &[[[i32; LANES]; PLANES]],
) -> i32 {
    let bits = (HALF_BITS / PLANES) as u32;
    let mask = simd.splat_i32(((1 << bits) - 1) * 0x0001_0001);
    let mut sums = simd.splat_i32(0);
    for planes in planes {
        simd.prefetch(ahead(codes));
        let mut vector = match codes.split_first_chunk::<VECTOR_BYTES>() {
            Some((bytes, rest)) => {
                codes = rest;
                simd.load_i32(&bytemuck::must_cast(*bytes))
            }
            None => simd.load_i32(&last_vector(codes)),
        };
        for plane in planes {
            sums = sums + simd.to_pairs(vector & mask).dot(simd.to_pairs(simd.load_i32(plane)));
            vector = simd.shift_right_unsigned(vector, bits);
        }
    }
    simd.reduce_add_i32(sums)
}

#[cold]
#[inline(never)]
fn last_vector(rest: &[u8]) -> [i32; LANES] {
    bytemuck::must_cast(padded::<u8, VECTOR_BYTES>(rest))
}

impl Kernel for Scan<'_, '_> {
    type Output = Result<()>;

    fn scalar(mut self) -> Result<()> {
        (0..self.packed.len() / self.layout.row_len()).try_for_each(|row| self.score(row))
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S) -> Result<()> {
        match self.layout.bits() {
            8 => self.filter::<S, 2>(simd),
            4 => self.filter::<S, 4>(simd),
            2 => self.filter::<S, 8>(simd),
            _ => self.filter::<S, 16>(simd),
        }
    }
}
