//! A function of each value, taken in F32: in BF16, 1 plus a small value would lose most of that.

use std::ops::Range;
use std::sync::Arc;

use super::interface::{Input, Room, SharedValues, Values};
use super::needs::{Needs, length};
use crate::base::{Float, Floats, Result};

pub(crate) struct Mapped {
    inner: SharedValues,
    function: fn(f32) -> f32,
}

impl Mapped {
    /// `function` must give the same bits on every target, as those of `libm` do.
    pub fn by(inner: SharedValues, function: fn(f32) -> f32) -> SharedValues {
        Arc::new(Self { inner, function })
    }
}

impl Values for Mapped {
    fn shape(&self) -> &[u64] {
        self.inner.shape()
    }

    fn float(&self) -> Float {
        Float::F32
    }

    fn grain(&self) -> u64 {
        self.inner.grain()
    }

    fn needs(&self, range: &Range<u64>, needs: &mut Needs) {
        self.inner.needs(range, needs);
    }

    fn read<'a>(&self, range: &Range<u64>, input: &Input<'a>, room: &'a mut Room) -> Result<Floats<'a>> {
        let (buffer, room) = room.split();
        let values = buffer.resize::<f32>(length(range));
        self.inner.read(range, input, room)?.widen_into(values);
        for value in &mut *values {
            *value = (self.function)(*value);
        }
        Ok(Floats::F32(values))
    }
}
