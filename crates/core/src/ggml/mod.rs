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

/// Evaluates `body` in a copy of its own for each type, where `block` is a constant that settles every choice.
macro_rules! specialized {
    ($block:ident => $body:expr) => {
        specialized!($block in [Q8_0, Q4_0, Q4_1, Q5_0, Q5_1, IQ4_NL, Q4_K, Q5_K, Q6_K] => $body)
    };
    ($block:ident in [$($type:ident),*] => $body:expr) => {
        match $block {
            $(BlockType::$type => {
                let $block = BlockType::$type;
                $body
            })*
        }
    };
}

mod codes;
mod decode;
mod encode;
mod scales;
mod search;
mod stretch;

use crate::error::{check_length, check_parameter, product, whole_rows};
use crate::rows::{InRows, RUN};
use crate::simd::Writer;
use crate::{Element, Executor, Result};

/// A type of block, by ggml's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(non_camel_case_types, reason = "ggml's own names")]
#[non_exhaustive]
pub enum BlockType {
    /// 32 values in 8.5 bits each, with a scale.
    Q8_0,
    /// 32 values in 4.5 bits each, with a scale.
    Q4_0,
    /// 32 values in 5 bits each, with a scale and an offset.
    Q4_1,
    /// 32 values in 5.5 bits each, with a scale.
    Q5_0,
    /// 32 values in 6 bits each, with a scale and an offset.
    Q5_1,
    /// 32 values in 4.5 bits each, with a scale, on levels that are closer near zero.
    IQ4_NL,
    /// 256 values in 4.5 bits each, with a 6-bit scale and offset for every 32.
    Q4_K,
    /// 256 values in 5.5 bits each, with a 6-bit scale and offset for every 32.
    Q5_K,
    /// 256 values in 6.5625 bits each, with an 8-bit scale for every 16.
    Q6_K,
}

use BlockType::*;

/// IQ4_NL's levels.
const LEVELS: [i8; 16] = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];

impl BlockType {
    /// Every type.
    pub fn all() -> impl Iterator<Item = Self> {
        [Q8_0, Q4_0, Q4_1, Q5_0, Q5_1, IQ4_NL, Q4_K, Q5_K, Q6_K].into_iter()
    }

    /// The number of values in a block.
    pub const fn values(self) -> usize {
        if matches!(self, Q4_K | Q5_K | Q6_K) { 256 } else { 32 }
    }

    /// The number of bytes in a block.
    pub const fn bytes(self) -> usize {
        match self {
            Q4_0 | IQ4_NL => 18,
            Q4_1 => 20,
            Q5_0 => 22,
            Q5_1 => 24,
            Q8_0 => 34,
            Q4_K => 144,
            Q5_K => 176,
            Q6_K => 210,
        }
    }

    /// The number of values in a group, which has one scale.
    pub const fn group(self) -> usize {
        if matches!(self, Q6_K) { 16 } else { 32 }
    }

    const fn top_code(self) -> f32 {
        match self {
            Q4_0 | Q4_1 | Q4_K | IQ4_NL => 15.0,
            Q5_0 | Q5_1 | Q5_K => 31.0,
            Q6_K => 63.0,
            Q8_0 => 255.0,
        }
    }

    /// The code of level 0, where levels are evenly spaced.
    const fn zero_code(self) -> f32 {
        if matches!(self, Q4_1 | Q5_1 | Q4_K | Q5_K) { 0.0 } else { (self.top_code() + 1.0) / 2.0 }
    }
}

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
        let Self { block, importance, executor } = *self;
        whole_rows("values", values.len(), importance.map_or(block.values(), <[f32]>::len))?;
        check_length("packed", packed.len(), self.packed_len(values.len()))?;
        let importance = importance.filter(|_| block != Q8_0);
        executor.run(encode::Encode { block, importance, first: 0, values: T::erase(values), packed })
    }

    /// Unpacks whole blocks, to the very values that ggml gives.
    ///
    /// # Errors
    /// If a buffer has the wrong length, or a scale is not finite.
    pub fn decode(&self, packed: &[u8], values: &mut [f32]) -> Result<()> {
        let blocks = whole_rows("packed", packed.len(), self.block.bytes())?;
        check_length("values", values.len(), product(blocks, self.block.values())?)?;
        let (count, decode) =
            (values.len().div_ceil(RUN), decode::Decode(self.block, Writer::new(values.len())));
        self.executor.for_rows(
            &decode,
            count,
            RUN,
            (InRows(packed, self.packed_len(RUN)), InRows(values, RUN)),
        )
    }

    /// [`encode`](Self::encode) into a new buffer.
    ///
    /// # Errors
    /// As for `encode`.
    #[cfg(feature = "alloc")]
    pub fn quantize<T: Element>(&self, values: &[T]) -> Result<alloc::vec::Vec<u8>> {
        let mut packed = alloc::vec![0; self.packed_len(values.len())];
        self.encode(values, &mut packed).map(|()| packed)
    }

    /// [`decode`](Self::decode) into a new buffer.
    ///
    /// # Errors
    /// As for `decode`.
    #[cfg(feature = "alloc")]
    pub fn dequantize(&self, packed: &[u8]) -> Result<alloc::vec::Vec<f32>> {
        let mut values = alloc::vec![0.0; product(packed.len() / self.block.bytes(), self.block.values())?];
        self.decode(packed, &mut values).map(|()| values)
    }
}
