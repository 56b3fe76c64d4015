//! Text that comes from files and users.

use std::borrow::Cow;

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

/// Leaves out the middle of a text that a file has made too long to read.
pub(super) fn shortened(text: &str) -> Cow<'_, str> {
    /// The bytes kept of each end: more than any message of ours has.
    const END: usize = 600;
    if text.len() <= 2 * END {
        return text.into();
    }
    let front = &text[..text.floor_char_boundary(END)];
    let back = &text[text.ceil_char_boundary(text.len() - END)..];
    format!("{front}...{back}").into()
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

/// A size that an option can be given, in a few digits and no less than `bytes`.
pub(crate) fn size_of_at_least(bytes: u64) -> String {
    match bytes {
        ..10_000 => bytes.to_string(),
        10_000..10_000_000 => format!("{}kB", bytes.div_ceil(1000)),
        _ => format!("{}MB", bytes.div_ceil(1_000_000)),
    }
}
