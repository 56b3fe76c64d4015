//! Errors, none of which allocates.

use crate::{Float, Real};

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
    /// Finite values span more than the scheme can store.
    #[error("the range of {unit} {index} is too wide for the scheme")]
    #[non_exhaustive]
    Overflow {
        /// `row`, `column` or `block`.
        unit: &'static str,
        /// Which of them.
        index: usize,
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
    #[error("{name} is {}, but must be {requirement}", Number(*value))]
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

/// Shows a count without a fraction, and a very large or small number with an exponent.
struct Number(f64);

impl core::fmt::Display for Number {
    fn fmt(&self, formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        let plain = self.0 == 0.0 || (1e-4..1e16).contains(&self.0.abs());
        if plain { write!(formatter, "{}", self.0) } else { write!(formatter, "{:.3e}", self.0) }
    }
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

/// A size, which can overflow on 32-bit targets.
pub(crate) fn product(a: usize, b: usize) -> Result<usize> {
    let value = a as f64 * b as f64;
    a.checked_mul(b).ok_or(Error::Parameter { name: "a buffer's size", value, requirement: "addressable" })
}

/// The number of rows of `width` elements in a buffer.
pub(crate) fn whole_rows(buffer: &'static str, length: usize, width: usize) -> Result<usize> {
    check_length(buffer, length, length - length % width)?;
    Ok(length / width)
}

/// Names the first value that is not finite. Kernels only notice that there is one, which is cheaper.
pub(crate) fn check_finite<T: Float>(values: &[T]) -> Result<()> {
    check_finite_from(0, values)
}

/// Why the row or column with this index has no usable range: one of its values is not finite, or else they span too much.
#[cold]
pub(crate) fn range_error<T: Float>(unit: &'static str, index: usize, values: &[T]) -> Error {
    match check_finite_from(index * values.len(), values) {
        Err(not_finite) => not_finite,
        Ok(()) => Error::Overflow { unit, index },
    }
}

/// [`check_finite`] for a piece of the input that starts at index `first`.
pub(crate) fn check_finite_from<T: Float>(first: usize, values: &[T]) -> Result<()> {
    match values.iter().position(|value| !value.widen().is_finite()) {
        Some(index) => {
            Err(Error::NonFinite { index: first + index, value: values[index].widen().to_f64() as f32 })
        }
        None => Ok(()),
    }
}
