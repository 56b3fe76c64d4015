//! The three float types that the kernels read, chosen at run time.

use std::mem::discriminant;
use std::ops::Range;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use super::buffer::Buffer;
use super::dtype::Dtype;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Float {
    F32,
    F16,
    BF16,
}

#[derive(Clone, Copy)]
pub(crate) enum Floats<'a> {
    F32(&'a [f32]),
    F16(&'a [f16]),
    BF16(&'a [bf16]),
}

/// Evaluates `body` with `values` bound to the slice inside, whatever its type.
macro_rules! with_slice {
    ($values:ident => $body:expr) => {
        match $values {
            Floats::F32($values) => $body,
            Floats::F16($values) => $body,
            Floats::BF16($values) => $body,
        }
    };
}
pub(crate) use with_slice;

impl Float {
    pub fn of(dtype: Dtype) -> Option<Self> {
        match dtype {
            Dtype::F32 => Some(Self::F32),
            Dtype::F16 => Some(Self::F16),
            Dtype::BF16 => Some(Self::BF16),
            _ => None,
        }
    }

    pub fn dtype(self) -> Dtype {
        match self {
            Self::F32 => Dtype::F32,
            Self::F16 => Dtype::F16,
            Self::BF16 => Dtype::BF16,
        }
    }

    pub fn bytes(self) -> u64 {
        self.dtype().bytes()
    }

    /// `bytes` are aligned to the type, as those of a [`Buffer`] are.
    pub fn view(self, bytes: &[u8]) -> Floats<'_> {
        match self {
            Self::F32 => Floats::F32(bytemuck::cast_slice(bytes)),
            Self::F16 => Floats::F16(bytemuck::cast_slice(bytes)),
            Self::BF16 => Floats::BF16(bytemuck::cast_slice(bytes)),
        }
    }

    /// Rounds `values` into `output`. Fails with the index of a finite value that would become infinite.
    pub fn narrow(self, values: &[f32], output: &mut Buffer) -> Result<(), usize> {
        // Halfway between the type's largest value and the next power of two.
        let overflows_from = match self {
            Self::F32 => {
                output.resize(values.len()).copy_from_slice(values);
                return Ok(());
            }
            Self::F16 => {
                output.resize::<f16>(values.len()).convert_from_f32_slice(values);
                65520.0
            }
            Self::BF16 => {
                output.resize::<bf16>(values.len()).convert_from_f32_slice(values);
                f32::from_bits(0x7f7f_8000)
            }
        };
        let overflows = |value: &f32| (overflows_from..f32::INFINITY).contains(&value.abs());
        // Counting vectorizes, and searching does not.
        if values.iter().filter(|value| overflows(value)).count() == 0 {
            return Ok(());
        }
        values.iter().position(overflows).map_or(Ok(()), Err)
    }
}

impl<'a> Floats<'a> {
    pub fn as_bytes(self) -> &'a [u8] {
        let values = self;
        with_slice!(values => bytemuck::cast_slice(values))
    }

    pub fn len(self) -> usize {
        let values = self;
        with_slice!(values => values.len())
    }

    pub fn slice(self, range: Range<usize>) -> Self {
        match self {
            Self::F32(values) => Self::F32(&values[range]),
            Self::F16(values) => Self::F16(&values[range]),
            Self::BF16(values) => Self::BF16(&values[range]),
        }
    }

    pub fn get(self, index: usize) -> f32 {
        match self {
            Self::F32(values) => values[index],
            Self::F16(values) => values[index].to_f32(),
            Self::BF16(values) => values[index].to_f32(),
        }
    }

    pub fn iter(self) -> impl Iterator<Item = f32> {
        (0..self.len()).map(move |index| self.get(index))
    }

    /// Whether they are the same numbers, in whichever types.
    pub fn equals(self, other: Floats<'_>) -> bool {
        let is_same_type = discriminant(&self) == discriminant(&other);
        is_same_type && self.as_bytes() == other.as_bytes() || self.iter().eq(other.iter())
    }

    pub fn widen_into(self, output: &mut [f32]) {
        match self {
            Self::F32(values) => output.copy_from_slice(values),
            Self::F16(values) => values.convert_to_f32_slice(output),
            Self::BF16(values) => values.convert_to_f32_slice(output),
        }
    }
}
