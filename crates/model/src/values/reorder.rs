//! Rows in another order, within each head.
//!
//! For rotary positions transformers pairs each row of a head's first half with the same row of its second half, and
//! llama.cpp pairs neighbours. So the rows `0 1 2 3 4 5` of a head are stored as `0 3 1 4 2 5`.

use std::ops::Range;
use std::sync::Arc;

use super::interface::{Input, Room, SharedValues, Values};
use super::needs::{Needs, cover, length};
use crate::base::{Float, Floats, Result, limits};

pub(crate) struct Reorder {
    inner: SharedValues,
    head_rows: u64,
    columns: u64,
}

impl Reorder {
    /// The first axis of `inner` is whole heads of `head_rows`, an even number.
    pub fn interleave_halves(inner: SharedValues, head_rows: u64) -> Result<SharedValues> {
        let columns = inner.shape()[1..].iter().product();
        limits::check_held(head_rows * columns)?;
        Ok(Arc::new(Self { inner, head_rows, columns }))
    }

    fn inner_row(&self, row: u64) -> u64 {
        let in_head = row % self.head_rows;
        let half = in_head % 2;
        let in_half = in_head / 2;
        row - in_head + half * (self.head_rows / 2) + in_half
    }
}

impl Values for Reorder {
    fn shape(&self) -> &[u64] {
        self.inner.shape()
    }

    fn float(&self) -> Float {
        self.inner.float()
    }

    fn grain(&self) -> u64 {
        self.head_rows * self.columns
    }

    fn needs(&self, range: &Range<u64>, needs: &mut Needs) {
        self.inner.needs(&cover(range, self.grain()), needs);
    }

    fn read<'a>(&self, range: &Range<u64>, input: &Input<'a>, room: &'a mut Room) -> Result<Floats<'a>> {
        let width = self.float().bytes() as usize;
        let (buffer, room) = room.split();
        let bytes = buffer.resize::<u8>(length(range) * width);
        // Row by row, of which the first and the last may be partial.
        let mut start = range.start;
        while start < range.end {
            let column = start % self.columns;
            let count = (self.columns - column).min(range.end - start);
            let from = self.inner_row(start / self.columns) * self.columns + column;
            let row = self.inner.read(&(from..from + count), input, room)?.as_bytes();
            bytes[(start - range.start) as usize * width..][..row.len()].copy_from_slice(row);
            start += count;
        }
        Ok(self.float().view(bytes))
    }
}
