//! What only a tensor's data shows, and the user should know.

use fewbits::{Executor, min_max};

use crate::base::{ErrorKind, Floats, Result, list, with_slice};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Concern {
    NonFinite,
    /// Its values are too small for its scheme.
    Faint,
}

impl Concern {
    pub fn warning<'a>(self, tensors: impl Iterator<Item = &'a String>) -> String {
        let tensors = list(tensors);
        match self {
            Self::NonFinite => {
                format!("these tensors hold NaN or infinities, which are passed on as they are: {tensors}")
            }
            Self::Faint => format!(
                "these tensors became zeros or noise, because their values are too small for the scheme's f16 scales: \
                 {tensors}; keep them with the option \"keep\", or give them another scheme with \"set\""
            ),
        }
    }
}

/// What NaN and infinities mean in a tensor that is not quantized.
#[derive(Clone, Copy)]
pub(crate) enum NonFinite {
    /// They are a concern. A mask may well hold them.
    Tolerated,
    /// NaN is an error. An infinity can be meant, as in a bias that rules a token out.
    NanIsFatal,
    Fatal,
}

impl NonFinite {
    /// For a tensor that a runtime computes with. A user who asks to keep it gets it as it is.
    pub fn for_runtime(name: &str, is_asked_for: bool) -> Self {
        match name.ends_with("weight") {
            _ if is_asked_for => Self::Tolerated,
            true => Self::Fatal,
            false => Self::NanIsFatal,
        }
    }

    /// `first` is the index of the first of these values in their tensor.
    pub(super) fn check(self, values: Floats<'_>, first: u64, executor: Executor) -> Result<Option<Concern>> {
        // This kernel is as fast as memory, and fails on any value that is not finite.
        if with_slice!(values => min_max(values, executor)).is_ok() {
            return Ok(None);
        }
        let is_fatal = |value: f32| match self {
            Self::Tolerated => false,
            Self::NanIsFatal => value.is_nan(),
            Self::Fatal => !value.is_finite(),
        };
        let Some(index) = values.iter().position(is_fatal) else { return Ok(Some(Concern::NonFinite)) };
        Err(ErrorKind::NonFinite.because(format!(
            "value {} is {}, which would spoil what the model computes; use an earlier checkpoint or, if it is meant, \
             name this tensor in the option \"keep\"",
            first + index as u64,
            values.get(index)
        )))
    }
}
