//! Turns rows into columns, in squares of sixteen that stay in registers.

use super::matrix::Matrix;
use crate::error::{check_length, product};
use crate::rows::{InRows, RowKernel};
use crate::simd::{Floats, LANES, Simd};
use crate::{Executor, Result};

/// Writes each column of `matrix` as a row of `output`.
///
/// # Errors
/// If `output` has another number of values.
pub fn transpose(matrix: Matrix<'_>, output: &mut [f32], executor: Executor) -> Result<()> {
    check_length("output", output.len(), product(matrix.rows(), matrix.columns())?)?;
    let band = LANES * matrix.rows();
    executor.for_rows(&Bands(matrix), matrix.columns().div_ceil(LANES), band, InRows(output, band))
}

/// A band is sixteen rows of the output.
struct Bands<'a>(Matrix<'a>);

impl Bands<'_> {
    /// For the input's rows from `first` on.
    #[inline(always)]
    fn by_single_values(&self, band: usize, first: usize, output: &mut [f32]) {
        let Self(matrix) = *self;
        for row in first..matrix.rows() {
            for (column, &value) in matrix.row(row)[band * LANES..].iter().take(LANES).enumerate() {
                output[column * matrix.rows() + row] = value;
            }
        }
    }
}

impl RowKernel<InRows<&mut [f32]>> for Bands<'_> {
    fn scalar(&self, band: usize, InRows(output, _): InRows<&mut [f32]>) -> Result<()> {
        self.by_single_values(band, 0, output);
        Ok(())
    }

    #[inline(always)]
    fn vector<S: Simd>(&self, simd: S, band: usize, InRows(output, _): InRows<&mut [f32]>) -> Result<()> {
        let Self(matrix) = *self;
        let rows = matrix.rows();
        let in_squares = if output.len() == LANES * rows { rows - rows % LANES } else { 0 };
        let mut square = [[0.0; LANES]; LANES];
        for first in (0..in_squares).step_by(LANES) {
            for (row, values) in square.iter_mut().enumerate() {
                values.copy_from_slice(&matrix.row(first + row)[band * LANES..][..LANES]);
            }
            for quad in 0..LANES / 4 {
                for (i, column) in simd.load_columns(&square, quad).into_iter().enumerate() {
                    output[(4 * quad + i) * rows + first..][..LANES].copy_from_slice(&column.to_array());
                }
            }
        }
        self.by_single_values(band, in_squares, output);
        Ok(())
    }
}
