//! A size as people write it.

use bytesize::ByteSize;

use crate::base::{ErrorKind, Result};

/// Reads a number of bytes, which may have a unit: a `MB` is 1000² bytes, and a `MiB` is 1024².
///
/// ```
/// assert_eq!(fewbits_model::parse_size("92MB")?, 92_000_000);
/// assert_eq!(fewbits_model::parse_size("4.5 GiB")?, 9 << 29);
/// assert!(fewbits_model::parse_size("4,5GB").is_err());
/// # Ok::<(), fewbits_model::Error>(())
/// ```
///
/// # Errors
/// If it is no such number.
pub fn parse_size(text: &str) -> Result<u64> {
    text.parse().map(|ByteSize(bytes)| bytes).map_err(|_| {
        ErrorKind::InvalidOption.because(format!(
            "\"{text:.40}\" is no size; write bytes, or a number with a unit, as in 92MB or 4.5GiB"
        ))
    })
}
