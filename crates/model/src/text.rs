//! Text that comes from files and users.

use std::borrow::Cow;

use serde::de::DeserializeOwned;

/// Escapes what a terminal would act on instead of showing: control characters, and the marks that
/// reorder a line. Names from a file must pass through here before they are printed.
pub fn printable(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Parses a JSON file that a person or Python may have saved: with or without a byte order mark, and with
/// `Infinity`, which is read as the largest number, or `NaN`, which is read as that text, and so
/// is an error only where a number is needed.
pub(crate) fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    serde_json::from_slice(&without_python_numbers(bytes))
}

fn without_python_numbers(json: &[u8]) -> Cow<'_, [u8]> {
    let (mut strict, mut copied, mut index, mut in_string) = (Vec::new(), 0, 0, false);
    while let Some(rest) = json.get(index..).filter(|rest| !rest.is_empty()) {
        let (length, replacement) = match rest[0] {
            b'\\' => (2, None),
            b'I' if !in_string && rest.starts_with(b"Infinity") => (8, Some("1.7976931348623157e308")),
            b'N' if !in_string && rest.starts_with(b"NaN") => (3, Some("\"NaN\"")),
            byte => {
                in_string ^= byte == b'"';
                (1, None)
            }
        };
        if let Some(replacement) = replacement {
            strict.extend(json[copied..index].iter().chain(replacement.as_bytes()));
            copied = index + length;
        }
        index += length;
    }
    if copied == 0 { json.into() } else { [&strict, &json[copied..]].concat().into() }
}

/// Leaves out the middle of a text that a file has made too long to read.
pub(crate) fn shortened(text: &str) -> Cow<'_, str> {
    const END: usize = 600;
    if text.len() <= 2 * END {
        return text.into();
    }
    let (front, back) = (text.floor_char_boundary(END), text.ceil_char_boundary(text.len() - END));
    format!("{}...{}", &text[..front], &text[back..]).into()
}

/// The first few names in quotes, and how many more there are.
pub(crate) fn list<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<String> =
        names.by_ref().take(5).map(|name| format!("\"{:.200}\"", name.as_ref())).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
