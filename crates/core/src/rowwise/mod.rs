//! Row-wise quantization, as in Caffe2: each row on an even grid from its minimum to its maximum.
//!
//! A packed row describes itself: its width in bits, its number of unused slots, its minimum and its
//! maximum, and then the codes. With stochastic rounding the decoded values are unbiased, which matters
//! where many are added up, as gradients are.
//!
//! ```
//! use fewbits::rowwise::{Rounding, Rowwise};
//!
//! let scheme = Rowwise::new(2, 5)?;
//! let mut packed = [0; 12];
//! scheme.encode(&[1.0_f32, -2.0, 0.5, 0.0, -1.0], Rounding::Nearest, &mut packed)?;
//! assert_eq!(packed, [2, 3, 0, 0, 0, 0xc0, 0, 0, 0x80, 0x3f, 0x1b, 0x08]);
//!
//! let mut restored = [0.0; 5];
//! scheme.decode(&packed, &mut restored)?;
//! assert_eq!(restored, [1.0, -2.0, 0.0, 0.0, -1.0]);
//! # Ok::<(), fewbits::Error>(())
//! ```

mod decode;
mod encode;
mod noise;

pub use noise::Noise;

use crate::error::{check_length, check_parameter, product, whole_rows};
use crate::rows::InRows;
use crate::strided::Strided;
use crate::{Element, Executor, Result};

/// Two of the signature, and the minimum and the maximum as `f32`.
const HEADER_BYTES: usize = 10;

/// How a value between two grid points gets its code.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Rounding<'a> {
    /// The nearer point; on a tie, the even one.
    Nearest,
    /// Stochastic, with the caller's number in [0, 1) for each value.
    Given(&'a [f32]),
    /// Stochastic, with numbers from a generator.
    Seeded(Noise),
}

/// A width in bits and a row length.
#[derive(Clone, Copy, Debug)]
pub struct Rowwise {
    bits: u32,
    columns: usize,
    executor: Executor,
}

impl Rowwise {
    /// Rows of `columns` values, in `bits` bits each.
    ///
    /// # Errors
    /// If `bits` is not 1, 2, 4 or 8, or `columns` is 0 or could not be in memory.
    pub fn new(bits: u32, columns: usize) -> Result<Self> {
        check_parameter(
            matches!(bits, 1 | 2 | 4 | 8),
            "the number of bits",
            f64::from(bits),
            "1, 2, 4 or 8",
        )?;
        check_parameter(columns > 0, "the row length", 0.0, "at least 1")?;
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
        HEADER_BYTES + self.layout().words()
    }

    /// Packs whole rows, and writes every byte of `packed`.
    ///
    /// # Errors
    /// If a value is not finite, a row's range overflows, or a buffer has the wrong length.
    pub fn encode<T: Element>(&self, values: &[T], rounding: Rounding<'_>, packed: &mut [u8]) -> Result<()> {
        let rows = whole_rows("values", values.len(), self.columns)?;
        check_length("packed", packed.len(), product(rows, self.row_len())?)?;
        if let Rounding::Given(random) = rounding {
            check_length("random", random.len(), values.len())?;
        }
        let buffers = (InRows(values, self.columns), InRows(packed, self.row_len()));
        self.executor.for_rows(&encode::Encode { scheme: self, rounding }, rows, self.columns, buffers)
    }

    /// Unpacks whole rows. The bytes may be untrusted: every row is checked before anything is written.
    ///
    /// # Errors
    /// If a buffer has the wrong length, or a row's header does not fit this scheme or has no valid range.
    pub fn decode(&self, packed: &[u8], values: &mut [f32]) -> Result<()> {
        let rows = whole_rows("packed", packed.len(), self.row_len())?;
        check_length("values", values.len(), product(rows, self.columns)?)?;
        for (index, row) in packed.chunks(self.row_len()).enumerate() {
            decode::check(self, index, row)?;
        }
        let writer = self.layout().writer(values.len());
        let buffers = (InRows(packed, self.row_len()), InRows(values, self.columns));
        self.executor.for_rows(&decode::Decode { scheme: self, writer }, rows, self.columns, buffers)
    }

    /// [`encode`](Self::encode) into a new buffer.
    ///
    /// # Errors
    /// As for `encode`.
    #[cfg(feature = "alloc")]
    pub fn quantize<T: Element>(&self, values: &[T], rounding: Rounding<'_>) -> Result<alloc::vec::Vec<u8>> {
        let mut packed = alloc::vec![0; product(values.len() / self.columns, self.row_len())?];
        self.encode(values, rounding, &mut packed)?;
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

    #[inline(always)]
    fn layout(&self) -> Strided {
        Strided { count: self.columns, bits: self.bits, word_bytes: 1 }
    }

    /// The first two bytes of every row: the width, and the number of unused slots.
    fn signature(&self) -> [u8; 2] {
        let layout = self.layout();
        let unused = layout.words() * layout.slots() - self.columns;
        [self.bits as u8, unused as u8]
    }

    fn top_code(&self) -> f32 {
        f32::from(u8::MAX >> (8 - self.bits))
    }

    /// The distance between grid points, which Caffe2 widens by 1e-8 in `f64`.
    fn step(&self, low: f32, high: f32) -> f64 {
        f64::from((high - low) / self.top_code()) + 1e-8
    }
}
