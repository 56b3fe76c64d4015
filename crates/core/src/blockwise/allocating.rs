//! Forms that allocate their result.

use alloc::vec;
use alloc::vec::Vec;

use super::Blockwise;
use crate::{Element, Result};

/// The result of [`Blockwise::quantize`].
#[derive(Clone, Debug, PartialEq)]
pub struct Packed {
    codes: Vec<u8>,
    absmax: Vec<f32>,
    count: usize,
}

impl Packed {
    /// The codes, as [`Blockwise::encode`] lays them out.
    pub fn codes(&self) -> &[u8] {
        &self.codes
    }

    /// Each block's largest magnitude.
    pub fn absmax(&self) -> &[f32] {
        &self.absmax
    }

    /// The number of values.
    pub fn count(&self) -> usize {
        self.count
    }
}

impl Blockwise<'_> {
    /// [`encode`](Self::encode) into new buffers.
    ///
    /// # Errors
    /// If a value is not finite.
    pub fn quantize<T: Element>(&self, values: &[T]) -> Result<Packed> {
        let count = values.len();
        let mut codes = vec![0; self.codes_len(count)];
        let mut absmax = vec![0.0; self.absmax_len(count)];
        self.encode(values, &mut codes, &mut absmax)?;
        Ok(Packed { codes, absmax, count })
    }

    /// [`decode`](Self::decode) into a new buffer. `packed` must come from the same scheme.
    ///
    /// # Errors
    /// As for `decode`.
    pub fn dequantize(&self, packed: &Packed) -> Result<Vec<f32>> {
        let mut values = vec![0.0; packed.count];
        self.decode(&packed.codes, &packed.absmax, &mut values)?;
        Ok(values)
    }
}
