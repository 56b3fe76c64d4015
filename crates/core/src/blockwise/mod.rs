//! Blockwise codebook quantization, as in bitsandbytes: 8-bit tables, NF4 and FP4.
//!
//! Values are cut into blocks, of which the last may be short. Each block is scaled into [-1, 1] by
//! its largest magnitude, its `absmax`, and each value is replaced by the code of the nearest entry of
//! a [`Codebook`]. [`Nested`] shrinks the `absmax` array in turn. [`Int8`] is the case of LLM.int8.
//!
//! ```
//! use fewbits::bf16;
//! use fewbits::blockwise::{Blockwise, Codebook, Sign};
//!
//! let weights: Vec<bf16> = (0..10_000).map(|i| bf16::from_f32((i as f32).sin())).collect();
//! let table = Codebook::dynamic(Sign::Signed);
//! let scheme = Blockwise::new(&table, 4096)?;
//!
//! let packed = scheme.quantize(&weights)?;
//! assert_eq!((packed.codes().len(), packed.absmax().len()), (10_000, 3));
//!
//! let restored = scheme.dequantize(&packed)?;
//! assert!(weights.iter().zip(restored).all(|(x, y)| (x.to_f32() - y).abs() < 0.008));
//! # Ok::<(), fewbits::Error>(())
//! ```

#[cfg(feature = "alloc")]
mod allocating;
mod buckets;
mod codebook;
mod decode;
mod encode;
mod int8;
mod nested;
mod search;
mod tables;

#[cfg(feature = "alloc")]
pub use allocating::Packed;
pub use codebook::Codebook;
pub use int8::Int8;
pub use nested::{Mean, Nested};
pub use tables::Sign;

use crate::error::{check_finite, check_length, check_parameter};
use crate::simd::Writer;
use crate::{Element, Error, Executor, Result};
use buckets::Buckets;
use decode::Decode;
use encode::{Absmax, Encode};

/// A codebook and a block size.
#[derive(Clone, Copy, Debug)]
pub struct Blockwise<'a> {
    codebook: &'a Codebook,
    block_size: usize,
    executor: Executor,
}

impl<'a> Blockwise<'a> {
    /// bitsandbytes uses blocks of 64 values with 4-bit codebooks, and of 4096 with the others.
    ///
    /// # Errors
    /// If `block_size` is 0, or is odd with a 4-bit codebook.
    pub fn new(codebook: &'a Codebook, block_size: usize) -> Result<Self> {
        let name = "the block size";
        let size = block_size as f64;
        check_parameter(block_size > 0, name, size, "at least 1")?;
        let whole_bytes = block_size.is_multiple_of(codebook.codes_per_byte());
        check_parameter(whole_bytes, name, size, "even, because 4-bit codes are stored in pairs")?;
        Ok(Self { codebook, block_size, executor: Executor::new() })
    }

    /// Runs the kernels on `executor`.
    #[must_use]
    pub fn with_executor(self, executor: Executor) -> Self {
        Self { executor, ..self }
    }

    /// The number of bytes that the codes of `count` values take.
    pub fn codes_len(&self, count: usize) -> usize {
        count.div_ceil(self.codebook.codes_per_byte())
    }

    /// The number of blocks, and so of `absmax` entries, that `count` values make.
    pub fn absmax_len(&self, count: usize) -> usize {
        count.div_ceil(self.block_size)
    }

    /// Writes the codes of `values`, and each block's largest magnitude.
    ///
    /// Of two 4-bit codes the first takes the high nibble; a spare nibble holds the code of 0. With an
    /// 8-bit codebook, vector backends use 34 KiB of stack.
    ///
    /// # Errors
    /// If a value is not finite, or a buffer's length is not [`codes_len`](Self::codes_len) or
    /// [`absmax_len`](Self::absmax_len).
    pub fn encode<T: Element>(&self, values: &[T], codes: &mut [u8], absmax: &mut [f32]) -> Result<()> {
        self.check_lengths(values.len(), codes.len(), absmax.len())?;
        let work = Encode { scheme: self, buckets: None, values, codes, absmax };
        let use_buckets = self.codebook.bits() == 8
            && self.executor.backend().gathers_well()
            && values.len() >= Buckets::BREAK_EVEN;
        let finite = if use_buckets { self.encode_with_buckets(work) } else { self.executor.run(work) };
        if finite { Ok(()) } else { check_finite(values) }
    }

    /// Not inlined, so that the table takes no stack on the scalar backend, which microcontrollers use.
    #[inline(never)]
    fn encode_with_buckets<T: Element>(&self, work: Encode<'_, T>) -> bool {
        let mut buckets = Buckets::EMPTY;
        let fits = buckets.fill(self.codebook);
        self.executor.run(Encode { buckets: fits.then_some(&buckets), ..work })
    }

    /// Writes the same `absmax` as [`encode`](Self::encode), without searching for codes.
    ///
    /// # Errors
    /// If a value is not finite, or the buffer's length is not [`absmax_len`](Self::absmax_len).
    pub fn absmax<T: Element>(&self, values: &[T], absmax: &mut [f32]) -> Result<()> {
        check_length("absmax", absmax.len(), self.absmax_len(values.len()))?;
        let finite = self.executor.run(Absmax { block_size: self.block_size, values, absmax });
        if finite { Ok(()) } else { check_finite(values) }
    }

    /// Fills `values` with each code's entry times its block's `absmax`.
    ///
    /// # Errors
    /// If the lengths disagree, an `absmax` is not finite, or a code has no entry in the codebook.
    pub fn decode(&self, codes: &[u8], absmax: &[f32], values: &mut [f32]) -> Result<()> {
        self.check_lengths(values.len(), codes.len(), absmax.len())?;
        if let Some(index) = absmax.iter().position(|scale| !scale.is_finite()) {
            return Err(Error::Corrupt { field: "scale", index, problem: "not finite" });
        }
        if let Some(index) = self.codebook.find_unknown_code(codes) {
            return Err(Error::Corrupt { field: "code", index, problem: "past the end of the codebook" });
        }
        let writer = Writer::in_rows(values.len(), self.block_size);
        self.executor.run(Decode { scheme: self, writer, codes, absmax, values });
        Ok(())
    }

    fn check_lengths(&self, count: usize, codes: usize, absmax: usize) -> Result<()> {
        check_length("codes", codes, self.codes_len(count))?;
        check_length("absmax", absmax, self.absmax_len(count))
    }
}
