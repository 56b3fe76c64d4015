//! Bounds on what a file can make us hold, far above what real models need. `docs/inputs.md` lists them.

use std::fmt::Display;

use super::error::{Error, ErrorKind, Result};

/// That of safetensors, which we apply to GGUF and to indexes too.
pub(crate) const MAX_HEADER_BYTES: u64 = 100_000_000;
pub(crate) const MAX_TENSORS: u64 = 1 << 20;
/// NumPy's.
pub(crate) const MAX_RANK: u64 = 64;
pub(crate) const MAX_TOKENS: u64 = 1 << 22;

/// The values in JSON that is parsed into compact types.
pub(crate) const MAX_JSON_VALUES: u64 = 1 << 24;
/// The values in JSON that becomes a tree, where one can take hundreds of bytes.
pub(crate) const MAX_TREE_VALUES: u64 = 1 << 20;
pub(super) const MAX_JSON_DEPTH: u64 = 64;

/// Of an ONNX graph: its nodes, attributes and tensors; their plain fields; and how deep they nest, three for each branch.
pub(crate) const MAX_ONNX_MESSAGES: u64 = 1 << 20;
pub(crate) const MAX_ONNX_FIELDS: u64 = 1 << 23;
pub(crate) const MAX_ONNX_DEPTH: u64 = 64;

/// The values that must be in memory at once to be reordered: a matrix to transpose, or a head.
const MAX_HELD_VALUES: u64 = 1 << 26;

pub(crate) fn check(what: &str, count: u64, limit: u64) -> Result<()> {
    if count <= limit { Ok(()) } else { Err(exceeded(count, what, limit)) }
}

pub(crate) fn check_held(count: u64) -> Result<()> {
    if count > MAX_HELD_VALUES {
        let message =
            format!("{count} values would be reordered at once, and the limit is {MAX_HELD_VALUES}");
        return Err(ErrorKind::TooLarge.because(message));
    }
    Ok(())
}

pub(super) fn exceeded(count: impl Display, what: &str, limit: u64) -> Error {
    ErrorKind::TooLarge.because(format!("it has {count} {what}, and the limit is {limit}; it may be damaged"))
}
