//! Embedding tables, as in FBGEMM and PyTorch's `embedding_bag`: each row is a record of its codes, its
//! scale and its bias, so one row can be decoded from one place in memory.
//!
//! ```
//! use fewbits::embedding::Embedding;
//!
//! let table = [0.0_f32, 1.0, 2.0, 3.0, 8.0, 6.0, 4.0, 2.0];
//! let scheme = Embedding::new(2, 4)?;
//! let packed = scheme.quantize(&table)?;
//! assert_eq!(packed.len(), 2 * scheme.row_len());
//!
//! let mut row = [0.0; 4];
//! scheme.look_up(&packed, &[1], &mut row)?;
//! assert_eq!(row, [8.0, 6.0, 4.0, 2.0]);
//! # Ok::<(), fewbits::Error>(())
//! ```

mod decode;
mod encode;

use half::f16;

use crate::error::{check_length, check_parameter, product, whole_rows};
use crate::rows::InRows;
use crate::simd::Writer;
use crate::{Element, Executor, Real, Result};
use decode::Decode;

/// A width in bits and a row length.
#[derive(Clone, Copy, Debug)]
pub struct Embedding {
    pub(crate) bits: u32,
    pub(crate) columns: usize,
    pub(crate) executor: Executor,
}

impl Embedding {
    /// Rows of `columns` values, in `bits` bits each. At 8 bits the scale and the bias are `f32`, and
    /// else `f16`.
    ///
    /// # Errors
    /// If `bits` is not 2, 4 or 8, or a row's codes do not fill a whole number of bytes, and at least one.
    pub fn new(bits: u32, columns: usize) -> Result<Self> {
        check_parameter(matches!(bits, 2 | 4 | 8), "the number of bits", f64::from(bits), "2, 4 or 8")?;
        let name = "the row length";
        let length = columns as f64;
        check_parameter(columns > 0, name, length, "at least 1")?;
        let requirement = if bits == 2 { "a multiple of 4" } else { "even" };
        check_parameter(columns.is_multiple_of(8 / bits as usize), name, length, requirement)?;
        product(columns, size_of::<f32>())?;
        Ok(Self { bits, columns, executor: Executor::new() })
    }

    /// Runs the kernels on `executor`.
    #[must_use]
    pub fn with_executor(self, executor: Executor) -> Self {
        Self { executor, ..self }
    }

    /// The number of bytes in one packed row.
    pub fn row_len(&self) -> usize {
        let float_bytes = if self.bits == 8 { size_of::<f32>() } else { size_of::<f16>() };
        // The codes, the scale and the bias.
        self.code_bytes() + 2 * float_bytes
    }

    /// Packs whole rows. Within a byte, the first value takes the low bits.
    ///
    /// # Errors
    /// If a value is not finite, a row's scale or bias overflows its type, or a buffer has the wrong length.
    pub fn encode<T: Element>(&self, values: &[T], packed: &mut [u8]) -> Result<()> {
        let rows = whole_rows("values", values.len(), self.columns)?;
        check_length("packed", packed.len(), product(rows, self.row_len())?)?;
        let buffers = (InRows(values, self.columns), InRows(packed, self.row_len()));
        // Fewer bits are too little of the traffic to gain by streaming.
        let writer =
            if self.bits == 8 { Writer::in_stretches(values.len(), self.columns) } else { Writer::CACHED };
        self.executor.for_rows(&encode::Encode { scheme: self, writer }, rows, self.columns, buffers)
    }

    /// Unpacks every row.
    ///
    /// # Errors
    /// If a buffer has the wrong length, or a scale or a bias is not finite.
    pub fn decode(&self, packed: &[u8], values: &mut [f32]) -> Result<()> {
        let rows = whole_rows("packed", packed.len(), self.row_len())?;
        self.run(packed, None, rows, values)
    }

    /// Unpacks the rows at `indices`, one after the other, and reads no other row.
    ///
    /// # Errors
    /// As for [`decode`](Self::decode), or if an index is past the last row.
    pub fn look_up(&self, packed: &[u8], indices: &[usize], values: &mut [f32]) -> Result<()> {
        let rows = whole_rows("packed", packed.len(), self.row_len())?;
        for &index in indices {
            check_parameter(index < rows, "a row's index", index as f64, "below the number of rows")?;
        }
        self.run(packed, Some(indices), indices.len(), values)
    }

    fn run(&self, packed: &[u8], indices: Option<&[usize]>, rows: usize, values: &mut [f32]) -> Result<()> {
        check_length("values", values.len(), product(rows, self.columns)?)?;
        let decode =
            Decode { scheme: self, writer: Writer::in_rows(values.len(), self.columns), packed, indices };
        self.executor.for_rows(&decode, rows, self.columns, InRows(values, self.columns))
    }

    /// [`encode`](Self::encode) into a new buffer.
    ///
    /// # Errors
    /// As for `encode`.
    #[cfg(feature = "alloc")]
    pub fn quantize<T: Element>(&self, values: &[T]) -> Result<alloc::vec::Vec<u8>> {
        let mut packed = alloc::vec![0; product(values.len() / self.columns, self.row_len())?];
        self.encode(values, &mut packed)?;
        Ok(packed)
    }

    /// [`decode`](Self::decode) into a new buffer.
    ///
    /// # Errors
    /// As for `decode`.
    #[cfg(feature = "alloc")]
    pub fn dequantize(&self, packed: &[u8]) -> Result<alloc::vec::Vec<f32>> {
        let mut values = alloc::vec![0.0; product(packed.len() / self.row_len(), self.columns)?];
        self.decode(packed, &mut values)?;
        Ok(values)
    }

    fn codes_per_byte(&self) -> usize {
        8 / self.bits as usize
    }

    #[inline(always)]
    pub(crate) fn scale_and_bias(&self, row: &[u8]) -> (f32, f32) {
        let trailer_len = if self.bits == 8 { 2 * size_of::<f32>() } else { 2 * size_of::<f16>() };
        match row[row.len() - trailer_len..] {
            [a, b, c, d] => (f16::from_le_bytes([a, b]).to_f32(), f16::from_le_bytes([c, d]).to_f32()),
            ref trailer => (f32::read(&trailer[..4]), f32::read(&trailer[4..])),
        }
    }

    pub(crate) fn code_bytes(&self) -> usize {
        self.columns / self.codes_per_byte()
    }

    fn top_code(&self) -> u8 {
        u8::MAX >> (8 - self.bits)
    }
}
