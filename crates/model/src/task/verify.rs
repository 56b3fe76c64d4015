//! Proves that a matrix is a copy of another, or of its transpose, without holding either.
//!
//! Both are read in turn. Each value is hashed with its position in the original, and the hashes are summed, so the
//! order does not matter. Two different matrices have the same sum once in 2^64 cases.

use std::ops::Range;

use super::chunk::{Chunk, Scratch};
use crate::base::{ErrorKind, Floats, Result};
use crate::values::{Input, Needs, SharedValues};

/// Its values are those of the original, and then those of the copy.
#[derive(Clone)]
pub(crate) struct Verify {
    original: SharedValues,
    copy: SharedValues,
    is_transposed: bool,
    original_name: String,
    /// The hashes of the original so far, less those of the copy.
    balance: u64,
}

impl Verify {
    pub fn new(original_name: &str, original: SharedValues, copy: SharedValues, is_transposed: bool) -> Self {
        Self { original, copy, is_transposed, original_name: original_name.to_owned(), balance: 0 }
    }

    pub(super) fn len(&self) -> u64 {
        2 * self.original.count()
    }

    /// No chunk has values of both.
    pub(super) fn chunk_end(&self, start: u64, size: u64) -> u64 {
        (start + size).min((start + 1).next_multiple_of(self.original.count()))
    }

    pub(super) fn needs(&self, range: &Range<u64>, needs: &mut Needs) {
        let count = self.original.count();
        if range.start < count {
            self.original.needs(&(range.start..range.end.min(count)), needs);
        }
        if range.end > count {
            self.copy.needs(&(range.start.saturating_sub(count)..range.end - count), needs);
        }
    }

    pub(super) fn run(&mut self, chunk: &Chunk, input: &Input<'_>, scratch: &mut Scratch) -> Result<()> {
        let count = self.original.count();
        let Some(first) = chunk.range.start.checked_sub(count) else {
            let values = self.original.read(&chunk.range, input, &mut scratch.room)?;
            self.balance = self.balance.wrapping_add(sum_of_hashes(values, chunk.range.start, [1, count]));
            return Ok(());
        };
        let values = self.copy.read(&(first..chunk.range.end - count), input, &mut scratch.room)?;
        let shape =
            if self.is_transposed { [self.copy.shape()[0], self.copy.shape()[1]] } else { [1, count] };
        self.balance = self.balance.wrapping_sub(sum_of_hashes(values, first, shape));
        if chunk.range.end < self.len() || self.balance == 0 {
            return Ok(());
        }
        Err(ErrorKind::AmbiguousSource.because(format!(
            "it looked like a copy of \"{:.200}\", but differs from that in places; to have it stored apart, give it a \
             scheme with the option \"set\"",
            self.original_name
        )))
    }
}

/// The values from `first` on of a matrix, each with its position in the transpose. That of one row is the row itself.
fn sum_of_hashes(values: Floats<'_>, first: u64, [rows, columns]: [u64; 2]) -> u64 {
    let (mut row, mut column) = (first / columns, first % columns);
    let mut sum = 0_u64;
    for value in values.iter() {
        sum = sum.wrapping_add(hash(column * rows + row, value.to_bits()));
        column += 1;
        if column == columns {
            (row, column) = (row + 1, 0);
        }
    }
    sum
}

/// The mixer of SplitMix64.
fn hash(position: u64, bits: u32) -> u64 {
    let mut state = position.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(bits.into());
    state = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    state = (state ^ (state >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ (state >> 31)
}
