//! The block types of ggml, which llama.cpp's GGUF files hold.
//!
//! ```
//! use fewbits::ggml::{BlockType, Ggml};
//!
//! let weights: Vec<f32> = (0..256).map(|i| (i as f32).sin()).collect();
//! let scheme = Ggml::new(BlockType::Q4_K);
//! let packed = scheme.quantize(&weights)?;
//! assert_eq!(packed.len(), 144);
//!
//! let restored = scheme.dequantize(&packed)?;
//! assert!(weights.iter().zip(restored).all(|(x, y)| (x - y).abs() < 0.1));
//! # Ok::<(), fewbits::Error>(())
//! ```
//!
//! Without importance, Q8_0, Q4_0, Q4_1, Q5_0 and Q5_1 have ggml's exact bytes. Everything else searches for
//! its scales, as ggml does, and a later release may find better ones.

// Each file in `types` describes one type, as a `block::Block`. The encoder and the decoder know only that trait.
mod bits;
mod block;
mod calibrated;
mod decode;
mod encode;
mod fixed;
mod group;
mod levels;
mod scales;
mod search;
mod stretch;
mod sums;
mod trials;
mod types;
mod weights;

pub use calibrated::Calibrated;
pub use types::BlockType;

use crate::elements::Elements;
use crate::error::{check_length, check_parameter, product, whole_rows};
use crate::{Element, Executor, Result};

/// A block type, and what its encoder knows about the columns.
#[derive(Clone, Copy, Debug)]
pub struct Ggml<'a> {
    block: BlockType,
    importance: Option<&'a [f32]>,
    executor: Executor,
}

impl<'a> Ggml<'a> {
    /// Blocks of this type. They run along a matrix's rows, whose length must be a multiple of theirs.
    pub fn new(block: BlockType) -> Self {
        Self { block, importance: None, executor: Executor::new() }
    }

    /// Takes values as rows with one column for each entry of `importance`, and spends precision on the columns
    /// where it is high. The usual measure is the mean square of the input that a column multiplies. As in
    /// ggml, it does not change Q8_0.
    ///
    /// # Errors
    /// If such a row is not one or more whole blocks, or an entry is negative or not finite.
    pub fn with_importance(self, importance: &'a [f32]) -> Result<Self> {
        let columns = importance.len();
        let whole = columns > 0 && columns.is_multiple_of(self.block.values());
        check_parameter(whole, "the row length", columns as f64, "a multiple of the block's length")?;
        for &entry in importance {
            let fits = (0.0..f32::INFINITY).contains(&entry);
            check_parameter(fits, "a column's importance", entry.into(), "finite and not negative")?;
        }
        Ok(Self { importance: Some(importance), ..self })
    }

    /// Runs the kernels on `executor`.
    #[must_use]
    pub fn with_executor(self, executor: Executor) -> Self {
        Self { executor, ..self }
    }

    /// The number of bytes that the whole blocks among `values` values take.
    pub fn packed_len(&self, values: usize) -> usize {
        values / self.block.values() * self.block.bytes()
    }

    /// Packs whole blocks or, with importance, whole rows.
    ///
    /// # Errors
    /// If a value is not finite, a block's scale overflows `f16`, or a buffer has the wrong length.
    pub fn encode<T: Element>(&self, values: &[T], packed: &mut [u8]) -> Result<()> {
        self.encode_elements(T::erase(values), packed)
    }

    /// Not generic, so that the kernels are compiled once, and in this crate.
    fn encode_elements(&self, values: Elements<'_>, packed: &mut [u8]) -> Result<()> {
        let Self { block, importance, executor } = *self;
        whole_rows("values", values.len(), importance.map_or(block.values(), <[f32]>::len))?;
        check_length("packed", packed.len(), self.packed_len(values.len()))?;
        block.apply(encode::Encode { executor, importance, is_exact: false, values, packed })
    }

    /// Unpacks whole blocks, to the very values that ggml gives.
    ///
    /// # Errors
    /// If a buffer has the wrong length, or a scale is not finite.
    pub fn decode(&self, packed: &[u8], values: &mut [f32]) -> Result<()> {
        let blocks = whole_rows("packed", packed.len(), self.block.bytes())?;
        check_length("values", values.len(), product(blocks, self.block.values())?)?;
        self.block.apply(decode::Decode { executor: self.executor, packed, values })
    }

    /// [`encode`](Self::encode) into a new buffer.
    ///
    /// # Errors
    /// As for `encode`.
    #[cfg(feature = "alloc")]
    pub fn quantize<T: Element>(&self, values: &[T]) -> Result<alloc::vec::Vec<u8>> {
        let mut packed = alloc::vec![0; self.packed_len(values.len())];
        self.encode(values, &mut packed)?;
        Ok(packed)
    }

    /// [`decode`](Self::decode) into a new buffer.
    ///
    /// # Errors
    /// As for `decode`.
    #[cfg(feature = "alloc")]
    pub fn dequantize(&self, packed: &[u8]) -> Result<alloc::vec::Vec<f32>> {
        let mut values = alloc::vec![0.0; product(packed.len() / self.block.bytes(), self.block.values())?];
        self.decode(packed, &mut values)?;
        Ok(values)
    }
}
