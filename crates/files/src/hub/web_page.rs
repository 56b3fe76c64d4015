//! Tells a web page, which a proxy or a network's sign-in sends in place of anything, from a model's file.

use std::io::Read;

/// So much of a file's start is enough to tell.
pub const TELLING_BYTES: u64 = 512;

pub const CAUSE: &str = "a web page arrives in place of the hub's answer (from a network's sign-in, a proxy or a \
    wrong HF_ENDPOINT)";

const OPENINGS: [&str; 6] = ["<!doctype html", "<html", "<head", "<body", "<meta", "<script"];

/// Whether what arrived for the file `name`, and begins with `start`, is a web page instead.
pub fn stands_in_for(name: &str, start: &[u8]) -> bool {
    let start = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii_start();
    if name.ends_with(".json") {
        return start.starts_with(b"<");
    }
    let opens_with =
        |tag: &&str| start.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag.as_bytes()));
    // A model card may be written in HTML.
    !name.ends_with(".md") && OPENINGS.iter().any(opens_with)
}

/// As [`stands_in_for`], by the next bytes of `contents`. What cannot be read is no web page.
pub fn is_in(name: &str, contents: impl Read) -> bool {
    let mut start = Vec::new();
    contents.take(TELLING_BYTES).read_to_end(&mut start).is_ok() && stands_in_for(name, &start)
}
