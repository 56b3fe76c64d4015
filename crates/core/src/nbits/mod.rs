//! The blocks of ONNX Runtime's `MatMulNBits`: a weight is `(code - zero) * scale`, with an `f16` scale for each block.
//!
//! At 4 bits each block has a zero point of its own, and a search finds the two. At 8 bits the zero point is
//! [`ZERO_OF_BYTES`], and the scale fits the block's largest value.
//!
//! ```
//! use fewbits::f16;
//! use fewbits::nbits::NBits;
//!
//! let row: [f32; 16] = core::array::from_fn(|i| i as f32 / 2.0 - 1.5);
//! let scheme = NBits::new(4, 16, row.len())?;
//! let (mut codes, mut scales, mut zeros) = ([0; 8], [f16::ZERO], [0]);
//! scheme.encode(&row, &mut codes, &mut scales, &mut zeros)?;
//! assert_eq!((scales[0].to_f32(), zeros[0]), (0.5, 3));
//!
//! let mut restored = [0.0; 16];
//! scheme.decode(&codes, &scales, &zeros, &mut restored)?;
//! assert_eq!(restored, row);
//! # Ok::<(), fewbits::Error>(())
//! ```

mod bytes;
mod columns;
mod decode;
mod nibbles;
mod search;

use half::f16;

pub use bytes::ZERO_OF_BYTES;
pub use columns::Columns;

use crate::error::{check_length, check_parameter, product, whole_rows};
use crate::rows::InRows;
use crate::simd::LANES;
use crate::{Element, Executor, Result};

/// A width in bits, a block size and a row length.
#[derive(Clone, Copy, Debug)]
pub struct NBits<'a> {
    bits: u32,
    block_size: usize,
    columns: usize,
    /// Empty if all are 1.
    factors: &'a [f16],
    executor: Executor,
}

impl<'a> NBits<'a> {
    /// Rows of `columns` values, each cut into blocks. A short last block is filled up with zeros.
    ///
    /// # Errors
    /// If `bits` is not 4 or 8, a size is 0, or at 4 bits the block size is not 16, 32, 64, 128 or 256.
    pub fn new(bits: u32, block_size: usize, columns: usize) -> Result<Self> {
        check_parameter(matches!(bits, 4 | 8), "the number of bits", f64::from(bits), "4 or 8")?;
        let (fits, requirement) = match bits {
            4 => (matches!(block_size, 16 | 32 | 64 | 128 | 256), "16, 32, 64, 128 or 256"),
            _ => (block_size > 0, "at least 1"),
        };
        check_parameter(fits, "the block size", block_size as f64, requirement)?;
        check_parameter(columns > 0, "the row length", 0.0, "at least 1")?;
        product(columns.saturating_add(block_size), LANES * size_of::<f32>())?;
        Ok(Self { bits, block_size, columns, factors: &[], executor: Executor::new() })
    }

    /// Has each column multiplied by its factor before it is encoded, and divided by it after it is decoded.
    /// [`Columns::balance`] finds good ones.
    ///
    /// # Errors
    /// If there are 8 bits, or there is not one positive, finite factor for each column.
    pub fn with_factors(self, factors: &'a [f16]) -> Result<Self> {
        check_parameter(self.bits == 4, "the number of bits", f64::from(self.bits), "4 for factors")?;
        check_length("factors", factors.len(), self.columns)?;
        for factor in factors.iter().map(|factor| factor.to_f64()) {
            check_parameter(factor > 0.0 && factor.is_finite(), "a factor", factor, "positive and finite")?;
        }
        Ok(Self { factors, ..self })
    }

    /// Runs the kernels on `executor`.
    #[must_use]
    pub fn with_executor(self, executor: Executor) -> Self {
        Self { executor, ..self }
    }

    /// The bytes of one row's codes. Within a byte, the first value takes the low bits.
    pub fn codes_len(&self) -> usize {
        self.scales_len() * self.block_bytes()
    }

    /// The number of one row's scales, which is that of its blocks.
    pub fn scales_len(&self) -> usize {
        self.columns.div_ceil(self.block_size)
    }

    /// The bytes of one row's zero points, which are packed like the codes. At 8 bits there are none.
    pub fn zeros_len(&self) -> usize {
        if self.bits == 4 { self.scales_len().div_ceil(2) } else { 0 }
    }

    /// Packs whole rows.
    ///
    /// # Errors
    /// If a value is not finite, a scale overflows `f16`, or a buffer has the wrong length.
    pub fn encode<T: Element>(
        &self,
        values: &[T],
        codes: &mut [u8],
        scales: &mut [f16],
        zeros: &mut [u8],
    ) -> Result<()> {
        let rows = self.checked_rows(values.len(), codes.len(), scales.len(), zeros.len())?;
        if self.bits == 4 {
            return nibbles::encode(self, T::erase(values), codes, scales, zeros);
        }
        let packed = (InRows(codes, self.codes_len()), InRows(scales, self.scales_len()));
        self.executor.for_rows(
            &bytes::Encode(self),
            rows,
            self.columns,
            (InRows(values, self.columns), packed),
        )
    }

    /// Unpacks whole rows.
    ///
    /// # Errors
    /// If a buffer has the wrong length, or a scale is not finite.
    pub fn decode(&self, codes: &[u8], scales: &[f16], zeros: &[u8], values: &mut [f32]) -> Result<()> {
        let rows = self.checked_rows(values.len(), codes.len(), scales.len(), zeros.len())?;
        decode::check_scales(scales)?;
        let decode = decode::Decode { scheme: self, codes, scales, zeros };
        self.executor.for_rows(&decode, rows, self.columns, InRows(values, self.columns))
    }

    fn checked_rows(&self, values: usize, codes: usize, scales: usize, zeros: usize) -> Result<usize> {
        let rows = whole_rows("values", values, self.columns)?;
        check_length("codes", codes, product(rows, self.codes_len())?)?;
        check_length("scales", scales, rows * self.scales_len())?;
        check_length("zeros", zeros, rows * self.zeros_len())?;
        Ok(rows)
    }

    fn block_bytes(&self) -> usize {
        self.block_size * self.bits as usize / 8
    }
}
