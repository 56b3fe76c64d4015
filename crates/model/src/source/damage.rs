//! Recognizes what a failed download leaves in place of a small file.

/// What these bytes are, and what to do about it, if they cannot be the file that their name promises.
pub(crate) fn describe_damage(bytes: &[u8]) -> Option<&'static str> {
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii();
    let starts_with =
        |start: &str| text.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start.as_bytes()));
    if text.iter().all(|&byte| byte == 0) {
        Some("it is empty; download or save it again")
    } else if starts_with("version https://git-lfs") {
        Some("it is a Git LFS pointer; run `git lfs pull` in its repository")
    } else if ["<!doctype", "<html", "<head>", "<body"].into_iter().any(starts_with) {
        Some("it is a web page (HTML); download the file itself, not its page")
    } else if ["Entry not found", "404: Not Found", "Invalid username or", "Access to model "]
        .into_iter()
        .any(starts_with)
    {
        Some("it holds a server's error message; download it again")
    } else {
        None
    }
}
