//! The element types of safetensors.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The type of a tensor's elements, named as in safetensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs, non_camel_case_types, clippy::upper_case_acronyms, reason = "the format's own names")]
#[non_exhaustive]
#[rustfmt::skip]
pub enum Dtype {
    F4,
    F6_E2M3, F6_E3M2,
    BOOL, U8, I8, F8_E5M2, F8_E4M3, F8_E8M0, F8_E4M3FNUZ, F8_E5M2FNUZ,
    I16, U16, F16, BF16,
    I32, U32, F32,
    C64, F64, I64, U64,
}

impl Dtype {
    /// The width of one element.
    pub fn bits(self) -> u64 {
        use Dtype::*;
        match self {
            F4 => 4,
            F6_E2M3 | F6_E3M2 => 6,
            BOOL | U8 | I8 | F8_E5M2 | F8_E4M3 | F8_E8M0 | F8_E4M3FNUZ | F8_E5M2FNUZ => 8,
            I16 | U16 | F16 | BF16 => 16,
            I32 | U32 | F32 => 32,
            C64 | F64 | I64 | U64 => 64,
        }
    }

    /// A float of 8 bits or fewer, which is of no use without a scale.
    pub(crate) fn is_small_float(self) -> bool {
        self.bits() <= 8 && !matches!(self, Self::BOOL | Self::U8 | Self::I8)
    }

    /// A signed float of 8 bits, which a scale makes a weight of.
    pub(crate) fn is_fp8(self) -> bool {
        matches!(self, Self::F8_E4M3 | Self::F8_E4M3FNUZ | Self::F8_E5M2 | Self::F8_E5M2FNUZ)
    }

    /// The width of one element, for a type of whole bytes.
    pub(crate) fn bytes(self) -> u64 {
        self.bits() / 8
    }

    /// The size of a tensor; `None` if it overflows or is not a whole number of bytes.
    pub(crate) fn size(self, shape: &[u64]) -> Option<u64> {
        let bits = element_count(shape)?.checked_mul(self.bits())?;
        bits.is_multiple_of(8).then_some(bits / 8)
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, formatter)
    }
}

/// `None` if it overflows.
pub(crate) fn element_count(shape: &[u64]) -> Option<u64> {
    shape.iter().try_fold(1_u64, |count, &extent| count.checked_mul(extent))
}
