//! The encoder at 4 bits.
//!
//! ```text
//! for each tile of sixteen blocks:
//!     turn it, so that each block has a lane
//!     search for the scales and the zero points, and store them
//!     give each value the code of the nearest level, by the scale as it is stored
//! ```

use half::f16;

use super::NBits;
use super::bytes::inverse;
use super::search::{TOP_CODE, fit};
use crate::elements::Elements;
use crate::rows::{InRows, RowKernel};
use crate::simd::{Floats, LANES, Lanes, One, Simd, Sixteen};
use crate::{Error, Result};

const MAX_BLOCK_SIZE: usize = 256;

/// A batch has at least so many values for each lane, beside which setting up its buffers costs little.
const BATCH_LANE_VALUES: usize = 1024;

/// The lengths have been checked.
pub(super) fn encode(
    scheme: &NBits<'_>,
    values: Elements<'_>,
    codes: &mut [u8],
    scales: &mut [f16],
    zeros: &mut [u8],
) -> Result<()> {
    // With a multiple of sixteen rows, every tile of a batch is full.
    let batch_rows = LANES * BATCH_LANE_VALUES.div_ceil(scheme.columns);
    let batch_values = batch_rows * scheme.columns;
    let packed = (
        InRows(codes, batch_rows * scheme.codes_len()),
        (InRows(scales, batch_rows * scheme.scales_len()), InRows(zeros, batch_rows * scheme.zeros_len())),
    );
    let encode = Encode { scheme, values, batch_rows };
    scheme.executor.for_rows(&encode, values.len().div_ceil(batch_values), batch_values, packed)
}

struct Encode<'a> {
    scheme: &'a NBits<'a>,
    values: Elements<'a>,
    batch_rows: usize,
}

/// Its codes, its scales and its zero points.
type Batch<'a> = (InRows<&'a mut [u8]>, (InRows<&'a mut [f16]>, InRows<&'a mut [u8]>));

/// A block, by its row in the whole input and its number in that row.
#[derive(Clone, Copy, Default)]
struct Position {
    row: usize,
    block: usize,
}

/// Sixteen blocks, in squares of sixteen values of each.
type Tile = [[[f32; LANES]; LANES]; MAX_BLOCK_SIZE / LANES];

impl<'a> RowKernel<Batch<'a>> for Encode<'_> {
    fn scalar(&self, index: usize, batch: Batch<'a>) -> Result<()> {
        self.batch(One, index, batch)
    }

    #[inline(always)]
    fn vector<S: Simd>(&self, simd: S, index: usize, batch: Batch<'a>) -> Result<()> {
        self.batch(Sixteen(simd), index, batch)
    }
}

impl Encode<'_> {
    #[inline(always)]
    fn batch<L: Lanes>(&self, lanes: L, index: usize, batch: Batch<'_>) -> Result<()> {
        let (InRows(codes, _), (InRows(scales, _), InRows(zeros, _))) = batch;
        let scheme = self.scheme;
        let (blocks_in_row, zeros_in_row) = (scheme.scales_len(), scheme.zeros_len());
        let first_row = index * self.batch_rows;
        let mut tile: Tile = [[[0.0; LANES]; LANES]; _];
        let tile = &mut tile[..scheme.block_size / LANES];
        let mut turned = [[lanes.splat(0.0); LANES]; MAX_BLOCK_SIZE / LANES];
        let turned = &mut turned[..tile.len()];
        let mut positions = [Position::default(); LANES];
        let mut next = Position { row: first_row, block: 0 };
        zeros.fill(0);

        for (scales, codes) in scales.chunks_mut(LANES).zip(codes.chunks_mut(LANES * scheme.block_bytes())) {
            let positions = &mut positions[..scales.len()];
            let mut poison = lanes.splat(0.0);
            for (lane, position) in positions.iter_mut().enumerate() {
                *position = next;
                poison = poison + self.load(lanes, next, lane, tile);
                next = match next.block + 1 {
                    block if block < blocks_in_row => Position { block, ..next },
                    _ => Position { row: next.row + 1, block: 0 },
                };
            }
            if has_nan(poison.to_array()) {
                return Err(self.blame(positions));
            }

            let (tile_scales, tile_zeros) = fit_tile(lanes, tile, turned);
            scales.copy_from_slice(&tile_scales[..scales.len()]);
            let mut inverses = [0.0; LANES];
            for first in (0..LANES).step_by(L::COUNT) {
                lanes.store(inverse(lanes, lanes.load(&tile_scales[first..])), &mut inverses[first..]);
            }

            for (lane, codes) in codes.chunks_exact_mut(scheme.block_bytes()).enumerate() {
                let Position { row, block } = positions[lane];
                if !tile_scales[lane].is_finite() {
                    return Err(Error::Overflow { unit: "row", index: row });
                }
                zeros[(row - first_row) * zeros_in_row + block / 2] |=
                    (tile_zeros[lane] as u8) << (4 * (block % 2));
                for (square, codes) in tile.iter().zip(codes.as_chunks_mut().0) {
                    *codes = round(lanes, &square[lane], inverses[lane], tile_zeros[lane]);
                }
            }
        }
        Ok(())
    }

    /// Puts a block, times its factors, into a lane of the tile. Gives 0, or NaN where a value is not finite.
    #[inline(always)]
    fn load<L: Lanes>(
        &self,
        lanes: L,
        at: Position,
        lane: usize,
        tile: &mut [[[f32; LANES]; LANES]],
    ) -> L::F {
        let NBits { columns, block_size, factors, .. } = *self.scheme;
        let mut poison = lanes.splat(0.0);
        for (square, column) in tile.iter_mut().zip((at.block * block_size..).step_by(LANES)) {
            let start = at.row * columns + column;
            if column + LANES > columns {
                poison = poison + lanes.splat(self.load_end(start, column, &mut square[lane]));
                continue;
            }
            lanes.prefetch(self.values.ahead_of(start));
            for i in (0..LANES).step_by(L::COUNT) {
                let x = self.values.load(lanes, start + i);
                let x = if factors.is_empty() { x } else { x * lanes.load(&factors[column + i..]) };
                poison = poison + x * lanes.splat(0.0);
                lanes.store(x, &mut square[lane][i..]);
            }
        }
        poison
    }

    /// The same for sixteen values that reach past the end of their row.
    #[cold]
    fn load_end(&self, start: usize, column: usize, target: &mut [f32; LANES]) -> f32 {
        let NBits { columns, factors, .. } = *self.scheme;
        *target = [0.0; LANES];
        for (i, x) in target.iter_mut().enumerate().take(columns.saturating_sub(column)) {
            *x = self.values.load(One, start + i)
                * factors.get(column + i).map_or(1.0, |factor| factor.to_f32());
        }
        target.iter().map(|x| x * 0.0).sum()
    }

    /// Why a tile is not finite: one of its values is not, or has overflowed by its factor.
    #[cold]
    fn blame(&self, positions: &[Position]) -> Error {
        let columns = self.scheme.columns;
        let (first, last) = (positions[0].row, positions[positions.len() - 1].row);
        let not_finite = self.values.check_finite(first * columns..(last + 1) * columns, 0).err();
        not_finite.unwrap_or(Error::Overflow { unit: "row", index: first })
    }
}

#[inline(always)]
fn has_nan(values: [f32; LANES]) -> bool {
    // Without an early exit, this is one comparison of vectors.
    let mut found = false;
    for value in values {
        found |= value.is_nan();
    }
    found
}

/// The scale and the zero point of each block. `turned` is scratch.
#[inline(always)]
fn fit_tile<L: Lanes>(
    lanes: L,
    tile: &[[[f32; LANES]; LANES]],
    turned: &mut [[L::F; LANES]],
) -> ([f16; LANES], [f32; LANES]) {
    let mut scales = [f16::ZERO; LANES];
    let mut zeros = [0.0; LANES];
    for first in (0..LANES).step_by(L::COUNT) {
        for (square, columns) in tile.iter().zip(&mut *turned) {
            lanes.transpose(square, first, columns);
        }
        let best = fit(lanes, turned.as_flattened());
        lanes.store_f16(best.scale, &mut scales[first..]);
        lanes.store(best.zero, &mut zeros[first..]);
    }
    (scales, zeros)
}

#[inline(always)]
fn round<L: Lanes>(lanes: L, values: &[f32; LANES], inverse: f32, zero: f32) -> [u8; LANES / 2] {
    let mut codes = [0; LANES];
    for i in (0..LANES).step_by(L::COUNT) {
        let code = lanes.load(&values[i..]) * lanes.splat(inverse) + lanes.splat(zero);
        lanes.store_bytes(lanes.round(lanes.clamp(code, 0.0, TOP_CODE)), 0, &mut codes[i..]);
    }
    lanes.join_nibbles(codes)
}
