//! The three float types that the kernels read, chosen at run time.

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use crate::Dtype;
use crate::buffer::Buffer;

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
            $crate::floats::Floats::F32($values) => $body,
            $crate::floats::Floats::F16($values) => $body,
            $crate::floats::Floats::BF16($values) => $body,
        }
    };
}

impl Float {
    pub fn of(dtype: Dtype) -> Option<Self> {
        match dtype {
            Dtype::F32 => Some(Self::F32),
            Dtype::F16 => Some(Self::F16),
            Dtype::BF16 => Some(Self::BF16),
            _ => None,
        }
    }

    pub fn bytes(self) -> u64 {
        if self == Self::F32 { 4 } else { 2 }
    }

    pub fn view(self, buffer: &Buffer) -> Floats<'_> {
        match self {
            Self::F32 => Floats::F32(buffer.view()),
            Self::F16 => Floats::F16(buffer.view()),
            Self::BF16 => Floats::BF16(buffer.view()),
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
        let any = values.iter().filter(|value| overflows(value)).count() > 0;
        any.then(|| values.iter().position(overflows)).flatten().map_or(Ok(()), Err)
    }
}

impl Floats<'_> {
    pub fn len(self) -> usize {
        let values = self;
        with_slice!(values => values.len())
    }

    pub fn widen_into(self, output: &mut [f32]) {
        match self {
            Self::F32(values) => output.copy_from_slice(values),
            Self::F16(values) => values.convert_to_f32_slice(output),
            Self::BF16(values) => values.convert_to_f32_slice(output),
        }
    }
}
