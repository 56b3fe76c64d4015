//! Floats that lie in their file as the kernels read them. Nothing is copied.

use std::ops::Range;

use super::interface::{Input, Room, Values};
use super::needs::{Needs, bytes_of};
use crate::base::{Float, Floats, Place, Result};

pub(crate) struct Stored {
    pub array: Place,
    pub float: Float,
    pub shape: Vec<u64>,
}

impl Values for Stored {
    fn shape(&self) -> &[u64] {
        &self.shape
    }

    fn float(&self) -> Float {
        self.float
    }

    fn grain(&self) -> u64 {
        1
    }

    fn needs(&self, range: &Range<u64>, needs: &mut Needs) {
        needs.add(self.array, bytes_of(range, self.float.bytes()));
    }

    fn read<'a>(&self, range: &Range<u64>, input: &Input<'a>, _: &'a mut Room) -> Result<Floats<'a>> {
        Ok(self.float.view(input.bytes(self.array, &bytes_of(range, self.float.bytes()))))
    }
}
