//! Rounding with error feedback across columns, after GPTQ (arXiv 2210.17323).
//!
//! A row `w` that is stored as `q` changes its output, over some inputs X, by `(w - q) H (w - q)ᵀ`, with H = XᵀX. With
//! the factor UᵀU = H and the errors `e = w - q`, that is a sum of squares with one term for each column:
//!
//! ```text
//! Σⱼ (U[j][j] · e[j] + Σ U[j][i] · e[i])²        i over the columns after j
//! ```
//!
//! So the columns are rounded from the last to the first, and each aims at the value that would cancel its term:
//!
//! ```text
//! fit all scales, with U[j][j]² as the importance of column j
//! for each column j, descending:
//!     q[j] = the level nearest to w[j] + Σ U[j][i] · e[i] / U[j][j]
//! ```
//!
//! Rows are independent, and a lane has a row. A band of rows is transposed for that. What the columns of earlier runs
//! add to those sums is then one product for each run.

use super::block::{Block, MOST_VALUES, Operation};
use super::encode::Encode;
use super::levels::Levels;
use super::types::BlockType;
use crate::dense::{Matrix, add_product};
use crate::error::{check_length, check_parameter, product, whole_rows};
use crate::rows::InRows;
use crate::simd::{Floats, Kernel, LANES, Lanes, One, Simd, Sixteen};
use crate::{Element, Error, Executor, Result};

/// The rows that are rounded together. Each value of the factor is fetched once for all of them.
const BAND: usize = 96;
/// The columns of a run.
const RUN: usize = 48;

/// A block type, and what its encoder knows of how a matrix's inputs go together.
///
/// ```
/// use fewbits::ggml::{BlockType, Calibrated, Ggml};
/// use fewbits::{Executor, dense};
///
/// // Inputs that are all nearly the same, so that only the sum of a row matters.
/// let mut statistics: Vec<f32> = (0..32 * 32).map(|at| if at % 33 == 0 { 1.01 } else { 1.0 }).collect();
/// dense::cholesky(&mut statistics, 32, &mut vec![0.0; dense::cholesky_scratch_len(32)], Executor::new())?;
/// let order: Vec<u32> = (0..32).collect();
/// let scheme = Calibrated::new(BlockType::Q4_0, &order, &statistics)?;
///
/// let row: Vec<f32> = (0..32).map(|column| (column as f32).sin()).collect();
/// let mut packed = [0; 18];
/// scheme.encode(&row, &mut packed, &mut vec![0.0; scheme.scratch_len(1)])?;
/// let restored = Ggml::new(BlockType::Q4_0).dequantize(&packed)?;
/// assert!((restored.iter().sum::<f32>() - row.iter().sum::<f32>()).abs() < 0.07);
/// # Ok::<(), fewbits::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Calibrated<'a> {
    block: BlockType,
    order: &'a [u32],
    factor: &'a [f32],
    gains: Option<&'a [f32]>,
    executor: Executor,
}

impl<'a> Calibrated<'a> {
    /// `order` has each column once, and those that matter most last. `factor` is what
    /// [`cholesky`](crate::dense::cholesky) makes of XᵀX with its rows and columns in that order.
    ///
    /// # Errors
    /// If a row is not whole blocks, `order` names a column that is not there, or `factor` is not square.
    pub fn new(block: BlockType, order: &'a [u32], factor: &'a [f32]) -> Result<Self> {
        let columns = order.len();
        let is_whole = columns > 0 && columns.is_multiple_of(block.values());
        check_parameter(is_whole, "the row length", columns as f64, "a multiple of the block's length")?;
        check_length("factor", factor.len(), product(columns, columns)?)?;
        for &column in order {
            check_parameter((column as usize) < columns, "a column", column.into(), "below the row length")?;
        }
        Ok(Self { block, order, factor, gains: None, executor: Executor::new() })
    }

    /// Stores each column times its gain, for a caller that divides the column's input by it. A column with a high
    /// gain gets finer levels, at the cost of the others in its group.
    ///
    /// # Errors
    /// If there is not one for each column, or one is not positive and finite.
    pub fn with_gains(self, gains: &'a [f32]) -> Result<Self> {
        check_length("gains", gains.len(), self.order.len())?;
        for &gain in gains {
            check_parameter(gain > 0.0 && gain.is_finite(), "a gain", gain.into(), "positive and finite")?;
        }
        Ok(Self { gains: Some(gains), ..self })
    }

    /// Runs the kernels on `executor`.
    #[must_use]
    pub fn with_executor(self, executor: Executor) -> Self {
        Self { executor, ..self }
    }

    /// The length of the scratch that [`encode`](Self::encode) needs for so many rows.
    pub fn scratch_len(&self, rows: usize) -> usize {
        self.order.len() + rows.div_ceil(BAND) * self.band_scratch_len()
    }

    /// Packs whole rows, into as many bytes as [`Ggml`](super::Ggml) does.
    ///
    /// # Errors
    /// If a value is not finite, a block's scale overflows `f16`, or a buffer has the wrong length.
    pub fn encode(&self, values: &[f32], packed: &mut [u8], scratch: &mut [f32]) -> Result<()> {
        let columns = self.order.len();
        let rows = whole_rows("values", values.len(), columns)?;
        let row_blocks = columns / self.block.values();
        check_length("packed", packed.len(), rows * row_blocks * self.block.bytes())?;
        check_length("scratch", scratch.len(), self.scratch_len(rows))?;

        let (importance, scratch) = scratch.split_at_mut(columns);
        for (place, &column) in self.order.iter().enumerate() {
            let stored_pivot = self.factor[place * columns + place] / self.gain(column as usize);
            importance[column as usize] = stored_pivot * stored_pivot;
        }
        let importance = &*importance;
        let outputs = (
            InRows(packed, BAND * row_blocks * self.block.bytes()),
            InRows(scratch, self.band_scratch_len()),
        );
        let bands = (InRows(values, BAND * columns), outputs);
        self.executor.for_parts(0..rows.div_ceil(BAND), bands, &|band, (values, (packed, scratch))| {
            self.encode_band(values.0, importance, packed.0, scratch.0).map_err(|error| match error {
                Error::NonFinite { index, value } => {
                    Error::NonFinite { index: band * BAND * columns + index, value }
                }
                Error::Overflow { unit, index } => {
                    Error::Overflow { unit, index: band * BAND * row_blocks + index }
                }
                other => other,
            })
        })
    }

    fn gain(&self, column: usize) -> f32 {
        self.gains.map_or(1.0, |gains| gains[column])
    }

    /// Those of [`Band`], of which the codes take a byte each.
    fn band_scratch_len(&self) -> usize {
        let columns = self.order.len();
        BAND * (columns + RUN + 2 * columns / self.block.group() + columns / size_of::<f32>())
    }

    fn encode_band(
        &self,
        values: &[f32],
        importance: &[f32],
        packed: &mut [u8],
        scratch: &mut [f32],
    ) -> Result<()> {
        let Self { block, order, factor, executor, .. } = *self;
        let columns = order.len();
        let (errors, rest) = scratch.split_at_mut(BAND * columns);
        let (sums, rest) = rest.split_at_mut(BAND * RUN);
        let (scales, rest) = rest.split_at_mut(BAND * columns / block.group());
        let (offsets, codes) = rest.split_at_mut(scales.len());

        let stored = &mut errors[..values.len()];
        for (stored, row) in stored.chunks_exact_mut(columns).zip(values.chunks_exact(columns)) {
            for (column, (stored, &value)) in stored.iter_mut().zip(row).enumerate() {
                *stored = value * self.gain(column);
            }
        }
        let importance = Some(importance);
        block.apply(Encode { executor, importance, is_exact: true, values: f32::erase(stored), packed })?;
        // The rows that a short band lacks are zeros, with scales of 0.
        for buffer in [&mut *errors, &mut *scales, &mut *offsets] {
            buffer.fill(0.0);
        }
        let levels = block.apply(ReadScales { packed, columns, scales, offsets });
        for (row, values) in values.chunks_exact(columns).enumerate() {
            for (place, &column) in order.iter().enumerate() {
                errors[place * BAND + row] = values[column as usize];
            }
        }

        let codes = bytemuck::cast_slice_mut(codes);
        let mut band = Band { scheme: self, levels, errors, sums, scales, offsets, codes };
        for start in (0..columns).step_by(RUN).rev() {
            let end = columns.min(start + RUN);
            let sums = &mut band.sums[..(end - start) * BAND];
            sums.fill(0.0);
            let later = Matrix::new(factor, columns)?.part(start..end, end..columns);
            add_product(later, Matrix::new(&band.errors[end * BAND..], BAND)?, sums, executor)?;
            executor.backend().run(Run { band: &mut band, start, end });
        }
        block.apply(WriteCodes { codes: band.codes, columns, packed });
        Ok(())
    }
}

/// Each buffer has rows of [`BAND`] values, one for each row of the matrix.
struct Band<'a> {
    scheme: &'a Calibrated<'a>,
    levels: Levels,
    /// For each place in the order: its column's values, and once that is rounded, their errors.
    errors: &'a mut [f32],
    /// For each place of a run: what the errors of the places after the run add to its term.
    sums: &'a mut [f32],
    /// For each group.
    scales: &'a [f32],
    offsets: &'a [f32],
    /// For each column.
    codes: &'a mut [u8],
}

/// The places from `start` to `end`.
struct Run<'a, 'b> {
    band: &'a mut Band<'b>,
    start: usize,
    end: usize,
}

impl Run<'_, '_> {
    #[inline(always)]
    fn round<L: Lanes>(self, lanes: L) {
        let Self { band, start, end } = self;
        let Calibrated { block, order, factor, .. } = *band.scheme;
        let zero = lanes.splat(0.0);
        for place in (start..end).rev() {
            let column = order[place] as usize;
            let factors = &factor[place * order.len()..][place..end];
            let gain = lanes.splat(band.scheme.gain(column));
            for row in (0..BAND).step_by(L::COUNT) {
                let mut sum = lanes.load(&band.sums[(place - start) * BAND + row..]);
                for (later, &factor) in factors.iter().enumerate().skip(1) {
                    sum =
                        sum + lanes.splat(factor) * lanes.load(&band.errors[(place + later) * BAND + row..]);
                }
                let value = lanes.load(&band.errors[place * BAND + row..]);
                let aim = (value + sum / lanes.splat(factors[0])) * gain;

                let group = column / block.group() * BAND + row;
                let (scale, offset) = (lanes.load(&band.scales[group..]), lanes.load(&band.offsets[group..]));
                let steps = zero.if_less(lanes.abs(scale), (aim - offset) / scale, zero);
                let codes = &mut band.codes[column * BAND + row..];
                band.levels.encode(lanes, lanes.clamp(steps, -MOST_STEPS, MOST_STEPS), codes);
                let stored = scale * band.levels.decode(lanes, codes) + offset;
                lanes.store(value - stored / gain, &mut band.errors[place * BAND + row..]);
            }
        }
    }
}

/// Feedback can carry a value past the levels. All but those of Q8_0 clamp it themselves.
const MOST_STEPS: f32 = 127.0;

impl Kernel for Run<'_, '_> {
    type Output = ();

    fn scalar(self) {
        self.round(One);
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S) {
        self.round(Sixteen(simd));
    }
}

/// Spreads the scales of some rows out as a [`Band`] has them, and tells the type's levels.
struct ReadScales<'a> {
    packed: &'a [u8],
    columns: usize,
    scales: &'a mut [f32],
    offsets: &'a mut [f32],
}

impl Operation for ReadScales<'_> {
    type Output = Levels;

    fn run<B: Block, const N: usize>(self) -> Levels {
        let groups = B::VALUES / N;
        let (mut scales, mut offsets) = ([0.0; LANES], [0.0; LANES]);
        for (row, blocks) in
            bytemuck::cast_slice::<u8, B>(self.packed).chunks_exact(self.columns / B::VALUES).enumerate()
        {
            for (index, block) in blocks.iter().enumerate() {
                block.read_scales(&mut scales[..groups], &mut offsets[..groups]);
                for group in 0..groups {
                    self.scales[(index * groups + group) * BAND + row] = scales[group];
                    self.offsets[(index * groups + group) * BAND + row] = offsets[group];
                }
            }
        }
        B::LEVELS
    }
}

/// Packs the codes of a [`Band`].
struct WriteCodes<'a> {
    codes: &'a [u8],
    columns: usize,
    packed: &'a mut [u8],
}

impl Operation for WriteCodes<'_> {
    type Output = ();

    fn run<B: Block, const N: usize>(self) {
        let mut codes = [0; MOST_VALUES];
        let rows = bytemuck::cast_slice_mut::<u8, B>(self.packed).chunks_exact_mut(self.columns / B::VALUES);
        for (row, blocks) in rows.enumerate() {
            for (block, of_columns) in blocks.iter_mut().zip(self.codes.chunks_exact(B::VALUES * BAND)) {
                for (code, of_rows) in codes.iter_mut().zip(of_columns.chunks_exact(BAND)) {
                    *code = of_rows[row];
                }
                block.write_codes(&codes[..B::VALUES]);
            }
        }
    }
}
