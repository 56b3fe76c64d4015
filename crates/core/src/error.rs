//! Errors, none of which allocates.

/// A result with this crate's [`Error`].
pub type Result<T> = core::result::Result<T, Error>;

/// Why a kernel refused its input. The output buffers then hold unspecified values.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input holds NaN or an infinity.
    #[error("value {index} is {value}, and only finite values can be quantized")]
    #[non_exhaustive]
    NonFinite {
        /// The position of the first such value.
        index: usize,
        /// The value.
        value: f32,
    },
    /// A buffer does not have the length that the other arguments call for.
    #[error("`{buffer}` has {actual} elements, but must have {expected}")]
    #[non_exhaustive]
    Length {
        /// The name of the argument.
        buffer: &'static str,
        /// The length that it must have.
        expected: usize,
        /// The length that it has.
        actual: usize,
    },
    /// A parameter of the scheme is out of range.
    #[error("{name} is {value}, but must be {requirement}")]
    #[non_exhaustive]
    Parameter {
        /// The parameter.
        name: &'static str,
        /// The value given.
        value: f64,
        /// What it must be.
        requirement: &'static str,
    },
    /// A codebook's entries are not in ascending order.
    #[error("codebook entry {index} is below the one before it, but entries must ascend")]
    #[non_exhaustive]
    Unsorted {
        /// The first entry that is out of order.
        index: usize,
    },
    /// Packed data holds something that no encoder writes.
    #[error("{field} {index} is {problem}")]
    #[non_exhaustive]
    Corrupt {
        /// The kind of thing that is wrong, such as `scale`.
        field: &'static str,
        /// Which of them.
        index: usize,
        /// What is wrong with it.
        problem: &'static str,
    },
}

pub(crate) fn check_length(buffer: &'static str, actual: usize, expected: usize) -> Result<()> {
    if actual == expected { Ok(()) } else { Err(Error::Length { buffer, expected, actual }) }
}

pub(crate) fn check_parameter(
    holds: bool,
    name: &'static str,
    value: f64,
    requirement: &'static str,
) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Parameter { name, value, requirement }) }
}

/// Names the first value that is not finite. Kernels only notice that there is one, which is cheaper.
pub(crate) fn check_finite<T: crate::Element>(values: &[T]) -> Result<()> {
    match values.iter().map(|value| value.widen()).enumerate().find(|(_, value)| !value.is_finite()) {
        Some((index, value)) => Err(Error::NonFinite { index, value }),
        None => Ok(()),
    }
}
