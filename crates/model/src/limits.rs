//! Bounds on what a file can make us hold, far above what real models need. `docs/inputs.md` lists them.

use std::fmt::Display;

use crate::{ErrorKind, Result};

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
const MAX_JSON_DEPTH: u64 = 64;

pub(crate) fn check(what: &str, count: u64, limit: u64) -> Result<()> {
    if count <= limit { Ok(()) } else { Err(past(count, what, limit)) }
}

fn past(count: impl Display, what: &str, limit: u64) -> crate::Error {
    ErrorKind::TooLarge.because(format!("it has {count} {what}, and the limit is {limit}; it may be damaged"))
}

/// Counts without allocating, before a parser does. What is not JSON is left to that parser.
pub(crate) fn check_json(json: &[u8], what: &str, max_values: u64) -> Result<()> {
    let (mut values, mut depth, mut in_string, mut bytes) = (0, 0_u64, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            _ if in_string => {}
            b',' => values += 1,
            b'[' | b'{' if depth == MAX_JSON_DEPTH => {
                return Err(past(format_args!("over {depth}"), "levels of JSON", depth));
            }
            b'[' | b'{' => (values, depth) = (values + 1, depth + 1),
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    check(what, values, max_values)
}
