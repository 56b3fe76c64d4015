//! The product: its definition, and the vector kernel.

use super::Gemm;
use super::output::{Columns, Output};
use super::weights::Line;
use crate::executor::Divisible;
use crate::simd::{Kernel, LANES, Simd, store_some};

/// A panel of weights meets this many rows while it is in the cache.
pub(super) const ROWS: usize = 64;

/// Some columns of some rows of the result, within one group. Threads share it out by columns, so that
/// they read different weights, and a single row keeps them all busy.
pub(super) struct Block<'a, O: Output> {
    pub gemm: &'a Gemm<'a>,
    pub stage: O,
    pub group: usize,
    pub first_row: usize,
    /// Counted within the group; a multiple of sixteen.
    pub first_column: usize,
    /// How many of `rows` are in use.
    pub count: usize,
    pub rows: [&'a mut [O::Element]; ROWS],
}

impl<'a, O: Output> Block<'a, O> {
    /// The tiles from a row's first code in this group on, and the row's sum.
    #[inline(always)]
    fn activations(&self, row: usize) -> (&'a [u8], i32) {
        let (activations, row) = (&self.gemm.activations, self.first_row + row);
        let packing = &activations.packing;
        let start = packing.addr(row, self.group * packing.group_columns).expect("the sizes were checked");
        (&activations.tiles[start..], activations.row_sums[self.group * packing.rows + row])
    }

    /// The weights that meet each tile, with that tile's distance from the group's first.
    #[inline(always)]
    fn by_tile(&self, column: usize) -> impl Iterator<Item = (usize, &'a [Line])> + use<'a, O> {
        let packing = self.gemm.activations.packing;
        let lines = self.gemm.weights.panel(self.group, self.first_column + column).1;
        lines
            .chunks(packing.shape.columns() / 4)
            .enumerate()
            .map(move |(tile, lines)| (tile * packing.tile_len(), lines))
    }

    /// Rows are taken `N` at a time, so that each vector of weights is loaded once for all of them.
    #[inline(always)]
    fn multiply<S: Simd, const N: usize>(&mut self, simd: S) {
        let rows: [_; ROWS] =
            core::array::from_fn(|row| if row < self.count { self.activations(row) } else { (&[][..], 0) });
        for column in (0..self.rows[0].len()).step_by(LANES) {
            let columns = Columns::new(self.gemm, self.group, self.first_column + column);
            let (groups, rest) = rows[..self.count].as_chunks::<N>();
            for (index, group) in groups.iter().enumerate() {
                self.finish(simd, group, index * N, column, &columns);
            }
            for (index, &row) in rest.iter().enumerate() {
                self.finish(simd, &[row], groups.len() * N + index, column, &columns);
            }
        }
    }

    #[inline(always)]
    fn finish<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        rows: &[(&[u8], i32); N],
        first: usize,
        column: usize,
        columns: &Columns,
    ) {
        let mut sums = [simd.splat_i32(0); N];
        for (offset, lines) in self.by_tile(column) {
            let mut quads: [&[[u8; 4]]; N] = [&[]; N];
            for row in 0..N {
                quads[row] = &rows[row].0[offset..].as_chunks().0[..lines.len()];
            }
            for (index, line) in lines.iter().enumerate() {
                let weights = simd.load_i32(&bytemuck::must_cast(*line));
                for row in 0..N {
                    sums[row] = simd.dot(sums[row], quads[row][index], weights);
                }
            }
        }
        for row in 0..N {
            store_some(
                self.stage.vector(simd, columns, sums[row], rows[row].1),
                &mut self.rows[first + row][column..],
            );
        }
    }
}

impl<O: Output> Kernel for Block<'_, O> {
    type Output = ();
    const USES_DOT: bool = true;

    fn scalar(self) {
        for column in (0..self.rows[0].len()).step_by(LANES) {
            let columns = Columns::new(self.gemm, self.group, self.first_column + column);
            for row in 0..self.count {
                let (codes, row_sum) = self.activations(row);
                let mut sums = [0; LANES];
                for (offset, lines) in self.by_tile(column) {
                    for (line, codes) in lines.iter().zip(codes[offset..].as_chunks::<4>().0) {
                        for (sum, weights) in sums.iter_mut().zip(line.as_chunks::<4>().0) {
                            *sum += (0..4)
                                .map(|k| i32::from(codes[k]) * i32::from(weights[k].cast_signed()))
                                .sum::<i32>();
                        }
                    }
                }
                for (lane, (result, sum)) in self.rows[row][column..].iter_mut().zip(sums).enumerate() {
                    *result = self.stage.scalar(&columns, lane, sum, row_sum);
                }
            }
        }
    }

    #[inline(always)]
    fn vector<S: Simd>(mut self, simd: S) {
        match S::DOT_ROWS {
            8 => self.multiply::<S, 8>(simd),
            4 => self.multiply::<S, 4>(simd),
            _ => self.multiply::<S, 2>(simd),
        }
    }
}

impl<O: Output> Divisible for Block<'_, O> {
    fn len(&self) -> usize {
        self.rows[0].len()
    }

    /// A vector of products takes about as long as quantizing a value.
    fn weight(&self) -> usize {
        self.count * self.gemm.weights.layout.inputs / 64
    }

    fn granule(&self) -> usize {
        LANES
    }

    fn split_at(mut self, middle: usize) -> (Self, Self) {
        let rows = self.rows.each_mut().map(|row| row.split_off_mut(middle..).unwrap_or_default());
        let Self { gemm, stage, group, first_row, first_column, count, .. } = self;
        (self, Self { gemm, stage, group, first_row, first_column: first_column + middle, count, rows })
    }

    fn merge((): (), (): ()) {}
}
