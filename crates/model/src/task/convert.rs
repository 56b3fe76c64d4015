//! Writes a tensor's values as plain floats.

use super::chunk::{Chunk, Scratch};
use super::concern::{Concern, NonFinite};
use crate::base::{ErrorKind, Float, Floats, Place, Regions, Result};
use crate::values::{Input, SharedValues};

#[derive(Clone)]
pub(crate) struct Convert {
    pub values: SharedValues,
    pub float: Float,
    pub target: Place,
    pub non_finite: NonFinite,
}

impl Convert {
    pub(super) fn run(
        &self,
        chunk: &Chunk,
        input: &Input<'_>,
        scratch: &mut Scratch,
        output: &mut Regions,
    ) -> Result<Option<Concern>> {
        let Self { float, target, .. } = *self;
        let first = chunk.range.start;
        let values = match self.values.read(&chunk.range, input, &mut scratch.room)? {
            Floats::F32(values) => values,
            narrow => {
                let widened = scratch.floats.resize(chunk.len());
                narrow.widen_into(widened);
                widened
            }
        };
        let concern = self.non_finite.check(Floats::F32(values), first, input.executor)?;
        let extent = target.plus(first * float.bytes()).extent(chunk.len() * float.bytes() as usize);
        float.narrow(values, output.push(extent)).map_err(|index| {
            ErrorKind::Overflow.because(format!(
                "value {} is {:e}, which is too large for {float:?}; set the option \"dtype\" to f32",
                first + index as u64,
                values[index]
            ))
        })?;
        Ok(concern)
    }
}
