//! The encoder: its definition, and the vector kernel.

use super::column::{Column, ScalarSums, Sums, VectorSums};
use super::grid::Grid;
use super::{Feedback, SumOrder};
use crate::error::range_error;
use crate::rows::{InOut, InRows, RowKernel};
use crate::simd::{Floats, Simd};
use crate::strided::CodeSource;
use crate::{Float, Real, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Steps {
    Both,
    /// Writes and checks the ranges, and leaves the residual alone.
    #[cfg_attr(not(feature = "alloc"), allow(dead_code))]
    Range,
    /// Uses the ranges that are in the packed columns already.
    Codes,
}

pub(super) struct Encode<'a, R> {
    pub scheme: &'a Feedback<R>,
    pub steps: Steps,
}

/// A column's input, its packed bytes, and its residual.
type Buffers<'a, T, R> = (InOut<'a, T, u8>, InRows<&'a mut [R]>);

impl<R: Real> Encode<'_, R> {
    /// Settles the range. Returns the grid, unless there is nothing left to do with one.
    #[inline(always)]
    fn start<T: Float<Wide = R>>(
        &self,
        index: usize,
        column: Column<'_, T>,
        sums: &impl Sums<R>,
        packed: &mut [u8],
    ) -> Result<Option<Grid<R>>> {
        let input = column.input;
        let mut finite = true;
        if self.steps == Steps::Codes {
            // The sum is the quick test, but finite values can overflow it.
            finite = sums.sum().is_finite() || (0..input.len()).all(|i| column.value(i).is_finite());
        } else {
            Feedback::write_range(self.scheme.range(sums), packed);
        }
        match self.scheme.grid(Feedback::read_range(packed)) {
            Some(grid) if finite => Ok((self.steps != Steps::Range).then_some(grid)),
            _ => Err(range_error("column", index, input)),
        }
    }
}

/// At the full width, a word is the value itself, and nothing is left over.
fn pass_through<R: Real, T: Float<Wide = R>>(input: &[T], residual: &mut [R], words: &mut [u8]) {
    let column = Column { input, residual };
    for (index, word) in words.chunks_exact_mut(size_of::<R>()).enumerate() {
        column.value(index).write(word);
    }
    residual.fill(R::default());
}

impl<R: Real, T: Float<Wide = R>> RowKernel<Buffers<'_, T, R>> for Encode<'_, R> {
    fn scalar(
        &self,
        index: usize,
        ((InRows(input, _), InRows(packed, _)), InRows(residual, _)): Buffers<'_, T, R>,
    ) -> Result<()> {
        let column = Column { input, residual };
        let sums = ScalarSums { column, order: self.scheme.order };
        let Some(grid) = self.start(index, column, &sums, packed)? else {
            return Ok(());
        };
        let words = &mut packed[2 * size_of::<R>()..];
        if self.scheme.passes_through() {
            pass_through(input, residual, words);
            return Ok(());
        }
        self.scheme.layout().pack(words, |i| grid.code(column.value(i)));
        grid.update_residual(input, residual);
        Ok(())
    }

    #[inline(always)]
    fn vector<S: Simd>(
        &self,
        simd: S,
        index: usize,
        ((InRows(input, _), InRows(packed, _)), InRows(residual, _)): Buffers<'_, T, R>,
    ) -> Result<()> {
        let column = Column { input, residual };
        let grid = match self.scheme.order {
            SumOrder::Lane16 => self.start(index, column, &VectorSums { column, simd }, packed)?,
            SumOrder::Sequential => {
                self.start(index, column, &ScalarSums { column, order: SumOrder::Sequential }, packed)?
            }
        };
        let Some(grid) = grid else { return Ok(()) };
        let words = &mut packed[2 * size_of::<R>()..];
        if self.scheme.passes_through() {
            pass_through(input, residual, words);
            return Ok(());
        }
        // Packing sees some values twice, so the residual is updated in a pass of its own.
        self.scheme.layout().pack_vectors(simd, words, &OnGrid { column, grid });
        let (whole, rest) = input.as_chunks();
        let (residual, residual_rest) = residual.as_chunks_mut();
        for (x, residual) in whole.iter().zip(residual) {
            simd.prefetch(residual.as_ptr().wrapping_add(input.len()));
            let v = T::load(simd, x) + R::load(simd, residual);
            *residual = (v - grid.values(simd, grid.codes(simd, v))).to_array();
        }
        grid.update_residual(rest, residual_rest);
        Ok(())
    }
}

impl<R: Real> Grid<R> {
    #[inline(always)]
    fn update_residual<T: Float<Wide = R>>(&self, input: &[T], residual: &mut [R]) {
        for (x, residual) in input.iter().zip(residual) {
            let v = x.widen() + *residual;
            *residual = v - self.value(self.code(v));
        }
    }
}

/// A column on its way to codes.
struct OnGrid<'a, T: Float> {
    column: Column<'a, T>,
    grid: Grid<T::Wide>,
}

impl<R: Real, S: Simd, T: Float<Wide = R>> CodeSource<S> for OnGrid<'_, T> {
    #[inline(always)]
    fn codes<const WHOLE: bool>(&self, simd: S, start: usize) -> S::I32 {
        let Self { column, grid } = self;
        simd.prefetch(column.input.as_ptr().wrapping_add(column.input.len() + start));
        R::to_codes(simd, grid.codes(simd, column.values_at::<S, WHOLE>(simd, start)))
    }
}
