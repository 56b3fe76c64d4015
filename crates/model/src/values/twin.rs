//! Values that a model has twice, and that the output has once. Each range is checked against its copy as it is read.

use std::ops::Range;
use std::sync::Arc;

use super::interface::{Input, Room, SharedValues, Values};
use super::needs::Needs;
use crate::base::{ErrorKind, Float, Floats, Result};

pub(crate) struct Twin {
    embedding: SharedValues,
    head: SharedValues,
}

impl Twin {
    /// The two have the same shape.
    pub fn of(embedding: SharedValues, head: SharedValues) -> SharedValues {
        Arc::new(Self { embedding, head })
    }
}

impl Values for Twin {
    fn shape(&self) -> &[u64] {
        self.embedding.shape()
    }

    fn float(&self) -> Float {
        self.embedding.float()
    }

    fn grain(&self) -> u64 {
        self.embedding.grain()
    }

    fn needs(&self, range: &Range<u64>, needs: &mut Needs) {
        self.embedding.needs(range, needs);
        self.head.needs(range, needs);
    }

    fn read<'a>(&self, range: &Range<u64>, input: &Input<'a>, room: &'a mut Room) -> Result<Floats<'a>> {
        let values = self.embedding.read(range, input, room)?;
        if values.equals(self.head.read(range, input, &mut Room::default())?) {
            return Ok(values);
        }
        Err(ErrorKind::InvalidConfig.because(
            "config.json ties lm_head.weight to it, but the two differ in rows that were not sampled; run the \
             command again, or download the model and convert its folder, which keeps both",
        ))
    }
}
