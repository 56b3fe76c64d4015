//! The product: its definition, and the vector kernel.

use core::array;
use core::ops::Range;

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

/// Sixteen columns of a block.
struct Panel<'a> {
    column: usize,
    lines: &'a [Line],
    columns: Columns,
}

/// One row of activations, within a group.
#[derive(Clone, Copy, Default)]
struct Row<'a> {
    /// The tiles from the row's first code on.
    codes: &'a [u8],
    sum: i32,
}

impl<'a, O: Output> Block<'a, O> {
    #[inline(always)]
    fn activations(&self, row: usize) -> Row<'a> {
        let activations = &self.gemm.activations;
        let row = self.first_row + row;
        let packing = &activations.packing;
        let start = packing.addr(row, self.group * packing.group_columns).expect("the sizes were checked");
        Row { codes: &activations.tiles[start..], sum: activations.row_sums[self.group * packing.rows + row] }
    }

    #[inline(always)]
    fn panel(&self, column: usize) -> Panel<'a> {
        let first = self.first_column + column;
        let (_, lines) = self.gemm.weights.panel(self.group, first);
        Panel { column, lines, columns: Columns::new(self.gemm, self.group, first) }
    }

    /// Each tile's distance from the group's first, and the lines of a panel that meet it.
    #[inline(always)]
    fn tiles(&self) -> impl Iterator<Item = (usize, Range<usize>)> + use<O> {
        let packing = self.gemm.activations.packing;
        let per_tile = packing.shape.columns() / 4;
        let lines = packing.group_columns.div_ceil(4);
        (0..lines.div_ceil(per_tile))
            .map(move |tile| (tile * packing.tile_len(), tile * per_tile..lines.min((tile + 1) * per_tile)))
    }

    /// Takes `N` rows and `P` panels at a time, so that each load serves several products.
    #[inline(always)]
    fn multiply<S: Simd, const N: usize, const P: usize>(&mut self, simd: S) {
        let rows: [_; ROWS] =
            array::from_fn(|row| if row < self.count { self.activations(row) } else { Row::default() });
        let width = self.rows[0].len();
        let last_panel = (width - 1) / LANES * LANES;
        for column in (0..width).step_by(P * LANES) {
            // Past the end, the last panel is computed again.
            let panels = array::from_fn(|panel| self.panel((column + panel * LANES).min(last_panel)));
            let (groups, rest) = rows[..self.count].as_chunks::<N>();
            for (index, group) in groups.iter().enumerate() {
                self.finish::<S, N, P>(simd, group, index * N, &panels);
            }
            for (index, &row) in rest.iter().enumerate() {
                self.finish::<S, 1, P>(simd, &[row], groups.len() * N + index, &panels);
            }
        }
    }

    /// Computes and stores the results of `N` rows, from row `first` of the block on, in `P` panels.
    #[inline(always)]
    fn finish<S: Simd, const N: usize, const P: usize>(
        &mut self,
        simd: S,
        rows: &[Row<'_>; N],
        first: usize,
        panels: &[Panel<'a>; P],
    ) {
        let mut sums = [[simd.splat_i32(0); P]; N];
        for (offset, range) in self.tiles() {
            let lines = panels.each_ref().map(|panel| &panel.lines[range.start..][..range.len()]);
            let mut quads: [&[[u8; 4]]; N] = [&[]; N];
            for row in 0..N {
                quads[row] = &rows[row].codes[offset..].as_chunks().0[..range.len()];
            }
            for index in 0..range.len() {
                let mut weights = [simd.splat_i32(0); P];
                for panel in 0..P {
                    weights[panel] = simd.load_i32(&bytemuck::must_cast(lines[panel][index]));
                }
                for row in 0..N {
                    for panel in 0..P {
                        sums[row][panel] = simd.dot(sums[row][panel], quads[row][index], weights[panel]);
                    }
                }
            }
        }
        for row in 0..N {
            for (panel, sums) in panels.iter().zip(sums[row]) {
                let results = self.stage.vector(simd, &panel.columns, sums, rows[row].sum);
                store_some(results, &mut self.rows[first + row][panel.column..]);
            }
        }
    }
}

impl<O: Output> Kernel for Block<'_, O> {
    type Output = ();
    const USES_DOT: bool = true;

    fn scalar(self) {
        for column in (0..self.rows[0].len()).step_by(LANES) {
            let Panel { lines, columns, .. } = self.panel(column);
            for row in 0..self.count {
                let Row { codes, sum: row_sum } = self.activations(row);
                let mut sums = [0; LANES];
                for (offset, range) in self.tiles() {
                    for (line, codes) in lines[range].iter().zip(codes[offset..].as_chunks::<4>().0) {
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
        // As many rows times panels as there are registers for their sums.
        match S::DOT_SUMS {
            16 => self.multiply::<S, 8, 2>(simd),
            4 => self.multiply::<S, 4, 1>(simd),
            _ => self.multiply::<S, 2, 1>(simd),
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
        2 * LANES
    }

    fn split_at(mut self, middle: usize) -> (Self, Self) {
        let rows = self.rows.each_mut().map(|row| row.split_off_mut(middle..).unwrap_or_default());
        let Self { gemm, stage, group, first_row, first_column, count, .. } = self;
        (self, Self { gemm, stage, group, first_row, first_column: first_column + middle, count, rows })
    }

    fn merge((): (), (): ()) {}
}
