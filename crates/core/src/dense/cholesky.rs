//! Cholesky's factorization: the upper triangular U with UᵀU = H.
//!
//! ```text
//! for each row i:
//!     row i -= U[k][i] · row k        for each k < i, ascending
//!     row i /= the root of its diagonal entry
//! ```
//!
//! Nearly all of that is a product. So some top rows are factored first, in this same way, and all that they take from
//! the rows below is one product. The order of each sum stays as above.

use core::ops::Range;

use super::matrix::Matrix;
use super::product::add_upper;
use super::transpose::transpose;
use crate::error::{check_length, check_parameter, product};
use crate::{Executor, Result};

/// The most rows that go into one product, which is its stretch of terms.
const MOST_TOP_ROWS: usize = 256;

/// The length of the scratch that [`cholesky`] needs for a matrix of `size` rows.
pub fn cholesky_scratch_len(size: usize) -> usize {
    MOST_TOP_ROWS.min(size) * size
}

/// Replaces the upper triangle of a symmetric matrix of `size` rows by its factor. What lies below the diagonal is
/// not read, and is left with unspecified values.
///
/// # Errors
/// If a buffer has the wrong length, or the matrix is not positive definite or not finite.
pub fn cholesky(matrix: &mut [f32], size: usize, scratch: &mut [f32], executor: Executor) -> Result<()> {
    check_length("matrix", matrix.len(), product(size, size)?)?;
    check_length("scratch", scratch.len(), cholesky_scratch_len(size))?;
    Factoring { matrix, size, scratch, executor }.factor(0..size)
}

struct Factoring<'a> {
    matrix: &'a mut [f32],
    size: usize,
    scratch: &'a mut [f32],
    executor: Executor,
}

impl Factoring<'_> {
    /// All rows above these have been taken from them.
    fn factor(&mut self, mut rows: Range<usize>) -> Result<()> {
        while rows.len() > 1 {
            let top = rows.start..rows.start + MOST_TOP_ROWS.min(rows.len() / 2);
            rows.start = top.end;
            self.factor(top.clone())?;
            self.take_from(rows.clone(), top)?;
        }
        rows.try_for_each(|row| self.divide(row))
    }

    /// `top` are the finished rows just above `rows`.
    fn take_from(&mut self, rows: Range<usize>, top: Range<usize>) -> Result<()> {
        let (finished, unfinished) = self.matrix.split_at_mut(rows.start * self.size);
        let finished = Matrix::new(finished, self.size)?;
        let factors = &mut self.scratch[..rows.len() * top.len()];
        transpose(finished.part(top.clone(), rows.clone()), factors, self.executor)?;
        factors.iter_mut().for_each(|factor| *factor = -*factor);
        let (left, right) = (Matrix::new(factors, top.len())?, finished.part(top, rows.start..self.size));
        add_upper(left, right, &mut unfinished[rows.start..], self.size, self.executor);
        Ok(())
    }

    /// A value that is not finite reaches the diagonal of a later row, so only the diagonal is checked.
    fn divide(&mut self, row: usize) -> Result<()> {
        let values = &mut self.matrix[row * self.size..][row..self.size];
        let pivot = values[0];
        check_parameter(pivot > 0.0 && pivot.is_finite(), "a pivot", pivot.into(), "positive and finite")?;
        let root = libm::sqrtf(pivot);
        values.iter_mut().for_each(|value| *value /= root);
        Ok(())
    }
}
