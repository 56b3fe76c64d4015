//! A matrix in which some rows are replaced.

use std::collections::BTreeMap;
use std::ops::Range;

use super::interface::{Input, Room, SharedValues, Values};
use super::needs::{Needs, length};
use crate::base::{Float, Floats, Result};

pub(crate) struct Patched {
    pub base: SharedValues,
    /// The new rows.
    pub patches: SharedValues,
    /// For each row of the base that is replaced, its place among those.
    pub rows: BTreeMap<u64, u64>,
}

impl Values for Patched {
    fn shape(&self) -> &[u64] {
        self.base.shape()
    }

    fn float(&self) -> Float {
        Float::F32
    }

    fn grain(&self) -> u64 {
        self.base.grain()
    }

    fn needs(&self, range: &Range<u64>, needs: &mut Needs) {
        self.base.needs(range, needs);
        self.patches.needs(&(0..self.patches.count()), needs);
    }

    fn read<'a>(&self, range: &Range<u64>, input: &Input<'a>, room: &'a mut Room) -> Result<Floats<'a>> {
        let (buffer, room) = room.split();
        let values = buffer.resize::<f32>(length(range));
        self.base.read(range, input, room)?.widen_into(values);
        let columns = self.shape()[1];
        for (row, patch) in self.rows.range(range.start / columns..range.end.div_ceil(columns)) {
            let start = range.start.max(row * columns);
            let end = range.end.min((row + 1) * columns);
            let in_patches = patch * columns + start % columns;
            let new = self.patches.read(&(in_patches..in_patches + end - start), input, room)?;
            new.widen_into(&mut values[(start - range.start) as usize..(end - range.start) as usize]);
        }
        Ok(Floats::F32(values))
    }
}
