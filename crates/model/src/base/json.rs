//! JSON as people and Python save it, and the bounds on it.

use std::borrow::Cow;

use serde::de::DeserializeOwned;

use super::error::Result;
use super::limits::{self, MAX_JSON_DEPTH};

/// What Python writes for numbers that JSON lacks, and what we read in their place. `NaN` becomes text, so it is an
/// error only where a number is needed.
const PYTHON_NUMBERS: [(&[u8], &[u8]); 2] = [(b"Infinity", b"1.7976931348623157e308"), (b"NaN", b"\"NaN\"")];

/// Parses a file with or without a byte order mark, and with Python's numbers.
pub(crate) fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    // Few files have such a number, and to look for one takes half as long as to parse.
    serde_json::from_slice(bytes).or_else(|_| serde_json::from_slice(&without_python_numbers(bytes)))
}

fn without_python_numbers(json: &[u8]) -> Cow<'_, [u8]> {
    let mut strict = Vec::new();
    let mut copied = 0;
    for (index, byte) in outside_strings(json) {
        if !matches!(byte, b'I' | b'N') || index < copied {
            continue;
        }
        if let Some((word, number)) = PYTHON_NUMBERS.iter().find(|(word, _)| json[index..].starts_with(word))
        {
            strict.extend_from_slice(&json[copied..index]);
            strict.extend_from_slice(number);
            copied = index + word.len();
        }
    }
    if copied == 0 {
        return json.into();
    }
    strict.extend_from_slice(&json[copied..]);
    strict.into()
}

/// Counts without allocating, before a parser does. What is not JSON is left to that parser.
pub(crate) fn check_json(json: &[u8], what: &str, max_values: u64) -> Result<()> {
    let mut values = 0;
    let mut depth = 0_u64;
    for (_, byte) in outside_strings(json) {
        match byte {
            b',' => values += 1,
            b'[' | b'{' if depth == MAX_JSON_DEPTH => {
                return Err(limits::exceeded(format_args!("over {depth}"), "levels of JSON", depth));
            }
            b'[' | b'{' => {
                values += 1;
                depth += 1;
            }
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    limits::check(what, values, max_values)
}

/// The bytes that are not part of a string, each with its index.
fn outside_strings(json: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let mut bytes = json.iter().copied().enumerate();
    std::iter::from_fn(move || {
        let mut in_string = false;
        loop {
            match bytes.next()? {
                (_, b'"') => in_string = !in_string,
                (_, b'\\') => _ = bytes.next(),
                _ if in_string => {}
                outside => return Some(outside),
            }
        }
    })
}
