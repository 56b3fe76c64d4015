//! Column quantization with error feedback, as in CNTK's 1-bit SGD (Seide et al., 2014).
//!
//! A matrix is a series of contiguous columns of `f32` or `f64`. Each is coded on its own, and its coding
//! error, the *residual*, is added to the next input. So nothing is lost, only delayed: over many steps,
//! the decoded values and the last residual add up to the inputs.
//!
//! ```
//! use fewbits::feedback::{Compressor, Feedback, Threshold};
//!
//! let scheme = Feedback::<f32>::new(1, 5)?.with_threshold(Threshold::Zero);
//! let mut compressor = Compressor::new(scheme, 1)?;
//!
//! let packed = compressor.compress(&[1.0_f32, -2.0, 3.0, -4.0, 2.0])?;
//! let mut received = [0.0; 5];
//! scheme.decode(packed, &mut received)?;
//! assert_eq!(received, [2.0, -3.0, 2.0, -3.0, 2.0]);
//! assert_eq!(compressor.residual(), [-1.0, 1.0, 1.0, -1.0, 0.0]);
//! # Ok::<(), fewbits::Error>(())
//! ```

mod column;
#[cfg(feature = "alloc")]
mod compressor;
mod decode;
mod encode;
mod grid;
mod range;

use core::marker::PhantomData;

#[cfg(feature = "alloc")]
pub use compressor::Compressor;

use crate::error::{check_length, check_parameter, product, whole_rows};
use crate::rows::InRows;
use crate::strided::Strided;
use crate::{Executor, Float, Real, Result};
use encode::{Encode, Steps};

/// Where a 1-bit column is split. Wider columns ignore it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Threshold {
    /// At its mean.
    #[default]
    Mean,
    /// At zero, so that a code is a sign.
    Zero,
}

/// The range of a column of more than 1 bit. The decoder must use the encoder's rule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// Five standard deviations around the mean.
    #[default]
    Mean5,
    /// Four times the root mean square around zero, with a code for zero, as in later CNTK.
    Rms4,
}

/// The order in which a column's statistics are summed. Decoding does not depend on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SumOrder {
    /// In sixteen interleaved sums, which is faster and more accurate.
    #[default]
    Lane16,
    /// By rising index, which gives the bytes of CNTK.
    Sequential,
}

/// A width in bits and a column length, for columns of `R`. The packed bytes record neither.
#[derive(Clone, Copy, Debug)]
pub struct Feedback<R> {
    bits: u32,
    length: usize,
    threshold: Threshold,
    rule: Rule,
    order: SumOrder,
    pub(crate) executor: Executor,
    real: PhantomData<R>,
}

impl<R: Real> Feedback<R> {
    const WORD_BYTES: usize = size_of::<R>();

    /// Columns of `length` values, in `bits` bits each. At the full width of `R`, values pass through.
    ///
    /// # Errors
    /// If `bits` is not a power of two up to that width, or `length` is 0 or could not be in memory.
    pub fn new(bits: u32, length: usize) -> Result<Self> {
        let fits = bits.is_power_of_two() && bits as usize <= 8 * Self::WORD_BYTES;
        check_parameter(
            fits,
            "the number of bits",
            f64::from(bits),
            "a power of two, up to the float's width",
        )?;
        check_parameter(length > 0, "the column length", 0.0, "at least 1")?;
        product(length.saturating_add(2), Self::WORD_BYTES)?;
        Ok(Self {
            bits,
            length,
            threshold: Threshold::default(),
            rule: Rule::default(),
            order: SumOrder::default(),
            executor: Executor::new(),
            real: PhantomData,
        })
    }

    /// Splits 1-bit columns at `threshold`.
    #[must_use]
    pub fn with_threshold(self, threshold: Threshold) -> Self {
        Self { threshold, ..self }
    }

    /// Finds ranges by `rule`.
    #[must_use]
    pub fn with_rule(self, rule: Rule) -> Self {
        Self { rule, ..self }
    }

    /// Sums in `order`.
    #[must_use]
    pub fn with_sum_order(self, order: SumOrder) -> Self {
        Self { order, ..self }
    }

    /// Runs the kernels on `executor`.
    #[must_use]
    pub fn with_executor(self, executor: Executor) -> Self {
        Self { executor, ..self }
    }

    /// The number of bytes in one packed column.
    pub fn column_len(&self) -> usize {
        // The two ends of the range come first.
        (2 + self.layout().words()) * Self::WORD_BYTES
    }

    /// Packs `input + residual`, and leaves the new coding error in `residual`. Without a residual, as for
    /// weights that are coded once, it counts as zero.
    ///
    /// # Errors
    /// If a sum or a column's range is not finite, or a buffer has the wrong length. Some of the residual
    /// may then have been updated.
    pub fn encode<T: Float<Wide = R>>(
        &self,
        input: &[T],
        residual: Option<&mut [R]>,
        packed: &mut [u8],
    ) -> Result<()> {
        self.run(Steps::Both, input, residual, packed)
    }

    /// Like [`encode`](Self::encode), with the caller's lower and upper end for each column.
    ///
    /// # Errors
    /// As for `encode`.
    pub fn encode_in_ranges<T: Float<Wide = R>>(
        &self,
        input: &[T],
        ranges: &[[R; 2]],
        residual: Option<&mut [R]>,
        packed: &mut [u8],
    ) -> Result<()> {
        check_length("ranges", ranges.len(), whole_rows("packed", packed.len(), self.column_len())?)?;
        for (column, &range) in packed.chunks_mut(self.column_len()).zip(ranges) {
            Self::write_range(range, column);
        }
        self.run(Steps::Codes, input, residual, packed)
    }

    fn run<T: Float<Wide = R>>(
        &self,
        steps: Steps,
        input: &[T],
        residual: Option<&mut [R]>,
        packed: &mut [u8],
    ) -> Result<()> {
        let columns = whole_rows("input", input.len(), self.length)?;
        check_length("packed", packed.len(), product(columns, self.column_len())?)?;
        if let Some(residual) = &residual {
            check_length("residual", residual.len(), input.len())?;
        }
        let residual = InRows(residual.unwrap_or_default(), self.length);
        let buffers = ((InRows(input, self.length), InRows(packed, self.column_len())), residual);
        self.executor.for_rows(&Encode { scheme: self, steps }, columns, self.length, buffers)
    }

    /// Unpacks whole columns. The bytes may be untrusted: every column is checked before anything is written.
    ///
    /// # Errors
    /// If a buffer has the wrong length, or a column's range, or a value that passed through, is not finite.
    pub fn decode(&self, packed: &[u8], values: &mut [R]) -> Result<()> {
        decode::run(self, packed, values, false)
    }

    /// Like [`decode`](Self::decode), but adds to `values`, as when summing the gradients of several workers.
    ///
    /// # Errors
    /// As for `decode`.
    pub fn decode_add(&self, packed: &[u8], values: &mut [R]) -> Result<()> {
        decode::run(self, packed, values, true)
    }

    #[inline(always)]
    pub(crate) fn layout(&self) -> Strided {
        Strided { count: self.length, bits: self.bits, word_bytes: Self::WORD_BYTES }
    }

    fn passes_through(&self) -> bool {
        self.bits as usize == 8 * Self::WORD_BYTES
    }

    #[inline(always)]
    fn read_range(column: &[u8]) -> [R; 2] {
        [0, 1].map(|end| R::read(&column[end * Self::WORD_BYTES..][..Self::WORD_BYTES]))
    }

    #[inline(always)]
    fn write_range(range: [R; 2], column: &mut [u8]) {
        for (end, bytes) in range.into_iter().zip(column.chunks_mut(Self::WORD_BYTES)) {
            end.write(bytes);
        }
    }
}
