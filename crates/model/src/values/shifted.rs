//! A tensor from some value on, for a sample of its inside. It keeps the tensor's shape, so that a scheme sees the same
//! rows, and so only its first values may be read: as many as the tensor has after the shift.

use std::ops::Range;
use std::sync::Arc;

use super::interface::{Input, Room, SharedValues, Values};
use super::needs::Needs;
use crate::base::{Float, Floats, Result};

pub(crate) struct Shifted {
    inner: SharedValues,
    start: u64,
}

impl Shifted {
    pub fn by(start: u64, inner: SharedValues) -> SharedValues {
        Arc::new(Self { inner, start })
    }

    fn inner_range(&self, range: &Range<u64>) -> Range<u64> {
        self.start + range.start..self.start + range.end
    }
}

impl Values for Shifted {
    fn shape(&self) -> &[u64] {
        self.inner.shape()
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
