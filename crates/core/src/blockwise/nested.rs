//! Nested ("double") quantization: the `absmax` array in one byte per block.

use super::{Blockwise, Codebook, Sign};
use crate::error::{check_finite, check_parameter};
use crate::{Executor, Result};

/// Quantizes an `absmax` array: less an offset, with the signed dynamic table, in groups.
///
/// ```
/// use fewbits::blockwise::{Mean, Nested};
///
/// let absmax = [0.5, 0.75, 1.0];
/// let offset = Mean::of(&absmax);
/// let nested = Nested::new(256)?;
///
/// let mut codes = [0; 3];
/// let mut group_absmax = [0.0; 1];
/// nested.encode(&mut absmax.clone(), offset, &mut codes, &mut group_absmax)?;
///
/// let mut restored = [0.0; 3];
/// nested.decode(&codes, &group_absmax, offset, &mut restored)?;
/// assert_eq!(restored, [0.5017578, 0.75, 1.0]);
/// # Ok::<(), fewbits::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Nested {
    codebook: Codebook,
    group_size: usize,
    executor: Executor,
}

impl Nested {
    /// bitsandbytes groups 256 entries under 4-bit data, and under 8-bit data as many as a block has values.
    ///
    /// # Errors
    /// If `group_size` is 0.
    pub fn new(group_size: usize) -> Result<Self> {
        check_parameter(group_size > 0, "the group size", 0.0, "at least 1")?;
        Ok(Self { codebook: Codebook::dynamic(Sign::Signed), group_size, executor: Executor::new() })
    }

    /// Runs the kernels on `executor`.
    #[must_use]
    pub fn with_executor(self, executor: Executor) -> Self {
        Self { executor, ..self }
    }

    /// The number of groups, and so of `group_absmax` entries, that `blocks` entries make.
    pub fn group_absmax_len(&self, blocks: usize) -> usize {
        blocks.div_ceil(self.group_size)
    }

    /// Subtracts `offset` from `absmax` in place, then writes one code per entry and each group's largest
    /// magnitude. The usual offset is the [`Mean`] of the whole tensor's `absmax`.
    ///
    /// # Errors
    /// If a difference is not finite, or a buffer has the wrong length.
    pub fn encode(
        &self,
        absmax: &mut [f32],
        offset: f32,
        codes: &mut [u8],
        group_absmax: &mut [f32],
    ) -> Result<()> {
        for entry in &mut *absmax {
            *entry -= offset;
        }
        self.scheme().encode(absmax, codes, group_absmax)
    }

    /// Fills `absmax` with the scales to hand to [`Blockwise::decode`].
    ///
    /// # Errors
    /// If the lengths disagree, or a stored or restored scale is not finite.
    pub fn decode(&self, codes: &[u8], group_absmax: &[f32], offset: f32, absmax: &mut [f32]) -> Result<()> {
        self.scheme().decode(codes, group_absmax, absmax)?;
        for entry in &mut *absmax {
            *entry += offset;
        }
        check_finite(absmax)
    }

    fn scheme(&self) -> Blockwise<'_> {
        Blockwise { codebook: &self.codebook, block_size: self.group_size, executor: self.executor }
    }
}

/// A mean that is the same everywhere: added in index order in `f64`, and rounded once. It can be fed
/// in pieces.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mean {
    sum: f64,
    count: u64,
}

impl Mean {
    /// The mean of one slice.
    pub fn of(values: &[f32]) -> f32 {
        let mut mean = Self::default();
        mean.add(values);
        mean.value()
    }

    /// Takes in the next values.
    pub fn add(&mut self, values: &[f32]) {
        self.sum = values.iter().fold(self.sum, |sum, &value| sum + f64::from(value));
        self.count += values.len() as u64;
    }

    /// The mean so far; 0 for no values.
    pub fn value(&self) -> f32 {
        (self.sum / self.count.max(1) as f64) as f32
    }
}
