//! What goes by the columns of a matrix that comes row by row.

use half::f16;

use super::bytes::{ZERO_OF_BYTES, inverse, scale_for, store_nearest};
use super::decode::check_scales;
use crate::elements::Elements;
use crate::error::{check_length, check_parameter, whole_rows};
use crate::rows::{InOut, InRows, RUN, RowKernel};
use crate::simd::{Floats, Lanes, One, Simd, Sixteen};
use crate::{Element, Error, Executor, Result, min_max};

/// No factor is above this, or below its inverse.
const MAX_FACTOR: f32 = 8.0;

/// A row length, for the statistics of each column, and for 8-bit codes with a scale for each.
///
/// A matrix may come in any number of pieces of whole rows, with the same result.
///
/// ```
/// use fewbits::f16;
/// use fewbits::nbits::Columns;
///
/// let matrix = [127.0_f32, 1.0, -64.0, -254.0];
/// let columns = Columns::new(2)?;
/// let (mut peaks, mut scales, mut codes) = ([0.0; 2], [f16::ZERO; 2], [0; 4]);
/// columns.raise_peaks(&matrix, &mut peaks)?;
/// columns.scales_for(&peaks, &mut scales)?;
/// columns.encode(&matrix, &scales, &mut codes)?;
/// assert_eq!(codes, [255, 128, 64, 1]);
/// # Ok::<(), fewbits::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Columns {
    count: usize,
    executor: Executor,
}

impl Columns {
    /// For rows of `count` values.
    ///
    /// # Errors
    /// If that is 0.
    pub fn new(count: usize) -> Result<Self> {
        check_parameter(count > 0, "the row length", 0.0, "at least 1")?;
        Ok(Self { count, executor: Executor::new() })
    }

    /// Runs the kernels on `executor`.
    #[must_use]
    pub fn with_executor(self, executor: Executor) -> Self {
        Self { executor, ..self }
    }

    /// Adds the square of each value to the sum of its column.
    ///
    /// # Errors
    /// If a buffer has the wrong length.
    pub fn add_squares<T: Element>(&self, values: &[T], sums: &mut [f32]) -> Result<()> {
        self.gather(Statistic::Squares, T::erase(values), sums)
    }

    /// Gives the [factors](super::NBits::with_factors) that make the columns of each block more alike, from the sums
    /// of their squares.
    ///
    /// Training leaves small weights where the inputs are large, and there a rounding error costs most. So a column is
    /// scaled up by the 3/4th power of how far its root mean square is below that of its block. The full power gains
    /// a little more on most models, and loses on some.
    ///
    /// # Errors
    /// If a buffer has the wrong length, or the block size is 0.
    pub fn balance(&self, sums: &[f32], block_size: usize, factors: &mut [f16]) -> Result<()> {
        check_length("sums", sums.len(), self.count)?;
        check_length("factors", factors.len(), self.count)?;
        check_parameter(block_size > 0, "the block size", 0.0, "at least 1")?;
        for (sums, factors) in sums.chunks(block_size).zip(factors.chunks_mut(block_size)) {
            let used = sums.iter().filter(|&&sum| sum > 0.0).count();
            let mean = sums.iter().sum::<f32>() / used as f32;
            for (sum, factor) in sums.iter().zip(factors) {
                let fourth_root = libm::sqrtf(libm::sqrtf(mean / sum));
                let wanted = fourth_root * libm::sqrtf(fourth_root);
                let possible =
                    if wanted.is_finite() { wanted.clamp(1.0 / MAX_FACTOR, MAX_FACTOR) } else { 1.0 };
                *factor = f16::from_f32(possible);
            }
        }
        Ok(())
    }

    /// Raises each column's peak to the magnitudes of its values.
    ///
    /// # Errors
    /// If a value is not finite, or a buffer has the wrong length.
    pub fn raise_peaks<T: Element>(&self, values: &[T], peaks: &mut [f32]) -> Result<()> {
        min_max(values, self.executor)?;
        self.gather(Statistic::Peaks, T::erase(values), peaks)
    }

    /// Gives the least scales that reach the peaks.
    ///
    /// # Errors
    /// If one overflows `f16`, or a buffer has the wrong length.
    pub fn scales_for(&self, peaks: &[f32], scales: &mut [f16]) -> Result<()> {
        check_length("peaks", peaks.len(), self.count)?;
        check_length("scales", scales.len(), self.count)?;
        for (index, (peak, scale)) in peaks.iter().zip(scales).enumerate() {
            *scale = scale_for(peak.abs());
            if !scale.is_finite() {
                return Err(Error::Overflow { unit: "column", index });
            }
        }
        Ok(())
    }

    /// Gives each value a byte, in which [`ZERO_OF_BYTES`] stands for 0. What its column's scale does not reach is clipped.
    ///
    /// # Errors
    /// If a value or a scale is not finite, or a buffer has the wrong length.
    pub fn encode<T: Element>(&self, values: &[T], scales: &[f16], codes: &mut [u8]) -> Result<()> {
        let rows = self.checked_rows(values.len(), scales, codes.len())?;
        min_max(values, self.executor)?;
        self.executor.for_rows(
            &Encode { values: T::erase(values), scales },
            rows,
            self.count,
            InRows(codes, self.count),
        )
    }

    /// The reverse.
    ///
    /// # Errors
    /// If a scale is not finite, or a buffer has the wrong length.
    pub fn decode(&self, codes: &[u8], scales: &[f16], values: &mut [f32]) -> Result<()> {
        let rows = self.checked_rows(values.len(), scales, codes.len())?;
        self.executor.for_rows(
            &Decode(scales),
            rows,
            self.count,
            (InRows(codes, self.count), InRows(values, self.count)),
        )
    }

    fn checked_rows(&self, values: usize, scales: &[f16], codes: usize) -> Result<usize> {
        check_length("scales", scales.len(), self.count)?;
        check_length("codes", codes, values)?;
        check_scales(scales)?;
        whole_rows("values", values, self.count)
    }

    fn gather(&self, statistic: Statistic, values: Elements<'_>, totals: &mut [f32]) -> Result<()> {
        let rows = whole_rows("values", values.len(), self.count)?;
        check_length("totals", totals.len(), self.count)?;
        let gather = Gather { statistic, values, columns: self.count };
        self.executor.for_rows(
            &gather,
            self.count.div_ceil(RUN),
            rows.saturating_mul(RUN),
            InRows(totals, RUN),
        )
    }
}

#[derive(Clone, Copy)]
enum Statistic {
    Squares,
    Peaks,
}

/// It takes a run of columns at a time, down all rows in their order.
struct Gather<'a> {
    statistic: Statistic,
    values: Elements<'a>,
    columns: usize,
}

impl Gather<'_> {
    #[inline(always)]
    fn run<L: Lanes>(&self, lanes: L, run: usize, totals: &mut [f32]) -> Result<()> {
        let whole = totals.len() - totals.len() % L::COUNT;
        for start in (run * RUN..self.values.len()).step_by(self.columns) {
            for i in (0..whole).step_by(L::COUNT) {
                self.add(lanes, start + i, &mut totals[i..]);
            }
            for i in whole..totals.len() {
                self.add(One, start + i, &mut totals[i..]);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn add<L: Lanes>(&self, lanes: L, index: usize, totals: &mut [f32]) {
        let x = self.values.load(lanes, index);
        let total = match self.statistic {
            Statistic::Squares => lanes.load(totals) + x * x,
            Statistic::Peaks => lanes.abs(x).max(lanes.load(totals)),
        };
        lanes.store(total, totals);
    }
}

impl RowKernel<InRows<&mut [f32]>> for Gather<'_> {
    fn scalar(&self, run: usize, InRows(totals, _): InRows<&mut [f32]>) -> Result<()> {
        self.run(One, run, totals)
    }

    #[inline(always)]
    fn vector<S: Simd>(&self, simd: S, run: usize, InRows(totals, _): InRows<&mut [f32]>) -> Result<()> {
        self.run(Sixteen(simd), run, totals)
    }
}

struct Encode<'a> {
    values: Elements<'a>,
    scales: &'a [f16],
}

impl Encode<'_> {
    /// Does the whole vectors from column `first` on, and gives the column where they end.
    #[inline(always)]
    fn vectors_from<L: Lanes>(&self, lanes: L, row: usize, first: usize, codes: &mut [u8]) -> usize {
        let end = codes.len() - (codes.len() - first) % L::COUNT;
        for i in (first..end).step_by(L::COUNT) {
            let x = self.values.load(lanes, row * codes.len() + i);
            store_nearest(lanes, x * inverse(lanes, lanes.load(&self.scales[i..])), &mut codes[i..]);
        }
        end
    }
}

impl RowKernel<InRows<&mut [u8]>> for Encode<'_> {
    fn scalar(&self, row: usize, InRows(codes, _): InRows<&mut [u8]>) -> Result<()> {
        self.vectors_from(One, row, 0, codes);
        Ok(())
    }

    #[inline(always)]
    fn vector<S: Simd>(&self, simd: S, row: usize, InRows(codes, _): InRows<&mut [u8]>) -> Result<()> {
        let rest = self.vectors_from(Sixteen(simd), row, 0, codes);
        self.vectors_from(One, row, rest, codes);
        Ok(())
    }
}

struct Decode<'a>(&'a [f16]);

impl Decode<'_> {
    /// As [`Encode::vectors_from`].
    #[inline(always)]
    fn vectors_from<L: Lanes>(&self, lanes: L, first: usize, codes: &[u8], values: &mut [f32]) -> usize {
        let end = codes.len() - (codes.len() - first) % L::COUNT;
        for i in (first..end).step_by(L::COUNT) {
            let levels = lanes.load_bytes(&codes[i..]) - lanes.splat(ZERO_OF_BYTES.into());
            lanes.store(levels * lanes.load(&self.0[i..]), &mut values[i..]);
        }
        end
    }
}

impl<'a> RowKernel<InOut<'a, u8, f32>> for Decode<'_> {
    fn scalar(&self, _: usize, (InRows(codes, _), InRows(values, _)): InOut<'a, u8, f32>) -> Result<()> {
        self.vectors_from(One, 0, codes, values);
        Ok(())
    }

    #[inline(always)]
    fn vector<S: Simd>(
        &self,
        simd: S,
        _: usize,
        (InRows(codes, _), InRows(values, _)): InOut<'a, u8, f32>,
    ) -> Result<()> {
        let rest = self.vectors_from(Sixteen(simd), 0, codes, values);
        self.vectors_from(One, rest, codes, values);
        Ok(())
    }
}
