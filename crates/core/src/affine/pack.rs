//! Quantizes, packs and sums in one pass: FBGEMM's `PackAWithQuantRowOffset`.

use core::ops::Range;

use super::kernel::{Encode, Quantizer};
use super::{Affine, Packing};
use crate::error::{check_finite_from, check_length, check_parameter, product};
use crate::rows::{InRows, RowKernel};
use crate::simd::{Kernel, Simd, Writer};
use crate::{Element, Executor, Result};

/// A transposed matrix is quantized along its memory, in pieces of this many rows.
const PIECE: usize = 128;

/// A matrix of floats, stored row by row or column by column.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a, T> {
    data: &'a [T],
    rows: usize,
    columns: usize,
    stride: usize,
    transposed: bool,
}

impl<'a, T: Element> Matrix<'a, T> {
    /// All of `data`, row by row.
    ///
    /// # Errors
    /// If `data` does not have `rows * columns` elements.
    pub fn new(data: &'a [T], rows: usize, columns: usize) -> Result<Self> {
        check_length("data", data.len(), product(rows, columns)?)?;
        Self::strided(data, rows, columns, columns)
    }

    /// Element (i, k) is `data[i * stride + k]`.
    ///
    /// # Errors
    /// If `stride` is less than `columns`, or `data` is too short.
    pub fn strided(data: &'a [T], rows: usize, columns: usize, stride: usize) -> Result<Self> {
        check_parameter(stride >= columns, "the stride", stride as f64, "at least the length of a line")?;
        let needed = if rows == 0 { 0 } else { product(rows - 1, stride)?.saturating_add(columns) };
        // A longer slice will do.
        check_length("data", data.len().min(needed), needed)?;
        Ok(Self { data, rows, columns, stride, transposed: false })
    }

    /// Element (i, k) is `data[k * stride + i]`.
    ///
    /// # Errors
    /// If `stride` is less than `rows`, or `data` is too short.
    pub fn transposed(data: &'a [T], rows: usize, columns: usize, stride: usize) -> Result<Self> {
        let stored = Self::strided(data, columns, rows, stride)?;
        Ok(Self { rows, columns, transposed: true, ..stored })
    }
}

impl Packing {
    /// Packs the whole matrix. `row_sums` gets, group by group, the sum of each row's codes.
    ///
    /// # Errors
    /// If a value is not finite, or the matrix or a buffer has the wrong size. A value's index is in the
    /// matrix's data.
    pub fn pack<T: Element>(
        &self,
        matrix: &Matrix<'_, T>,
        affine: Affine<u8>,
        tiles: &mut [u8],
        row_sums: &mut [i32],
        executor: Executor,
    ) -> Result<()> {
        let packer = self.packer(matrix, affine)?;
        check_length("tiles", tiles.len(), self.tiles_len())?;
        check_length("row_sums", row_sums.len(), self.row_sums_len())?;
        let band_rows = self.shape.rows();
        let band_len = self.groups * self.tiles_per_group() * self.tile_len();
        for (group, sums) in row_sums.chunks_mut(self.rows.max(1)).enumerate() {
            let kernel = Bands {
                packer,
                tiles: group * self.tiles_per_group()..(group + 1) * self.tiles_per_group(),
                first: 0,
            };
            let buffers = (InRows(&mut *tiles, band_len), InRows(sums, band_rows));
            executor.for_rows(&kernel, self.rows.div_ceil(band_rows), band_len / self.groups, buffers)?;
        }
        Ok(())
    }

    /// Packs one tile into a buffer that can be used again. `row_sums` has an entry for each row of the
    /// [`TileShape`](super::TileShape): a group's first tile starts them afresh, and the others add to them.
    ///
    /// # Errors
    /// As for [`pack`](Self::pack), or if there is no such tile.
    pub fn pack_tile<T: Element>(
        &self,
        index: usize,
        matrix: &Matrix<'_, T>,
        affine: Affine<u8>,
        tile: &mut [u8],
        row_sums: &mut [i32],
        executor: Executor,
    ) -> Result<()> {
        check_parameter(
            index < self.tile_count(),
            "the tile's index",
            index as f64,
            "below the number of tiles",
        )?;
        check_length("tile", tile.len(), self.tile_len())?;
        check_length("row_sums", row_sums.len(), self.shape.rows())?;
        let kernel = Bands { packer: self.packer(matrix, affine)?, tiles: 0..1, first: index };
        executor.for_rows(&kernel, 1, 1, (InRows(tile, self.tile_len()), InRows(row_sums, self.shape.rows())))
    }

    fn packer<'a, T>(&'a self, matrix: &'a Matrix<'a, T>, affine: Affine<u8>) -> Result<Packer<'a, T>> {
        check_length("the matrix's rows", matrix.rows, self.rows)?;
        check_length("the matrix's columns", matrix.columns, self.groups * self.group_columns)?;
        Ok(Packer { packing: self, matrix, quantizer: affine.quantizer() })
    }
}

#[derive(Clone, Copy)]
struct Packer<'a, T> {
    packing: &'a Packing,
    matrix: &'a Matrix<'a, T>,
    quantizer: Quantizer,
}

/// The one step that differs between the definition and the vector kernel.
trait Runner: Copy {
    fn run<T: Element>(self, encode: Encode<'_, T>) -> Option<i32>;
}

#[derive(Clone, Copy)]
struct Scalar;

impl Runner for Scalar {
    fn run<T: Element>(self, encode: Encode<'_, T>) -> Option<i32> {
        encode.scalar()
    }
}

impl<S: Simd> Runner for S {
    #[inline(always)]
    fn run<T: Element>(self, encode: Encode<'_, T>) -> Option<i32> {
        encode.vector(self)
    }
}

impl<T: Element> Packer<'_, T> {
    /// Packs the neighbouring tiles of one group that fill `bytes`, from tile `index` on. The source is
    /// read in its own order, not tile by tile, which keeps the hardware's prefetching going.
    #[inline(always)]
    fn tiles(&self, runner: impl Runner, index: usize, bytes: &mut [u8], sums: &mut [i32]) -> Result<()> {
        let packing = self.packing;
        let stride = self.matrix.stride;
        let tile_len = packing.tile_len();
        let width = packing.shape.columns();
        let first = packing.tile(index).expect("callers count the tiles");
        let last = packing.tile(index + bytes.len() / tile_len - 1).expect("callers count the tiles");
        let rows = first.rows;
        let columns = first.columns.start..last.columns.end;
        if columns.start.is_multiple_of(packing.group_columns) {
            sums.fill(0);
        }
        // Only tiles that the matrix does not fill have bytes to clear.
        let full_tiles = if rows.len() == packing.shape.rows() { columns.len() / width } else { 0 };
        bytes[full_tiles * tile_len..].fill(0);

        if !self.matrix.transposed {
            for ((place, row), sum) in rows.enumerate().zip(sums) {
                for (tile, left) in bytes.chunks_mut(tile_len).zip(columns.clone().step_by(width)) {
                    let codes = &mut tile[place * width..][..width.min(columns.end - left)];
                    *sum = sum.wrapping_add(self.run(runner, row * stride + left, codes)?);
                }
            }
            return Ok(());
        }
        for (place, column) in columns.enumerate() {
            let top_byte = place / width * tile_len + place % width;
            let mut targets = bytes[top_byte..].iter_mut().step_by(width).zip(&mut *sums);
            for top in rows.clone().step_by(PIECE) {
                let codes = &mut [0; PIECE][..PIECE.min(rows.end - top)];
                self.run(runner, column * stride + top, codes)?;
                for (&code, (target, sum)) in codes.iter().zip(&mut targets) {
                    *target = code;
                    *sum = sum.wrapping_add(code.into());
                }
            }
        }
        Ok(())
    }

    /// Fills `codes` from the data at `start`, and returns their sum.
    #[inline(always)]
    fn run(&self, runner: impl Runner, start: usize, codes: &mut [u8]) -> Result<i32> {
        let values = &self.matrix.data[start..][..codes.len()];
        let quantizer = self.quantizer;
        let ahead = Some(self.matrix.stride);
        match runner.run(Encode { quantizer, writer: Writer::CACHED, values, codes, ahead }) {
            Some(sum) => Ok(sum),
            None => check_finite_from(start, values).map(|()| 0),
        }
    }
}

/// Packs the same tiles of each band of rows.
struct Bands<'a, T> {
    packer: Packer<'a, T>,
    /// Counted within a band.
    tiles: Range<usize>,
    /// The index of the buffer's first tile.
    first: usize,
}

/// A band's tiles, and the sums of its rows.
type Band<'a> = (InRows<&'a mut [u8]>, InRows<&'a mut [i32]>);

impl<T: Element> Bands<'_, T> {
    #[inline(always)]
    fn band(
        &self,
        runner: impl Runner,
        band: usize,
        (InRows(bytes, band_len), InRows(sums, _)): Band<'_>,
    ) -> Result<()> {
        let tile_len = self.packer.packing.tile_len();
        let index = self.first + band * (band_len / tile_len) + self.tiles.start;
        let bytes = &mut bytes[self.tiles.start * tile_len..self.tiles.end * tile_len];
        self.packer.tiles(runner, index, bytes, sums)
    }
}

impl<T: Element> RowKernel<Band<'_>> for Bands<'_, T> {
    fn scalar(&self, band: usize, buffers: Band<'_>) -> Result<()> {
        self.band(Scalar, band, buffers)
    }

    #[inline(always)]
    fn vector<S: Simd>(&self, simd: S, band: usize, buffers: Band<'_>) -> Result<()> {
        self.band(simd, band, buffers)
    }
}
