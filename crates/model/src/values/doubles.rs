//! F64, rounded to F32.

use std::ops::Range;

use super::interface::{Input, Room, Values};
use super::needs::{Needs, bytes_of};
use crate::base::{Dtype, ErrorKind, Float, Floats, Place, Result};

pub(crate) struct Doubles {
    pub array: Place,
    pub shape: Vec<u64>,
}

impl Values for Doubles {
    fn shape(&self) -> &[u64] {
        &self.shape
    }

    fn float(&self) -> Float {
        Float::F32
    }

    fn grain(&self) -> u64 {
        1
    }

    fn needs(&self, range: &Range<u64>, needs: &mut Needs) {
        needs.add(self.array, bytes_of(range, Dtype::F64.bytes()));
    }

    fn read<'a>(&self, range: &Range<u64>, input: &Input<'a>, room: &'a mut Room) -> Result<Floats<'a>> {
        let doubles: &[f64] =
            bytemuck::cast_slice(input.bytes(self.array, &bytes_of(range, Dtype::F64.bytes())));
        let (buffer, _) = room.split();
        let values = buffer.resize::<f32>(doubles.len());
        for (index, (value, &double)) in range.clone().zip(values.iter_mut().zip(doubles)) {
            *value = double as f32;
            if value.is_infinite() && double.is_finite() {
                let message =
                    format!("value {index} is {double:e}, which is too large for F32; repair the model");
                return Err(ErrorKind::Overflow.because(message));
            }
        }
        Ok(Floats::F32(values))
    }
}
