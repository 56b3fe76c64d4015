//! The product of two matrices.
//!
//! ```text
//! sums[i][j] = sums[i][j] + left[i][k] · right[k][j]        for each k, ascending
//! ```
//!
//! A lane has a column of the sums. To stay in the caches, the vector form takes the terms a stretch at a time:
//!
//! ```text
//! for each stretch of 256 terms:                       a piece's rows of `left` then fit into L2
//!     for each panel of 16 columns:
//!         copy that stretch of `right` into a run      16 kB, which stay in L1
//!         for each tile of a few rows:
//!             add the stretch to the tile's sums       which stay in registers
//! ```

use super::matrix::Matrix;
use super::transpose::transpose;
use crate::error::{check_length, product};
use crate::executor::Divisible;
use crate::simd::{Floats, Kernel, LANES, Simd};
use crate::{Executor, Result};

const STRETCH: usize = 256;
/// The rows that share each copy of a panel.
const PIECE_ROWS: usize = 96;
/// Six rows of sums fill twelve of AVX2's sixteen registers. The tiles of every backend divide this.
const TILE_ROWS: usize = 6;

/// Adds `left` times `right` to `sums`, which have a row for each of `left`'s, and a column for each of `right`'s.
///
/// # Errors
/// If the sizes do not go together.
pub fn add_product(left: Matrix<'_>, right: Matrix<'_>, sums: &mut [f32], executor: Executor) -> Result<()> {
    check_length("a column of `right`", right.rows(), left.columns())?;
    check_length("sums", sums.len(), product(left.rows(), right.columns())?)?;
    executor.run(Product { left, right, sums, stride: right.columns(), diagonal: None });
    Ok(())
}

/// Adds the dot product of each two `rows` to the square matrix `sums`. That is XᵀX, if each row has one input of all
/// samples. Only the diagonal and what lies above it are meant; below it, some sums are added to and others not.
/// `scratch` is as long as all rows together.
///
/// # Errors
/// If a buffer has the wrong length.
pub fn add_gram(rows: Matrix<'_>, sums: &mut [f32], scratch: &mut [f32], executor: Executor) -> Result<()> {
    check_length("sums", sums.len(), product(rows.rows(), rows.rows())?)?;
    transpose(rows, scratch, executor)?;
    if !scratch.is_empty() {
        add_upper(rows, Matrix::new(scratch, rows.rows())?, sums, rows.rows(), executor);
    }
    Ok(())
}

/// For sums whose rows are `stride` apart, of which those left of the diagonal are not needed.
pub(super) fn add_upper(
    left: Matrix<'_>,
    right: Matrix<'_>,
    sums: &mut [f32],
    stride: usize,
    executor: Executor,
) {
    executor.run(Product { left, right, sums, stride, diagonal: Some(0) });
}

struct Product<'a> {
    left: Matrix<'a>,
    right: Matrix<'a>,
    sums: &'a mut [f32],
    stride: usize,
    /// The column in which the first row meets the diagonal, if what lies left of that is not needed.
    diagonal: Option<usize>,
}

impl Product<'_> {
    /// It is the same for all rows of a tile, and starts a panel.
    #[inline(always)]
    fn first_column(&self, row: usize) -> usize {
        self.diagonal.map_or(0, |diagonal| (diagonal + row) / TILE_ROWS * TILE_ROWS / LANES * LANES)
    }

    #[inline(always)]
    fn by_tiles<S: Simd, const ROWS: usize>(mut self, simd: S) {
        let (rows, terms, columns) = (self.left.rows(), self.left.columns(), self.right.columns());
        let mut run = [simd.splat(0.0); STRETCH];
        for start in (0..terms).step_by(STRETCH) {
            let run = &mut run[..STRETCH.min(terms - start)];
            for column in (self.first_column(0)..columns).step_by(LANES) {
                for (term, vector) in run.iter_mut().enumerate() {
                    *vector = load_padded(simd, &self.right.row(start + term)[column..]);
                }
                for row in (0..rows).step_by(ROWS) {
                    if self.first_column(row) > column {
                        break;
                    }
                    self.add_to_tile::<S, ROWS>(simd, row, column, start, run);
                }
            }
        }
    }

    /// A tile at the lower edge takes the last row several times, and stores the same sums as often.
    #[inline(always)]
    fn add_to_tile<S: Simd, const ROWS: usize>(
        &mut self,
        simd: S,
        row: usize,
        column: usize,
        start: usize,
        run: &[S::F32],
    ) {
        let width = LANES.min(self.right.columns() - column);
        let mut places = [0; ROWS];
        let mut factors = [&[][..]; ROWS];
        let mut sums = [simd.splat(0.0); ROWS];
        for i in 0..ROWS {
            let row = (row + i).min(self.left.rows() - 1);
            places[i] = row * self.stride + column;
            factors[i] = &self.left.row(row)[start..][..run.len()];
            sums[i] = load_padded(simd, &self.sums[places[i]..][..width]);
        }
        for (term, &vector) in run.iter().enumerate() {
            for i in 0..ROWS {
                sums[i] = sums[i] + simd.splat(factors[i][term]) * vector;
            }
        }
        for i in 0..ROWS {
            let target = &mut self.sums[places[i]..][..width];
            match target.first_chunk_mut() {
                Some(whole) => *whole = sums[i].to_array(),
                None => target.copy_from_slice(&sums[i].to_array()[..width]),
            }
        }
    }
}

#[inline(always)]
fn load_padded<S: Simd>(simd: S, values: &[f32]) -> S::F32 {
    if let Some(whole) = values.first_chunk() {
        return simd.load(whole);
    }
    let mut padded = [0.0; LANES];
    padded[..values.len()].copy_from_slice(values);
    simd.load(&padded)
}

impl Kernel for Product<'_> {
    type Output = ();

    fn scalar(self) {
        for i in 0..self.left.rows() {
            let columns = self.first_column(i)..self.right.columns();
            let sums = &mut self.sums[i * self.stride..][columns.clone()];
            for (k, &factor) in self.left.row(i).iter().enumerate() {
                for (sum, &value) in sums.iter_mut().zip(&self.right.row(k)[columns.clone()]) {
                    *sum += factor * value;
                }
            }
        }
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S) {
        // simd128 has room for two vectors of sums.
        if S::DOT_SUMS == 2 { self.by_tiles::<S, 2>(simd) } else { self.by_tiles::<S, TILE_ROWS>(simd) }
    }
}

impl Divisible for Product<'_> {
    fn len(&self) -> usize {
        self.left.rows()
    }

    fn weight(&self) -> usize {
        self.left.columns().saturating_mul(self.right.columns()) / LANES
    }

    fn granule(&self) -> usize {
        PIECE_ROWS
    }

    fn split_at(self, middle: usize) -> (Self, Self) {
        let Self { left, right, sums, stride, diagonal } = self;
        let (front, back) = sums.split_at_mut(middle * stride);
        let [top, bottom] = [0..middle, middle..left.rows()].map(|rows| left.part(rows, 0..left.columns()));
        (
            Self { left: top, right, sums: front, stride, diagonal },
            Self { left: bottom, right, sums: back, stride, diagonal: diagonal.map(|first| first + middle) },
        )
    }

    fn merge((): (), (): ()) {}
}
