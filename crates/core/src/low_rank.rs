//! Adds the product of two thin matrices to a wide one, as merging a LoRA adapter does.
//!
//! ```text
//! values[i][j] += scale · Σ left[i][k] · right[k][j]        k ascending, from a sum of 0
//! ```
//!
//! Each product and each sum is rounded, and no sum crosses lanes. So the result is the same on every backend.
//!
//! ```
//! use fewbits::low_rank::LowRank;
//!
//! let mut values = [1.0, 1.0, 1.0, 1.0, 1.0, 1.0];
//! LowRank::new(&[1.0, 2.0, 3.0], 1, 0.5)?.add_to(&[2.0, -2.0], &mut values)?;
//! assert_eq!(values, [2.0, 3.0, 4.0, 0.0, -1.0, -2.0]);
//! # Ok::<(), fewbits::Error>(())
//! ```

use crate::error::{check_length, check_parameter, product, whole_rows};
use crate::rows::{InOut, InRows, RowKernel};
use crate::simd::{Lanes, One, Simd, Sixteen};
use crate::{Executor, Result};

/// The rows that share each load from the right factor. Their sums fill half of AVX2's registers.
const BAND_ROWS: usize = 4;

/// The right factor and the scale, which all rows of a matrix share.
#[derive(Clone, Copy, Debug)]
pub struct LowRank<'a> {
    right: &'a [f32],
    rank: usize,
    columns: usize,
    scale: f32,
    executor: Executor,
}

impl<'a> LowRank<'a> {
    /// `right` has `rank` rows, each as long as a row of the matrix. In LoRA it is A.
    ///
    /// # Errors
    /// If `rank` is 0, or `right` is empty or not whole rows.
    pub fn new(right: &'a [f32], rank: usize, scale: f32) -> Result<Self> {
        check_parameter(rank > 0, "the rank", rank as f64, "at least 1")?;
        let columns = whole_rows("right", right.len(), rank)?;
        check_parameter(columns > 0, "the number of columns", 0.0, "at least 1")?;
        Ok(Self { right, rank, columns, scale, executor: Executor::new() })
    }

    /// Runs on `executor`.
    #[must_use]
    pub fn with_executor(self, executor: Executor) -> Self {
        Self { executor, ..self }
    }

    /// `values` are some rows of the matrix, and `left` has `rank` values for each. In LoRA those are rows of B.
    ///
    /// # Errors
    /// If `values` are not whole rows, or `left` has another number of them.
    pub fn add_to(&self, left: &[f32], values: &mut [f32]) -> Result<()> {
        let rows = whole_rows("values", values.len(), self.columns)?;
        check_length("left", left.len(), product(rows, self.rank)?)?;
        let band = product(BAND_ROWS, self.columns)?;
        let bands = (InRows(left, BAND_ROWS * self.rank), InRows(values, band));
        self.executor.for_rows(self, rows.div_ceil(BAND_ROWS), band, bands)
    }

    /// The last band may be short of rows.
    #[inline(always)]
    fn add_to_band<L: Lanes>(&self, lanes: L, left: &[f32], values: &mut [f32]) {
        if values.len() == BAND_ROWS * self.columns {
            return self.add_to_rows::<L, BAND_ROWS>(lanes, left, values);
        }
        for (left, row) in left.chunks_exact(self.rank).zip(values.chunks_exact_mut(self.columns)) {
            self.add_to_rows::<L, 1>(lanes, left, row);
        }
    }

    #[inline(always)]
    fn add_to_rows<L: Lanes, const ROWS: usize>(&self, lanes: L, left: &[f32], values: &mut [f32]) {
        let in_vectors = self.columns - self.columns % L::COUNT;
        for column in (0..in_vectors).step_by(L::COUNT) {
            self.add_at::<L, ROWS>(lanes, column, left, values);
        }
        for column in in_vectors..self.columns {
            self.add_at::<One, ROWS>(One, column, left, values);
        }
    }

    /// One vector of each row.
    #[inline(always)]
    fn add_at<L: Lanes, const ROWS: usize>(&self, lanes: L, column: usize, left: &[f32], values: &mut [f32]) {
        let mut sums = [lanes.splat(0.0); ROWS];
        for k in 0..self.rank {
            let right = lanes.load(&self.right[k * self.columns + column..]);
            for (row, sum) in sums.iter_mut().enumerate() {
                *sum = *sum + lanes.splat(left[row * self.rank + k]) * right;
            }
        }
        for (row, sum) in sums.into_iter().enumerate() {
            let target = &mut values[row * self.columns + column..];
            lanes.store(lanes.load(target) + lanes.splat(self.scale) * sum, target);
        }
    }
}

impl<'a> RowKernel<InOut<'a, f32, f32>> for LowRank<'_> {
    fn scalar(&self, _: usize, (InRows(left, _), InRows(values, _)): InOut<'a, f32, f32>) -> Result<()> {
        self.add_to_band(One, left, values);
        Ok(())
    }

    #[inline(always)]
    fn vector<S: Simd>(
        &self,
        simd: S,
        _: usize,
        (InRows(left, _), InRows(values, _)): InOut<'a, f32, f32>,
    ) -> Result<()> {
        self.add_to_band(Sixteen(simd), left, values);
        Ok(())
    }
}
