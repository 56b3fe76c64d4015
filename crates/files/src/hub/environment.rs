//! The variables that Hugging Face's own tools go by.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use crate::error::{ErrorKind, Result};

/// So long without a byte is a stall, unless a variable says otherwise.
const STALL_SECONDS: u32 = 30;

/// The hub's address, without a slash at its end.
pub fn endpoint() -> Result<String> {
    let given = value_of("HF_ENDPOINT");
    let endpoint = given.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/');
    if !endpoint.starts_with("https://") && !endpoint.starts_with("http://") {
        let message = format!("HF_ENDPOINT is \"{endpoint}\", but must start with https:// or http://");
        return Err(ErrorKind::Hub.because(message));
    }
    Ok(endpoint.to_owned())
}

/// From a variable, or else the one that `hf auth login` saved.
pub fn token() -> Result<Option<String>> {
    if withholds_token() {
        return Ok(None);
    }
    let given = value_of("HF_TOKEN").or_else(|| value_of("HUGGING_FACE_HUB_TOKEN")).and_then(trimmed);
    let Some(token) = given.or_else(saved_token) else { return Ok(None) };
    if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(
            ErrorKind::Hub.because("the token has a space or a special character in it; check HF_TOKEN")
        );
    }
    Ok(Some(token))
}

/// To Hugging Face's tools, a token from a variable is as implicit as a saved one.
pub fn withholds_token() -> bool {
    is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")
}

fn saved_token() -> Option<String> {
    let file = path_in("HF_TOKEN_PATH").or_else(|| Some(home()?.join("token")))?;
    trimmed(fs::read_to_string(file).ok()?)
}

fn trimmed(token: String) -> Option<String> {
    let token = token.trim();
    (!token.is_empty()).then(|| token.to_owned())
}

/// The variable that forbids asking the hub, if one does. The first that has a value decides.
pub fn offline_by() -> Option<&'static str> {
    let deciding =
        ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"].into_iter().find(|name| value_of(name).is_some());
    deciding.filter(|name| is_on(name))
}

/// How long a connection may be silent.
pub fn stall() -> Duration {
    let given = value_of("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.trim().parse::<u32>().ok());
    Duration::from_secs(given.filter(|&seconds| seconds > 0).unwrap_or(STALL_SECONDS).into())
}

#[cfg(unix)]
pub fn avoids_symlinks() -> bool {
    is_on("HF_HUB_DISABLE_SYMLINKS")
}

/// The folder that holds all models.
pub fn cache() -> Result<PathBuf> {
    path_in("HF_HUB_CACHE")
        .or_else(|| path_in("HUGGINGFACE_HUB_CACHE"))
        .or_else(|| Some(home()?.join("hub")))
        .ok_or_else(|| ErrorKind::Hub.because("there is no home folder for the cache; set HF_HOME"))
}

/// Hugging Face's own folder.
fn home() -> Option<PathBuf> {
    if let Some(home) = path_in("HF_HOME") {
        return Some(home);
    }
    let caches = path_in("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")))?;
    Some(caches.join("huggingface"))
}

/// An empty variable counts as unset.
fn value_of(variable: &str) -> Option<String> {
    env::var(variable).ok().filter(|value| !value.is_empty())
}

fn is_on(variable: &str) -> bool {
    let value = value_of(variable).unwrap_or_default().to_ascii_lowercase();
    matches!(value.as_str(), "1" | "on" | "yes" | "true")
}

/// Python expands `~` and variables in these paths, so people leave them in files that no shell reads.
fn path_in(variable: &str) -> Option<PathBuf> {
    let value = env::var_os(variable).filter(|value| !value.is_empty())?;
    let path = value.to_str().map_or_else(|| PathBuf::from(&value), |text| expanded(text).into());
    if let Ok(rest) = path.strip_prefix("~")
        && let Some(home) = env::home_dir()
    {
        return Some(home.join(rest));
    }
    Some(path)
}

/// Replaces each `$NAME` and `${NAME}` that is set.
fn expanded(text: &str) -> String {
    let mut pieces = text.split('$');
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let braced = piece.strip_prefix('{').and_then(|piece| piece.split_once('}'));
        let end = piece.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        let (name, rest) = braced.unwrap_or_else(|| piece.split_at(end.unwrap_or(piece.len())));
        result += &env::var(name).map_or_else(|_| format!("${piece}"), |value| value + rest);
    }
    result
}
