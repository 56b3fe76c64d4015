//! Values, plus a multiple of as many others.

use std::ops::Range;

use super::interface::{Input, Room, SharedValues, Values};
use super::needs::{Needs, length};
use crate::base::{Float, Floats, Result};

pub(crate) struct Sum {
    pub base: SharedValues,
    pub addend: SharedValues,
    pub scale: f32,
}

impl Values for Sum {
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
        self.addend.needs(range, needs);
    }

    fn read<'a>(&self, range: &Range<u64>, input: &Input<'a>, room: &'a mut Room) -> Result<Floats<'a>> {
        let (buffer, room) = room.split();
        let values = buffer.resize::<f32>(length(range));
        self.base.read(range, input, room)?.widen_into(values);
        for (value, addend) in values.iter_mut().zip(self.addend.read(range, input, room)?.iter()) {
            *value += self.scale * addend;
        }
        Ok(Floats::F32(values))
    }
}
