//! Runs of values in another order: groups of them are dealt out, like cards.
//!
//! Two groups of three runs, `a1 a2 a3 b1 b2 b3`, become `a1 b1 a2 b2 a3 b3`, and so on for the rest of the tensor. A run
//! is a row, all rows of a head, or the columns of a head.

use std::ops::Range;
use std::sync::Arc;

use super::interface::{Input, Room, SharedValues, Values};
use super::needs::{Needs, bytes_of, cover, length};
use crate::base::{Float, Floats, Result, limits};

pub(crate) struct Reorder {
    inner: SharedValues,
    /// So many runs come first, and stay where they are.
    unmoved: u64,
    groups: u64,
    runs_per_group: u64,
    run_values: u64,
    /// Whether one deal takes up the tensor. A chunk then reads from the first to the last of its own runs, so memory
    /// stays small and a byte may be read once for each run of a group. Otherwise it reads whole deals.
    is_one_deal: bool,
}

/// Heads of which several belong together, as the value heads of one key head do.
#[derive(Clone, Copy)]
pub(crate) struct HeadGroups {
    pub groups: u64,
    pub heads_per_group: u64,
    /// The rows or columns of one head.
    pub width: u64,
}

impl Reorder {
    /// For rotary positions transformers pairs each row of a head's first half with the same row of its second half,
    /// and llama.cpp pairs neighbours. The first axis of `inner` is whole heads of `head_rows`, an even number.
    pub fn interleave_halves(inner: SharedValues, head_rows: u64) -> Result<SharedValues> {
        let run_values = row_values(&inner);
        Self { inner, unmoved: 0, groups: 2, runs_per_group: head_rows / 2, run_values, is_one_deal: false }
            .checked()
    }

    /// The first axis of `inner` is whole heads, and ends in these.
    pub fn deal_last_rows(inner: SharedValues, heads: HeadGroups) -> Result<SharedValues> {
        let HeadGroups { groups, heads_per_group, width } = heads;
        let unmoved = inner.shape()[0] / width - groups * heads_per_group;
        let run_values = width * row_values(&inner);
        Self { inner, unmoved, groups, runs_per_group: heads_per_group, run_values, is_one_deal: true }
            .checked()
    }

    /// Each row of `inner` is these heads.
    pub fn deal_columns(inner: SharedValues, heads: HeadGroups) -> Result<SharedValues> {
        let HeadGroups { groups, heads_per_group, width } = heads;
        Self {
            inner,
            unmoved: 0,
            groups,
            runs_per_group: heads_per_group,
            run_values: width,
            is_one_deal: false,
        }
        .checked()
    }

    fn checked(self) -> Result<SharedValues> {
        if self.runs_per_group == 1 {
            return Ok(self.inner);
        }
        limits::check_held(self.runs_per_deal() * self.run_values)?;
        Ok(Arc::new(self))
    }

    fn runs_per_deal(&self) -> u64 {
        self.groups * self.runs_per_group
    }

    fn inner_run(&self, run: u64) -> u64 {
        let Some(moved) = run.checked_sub(self.unmoved) else { return run };
        let in_deal = moved % self.runs_per_deal();
        let group = in_deal % self.groups;
        let in_group = in_deal / self.groups;
        run - in_deal + group * self.runs_per_group + in_group
    }

    /// Where the values of a range come from, run by run. The first and the last may be partial.
    fn inner_ranges(&self, range: &Range<u64>) -> impl Iterator<Item = Range<u64>> {
        (range.start / self.run_values..range.end.div_ceil(self.run_values)).map(|run| {
            let first = run * self.run_values;
            let inner_first = self.inner_run(run) * self.run_values;
            inner_first + range.start.saturating_sub(first)
                ..inner_first + self.run_values.min(range.end - first)
        })
    }
}

fn row_values(values: &SharedValues) -> u64 {
    values.shape()[1..].iter().product()
}

impl Values for Reorder {
    fn shape(&self) -> &[u64] {
        self.inner.shape()
    }

    fn float(&self) -> Float {
        self.inner.float()
    }

    fn grain(&self) -> u64 {
        if self.is_one_deal { self.run_values } else { self.runs_per_deal() * self.run_values }
    }

    fn needs(&self, range: &Range<u64>, needs: &mut Needs) {
        if self.is_one_deal {
            self.inner_ranges(range).for_each(|run| self.inner.needs(&run, needs));
        } else {
            self.inner.needs(&cover(range, self.grain()), needs);
        }
    }

    fn read<'a>(&self, range: &Range<u64>, input: &Input<'a>, room: &'a mut Room) -> Result<Floats<'a>> {
        let (buffer, room) = room.split();
        let bytes = buffer.resize::<u8>(length(range) * self.float().bytes() as usize);
        let mut done = 0;
        let mut append = |run: &[u8]| {
            bytes[done..][..run.len()].copy_from_slice(run);
            done += run.len();
        };
        if self.is_one_deal {
            for run in self.inner_ranges(range) {
                append(self.inner.read(&run, input, room)?.as_bytes());
            }
        } else {
            // Values that are computed are so much faster in one piece.
            let deals = cover(range, self.grain());
            let source = self.inner.read(&deals, input, room)?.as_bytes();
            for run in self.inner_ranges(range) {
                let run = bytes_of(&(run.start - deals.start..run.end - deals.start), self.float().bytes());
                append(&source[run.start as usize..run.end as usize]);
            }
        }
        Ok(self.float().view(bytes))
    }
}
