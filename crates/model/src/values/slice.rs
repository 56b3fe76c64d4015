//! A run of a tensor's values, in a shape of its own. Nothing is copied.

use std::ops::Range;
use std::sync::Arc;

use super::interface::{Input, Room, SharedValues, Values};
use super::needs::Needs;
use crate::base::{Float, Floats, Result};

pub(crate) struct Slice {
    inner: SharedValues,
    start: u64,
    shape: Vec<u64>,
}

impl Slice {
    /// Some indices of the first axis.
    pub fn rows(inner: SharedValues, rows: Range<u64>) -> SharedValues {
        let mut shape = inner.shape().to_vec();
        let row_values: u64 = shape[1..].iter().product();
        shape[0] = rows.end - rows.start;
        Arc::new(Self { inner, start: rows.start * row_values, shape })
    }

    /// One index of the first axis, without that axis.
    pub fn at(inner: SharedValues, index: u64) -> SharedValues {
        let shape = inner.shape()[1..].to_vec();
        Arc::new(Self { inner, start: index * shape.iter().product::<u64>(), shape })
    }

    /// All values, without the axes of length 1.
    pub fn squeezed(inner: SharedValues) -> SharedValues {
        let shape = inner.shape().iter().copied().filter(|&extent| extent != 1).collect();
        Arc::new(Self { inner, start: 0, shape })
    }

    /// From `start` on, for a sample of a tensor's inside. It keeps the tensor's shape, so that a scheme sees the same
    /// rows, and so only its first values may be read: as many as the tensor has from there.
    pub fn shifted(inner: SharedValues, start: u64) -> SharedValues {
        let shape = inner.shape().to_vec();
        Arc::new(Self { inner, start, shape })
    }

    fn inner_range(&self, range: &Range<u64>) -> Range<u64> {
        self.start + range.start..self.start + range.end
    }
}

impl Values for Slice {
    fn shape(&self) -> &[u64] {
        &self.shape
    }

    fn float(&self) -> Float {
        self.inner.float()
    }

    fn grain(&self) -> u64 {
        1
    }

    fn needs(&self, range: &Range<u64>, needs: &mut Needs) {
        self.inner.needs(&self.inner_range(range), needs);
    }

    fn read<'a>(&self, range: &Range<u64>, input: &Input<'a>, room: &'a mut Room) -> Result<Floats<'a>> {
        self.inner.read(&self.inner_range(range), input, room)
    }
}
