//! Recognizes what people have in place of a safetensors file.

/// What a file with this start is, and what to do about it.
pub(super) fn describe(start: &[u8]) -> Option<&'static str> {
    let text = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii_start();
    Some(match (start, text) {
        (_, [b'v', b'e', b'r', b's', b'i', ..]) => {
            "this is a Git LFS pointer, not the weights; run `git lfs pull` in its repository, or download the \
             file itself"
        }
        ([b'P', b'K', 3, 4, ..], _) => {
            "this is a zip archive, or a PyTorch checkpoint; unpack it, or use the model's safetensors files"
        }
        ([0x80, 2..=5, ..], _) => "this is a Python pickle; use the model's safetensors files",
        ([0x1f, 0x8b, 8, ..], _) => "this is a gzip archive; unpack it first",
        (_, [b'<', ..]) => {
            "this is a web page (HTML), not the weights; download the file itself, not its page"
        }
        (_, [b'{' | b'[', ..]) => {
            "this is a JSON file; use the safetensors file or the folder that it came with"
        }
        _ => return None,
    })
}
