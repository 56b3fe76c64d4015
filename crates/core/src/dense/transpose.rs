//! Turns rows into columns, in squares of sixteen that stay in registers.

use core::hint::black_box;
use core::ops::Range;

use super::matrix::Matrix;
use crate::error::{check_length, product};
use crate::rows::{InRows, RowKernel};
use crate::simd::{Floats, LANES, Simd};
use crate::{Executor, Result};

/// A band has about so many values, which stay in the L2 cache while they are filled in.
const BAND_VALUES: usize = 1 << 15;

/// Writes each column of `matrix` as a row of `output`.
///
/// # Errors
/// If `output` has another number of values.
pub fn transpose(matrix: Matrix<'_>, output: &mut [f32], executor: Executor) -> Result<()> {
    turn(&|row| matrix.row(row), [matrix.rows(), matrix.columns()], output, executor)
}

/// The same for a matrix whose rows lie anywhere.
///
/// # Errors
/// If the rows differ in length, or `output` has another number of values.
pub fn transpose_rows(rows: &[&[f32]], output: &mut [f32], executor: Executor) -> Result<()> {
    let columns = rows.first().map_or(0, |row| row.len());
    rows.iter().try_for_each(|row| check_length("a row", row.len(), columns))?;
    turn(&|row| rows[row], [rows.len(), columns], output, executor)
}

type RowAt<'a> = &'a (dyn Fn(usize) -> &'a [f32] + Sync);

fn turn(row: RowAt<'_>, [rows, columns]: [usize; 2], output: &mut [f32], executor: Executor) -> Result<()> {
    check_length("output", output.len(), product(rows, columns)?)?;
    if output.is_empty() {
        return Ok(());
    }
    // The wider it is, the longer are the runs that are read, and memory is fast only in runs.
    let width = (BAND_VALUES / rows).clamp(1, columns).next_multiple_of(LANES);
    executor.for_rows(
        &Bands { row, rows, width },
        columns.div_ceil(width),
        width * rows,
        InRows(output, width * rows),
    )
}

/// A band is `width` rows of the output.
struct Bands<'a> {
    row: RowAt<'a>,
    rows: usize,
    width: usize,
}

impl Bands<'_> {
    /// For these rows of the input, and the band's columns from `first` on.
    #[inline(always)]
    fn by_single_values(&self, band: usize, rows: Range<usize>, first: usize, output: &mut [f32]) {
        let width = self.width;
        for row in rows {
            for (column, &value) in (self.row)(row)[band * width..].iter().enumerate().take(width).skip(first)
            {
                output[column * self.rows + row] = value;
            }
        }
    }
}

impl RowKernel<InRows<&mut [f32]>> for Bands<'_> {
    fn scalar(&self, band: usize, InRows(output, _): InRows<&mut [f32]>) -> Result<()> {
        self.by_single_values(band, 0..self.rows, 0, output);
        Ok(())
    }

    #[inline(always)]
    fn vector<S: Simd>(&self, simd: S, band: usize, InRows(output, _): InRows<&mut [f32]>) -> Result<()> {
        let Self { row, rows, width } = *self;
        let [whole_rows, whole_columns] = [rows, output.len() / rows].map(|count| count - count % LANES);
        let mut square = [[0.0; LANES]; LANES];
        for top in (0..whole_rows).step_by(LANES) {
            let runs = each!(i in 16 => &row(top + i)[band * width..][..whole_columns]);
            // Rows lie too far apart for the CPU to foresee the next sixteen.
            let next = each!(i in 16 => row((top + LANES + i).min(rows - 1))[band * width..].as_ptr());
            for left in (0..whole_columns).step_by(LANES) {
                for (i, values) in square.iter_mut().enumerate() {
                    simd.prefetch(next[i].wrapping_add(left));
                    values.copy_from_slice(&runs[i][left..][..LANES]);
                }
                // Or else the copy is skipped, and sixteen rows that share a set of the L1 cache are each read four times.
                let square = black_box(&square);
                for quad in 0..LANES / 4 {
                    for (i, column) in simd.load_columns(square, quad).into_iter().enumerate() {
                        output[(left + 4 * quad + i) * rows + top..][..LANES]
                            .copy_from_slice(&column.to_array());
                    }
                }
            }
        }
        self.by_single_values(band, 0..whole_rows, whole_columns, output);
        self.by_single_values(band, whole_rows..rows, 0, output);
        Ok(())
    }
}
