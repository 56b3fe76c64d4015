//! A table of values, and the rule that picks the nearest.

use core::fmt;

use crate::error::{check_finite, check_parameter};
use crate::{Error, Result};

/// The values that codes stand for. Only [`nf4`](Self::nf4) and [`fp4`](Self::fp4) have 4-bit codes;
/// with every other table a code is a byte.
#[derive(Clone, PartialEq)]
pub struct Codebook {
    /// By code.
    entries: [f32; 256],
    len: usize,
    /// The midpoints of neighbouring entries, ascending, and then infinity.
    thresholds: [f32; 256],
    /// For 4-bit tables, the code of each rank. In the others the rank is the code.
    nibbles: Option<[u8; 16]>,
}

impl Codebook {
    /// The caller's own 8-bit table: 2 to 256 ascending entries, which may repeat. Values are scaled
    /// into [-1, 1] before they are looked up.
    ///
    /// # Errors
    /// If there are too few or too many entries, one is not finite, or they do not ascend.
    pub fn new(entries: &[f32]) -> Result<Self> {
        let len = entries.len();
        check_parameter((2..=256).contains(&len), "the codebook's length", len as f64, "from 2 to 256")?;
        check_finite(entries)?;
        match entries.windows(2).position(|pair| pair[1] < pair[0]) {
            Some(before) => Err(Error::Unsorted { index: before + 1 }),
            None => Ok(Self::from_ascending(entries)),
        }
    }

    pub(super) fn from_ascending(ascending: &[f32]) -> Self {
        let mut entries = [0.0; 256];
        entries[..ascending.len()].copy_from_slice(ascending);
        let mut thresholds = [f32::INFINITY; 256];
        let mut highest = f32::NEG_INFINITY;
        for (threshold, pair) in thresholds.iter_mut().zip(ascending.windows(2)) {
            // Upstream's linear tables of 3, 4, 5 and 7 bits have one entry of about -4e-8 after their
            // zeros. Its binary search steps over that dip, and with the maximum so does any search.
            highest = highest.max((pair[0] + pair[1]) * 0.5);
            *threshold = highest;
        }
        Self { entries, len: ascending.len(), thresholds, nibbles: None }
    }

    pub(super) fn from_nibbles(by_code: [f32; 16], code_of_rank: [u8; 16]) -> Self {
        let mut codebook = Self::from_ascending(&code_of_rank.map(|code| by_code[usize::from(code)]));
        codebook.entries[..16].copy_from_slice(&by_code);
        codebook.nibbles = Some(code_of_rank);
        codebook
    }

    /// The value of each code.
    pub fn entries(&self) -> &[f32] {
        &self.entries[..self.len]
    }

    /// The width of a stored code: 4 or 8.
    pub fn bits(&self) -> u32 {
        if self.nibbles.is_some() { 4 } else { 8 }
    }

    pub(super) fn codes_per_byte(&self) -> usize {
        8 / self.bits() as usize
    }

    /// The code of the nearest entry. Its rank is the number of thresholds strictly below `value`, so a
    /// tie takes the lower entry.
    #[inline]
    pub(super) fn nearest(&self, value: f32) -> u8 {
        match &self.nibbles {
            Some(codes) => codes[self.rank::<4>(value)],
            None => self.rank::<8>(value) as u8,
        }
    }

    /// A binary search without branches, which real data would mispredict half the time.
    #[inline]
    fn rank<const BITS: u32>(&self, value: f32) -> usize {
        let mut rank = 0;
        for bit in (0..BITS).rev() {
            // The last threshold of the lower half of what is left.
            let middle = rank | ((1 << bit) - 1);
            rank |= usize::from(self.thresholds[middle] < value) << bit;
        }
        rank
    }

    /// A threshold for values that were not clamped to [-1, 1]: it ranks them as if they had been.
    pub(super) fn unclamped_threshold(&self, rank: usize) -> f32 {
        match self.thresholds[rank] {
            ..-1.0 => f32::NEG_INFINITY,
            1.0.. => f32::INFINITY,
            threshold => threshold,
        }
    }

    pub(super) fn padded_entries(&self) -> &[f32; 256] {
        &self.entries
    }

    pub(super) fn nibbles(&self) -> Option<&[u8; 16]> {
        self.nibbles.as_ref()
    }

    pub(super) fn find_unknown_code(&self, codes: &[u8]) -> Option<usize> {
        let complete = self.len == 1 << self.bits();
        if complete { None } else { codes.iter().position(|&code| usize::from(code) >= self.len) }
    }
}

impl fmt::Debug for Codebook {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Codebook")
            .field("bits", &self.bits())
            .field("entries", &self.entries())
            .finish()
    }
}
