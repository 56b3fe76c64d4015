//! The variables that Hugging Face's own tools go by.

use std::path::PathBuf;
use std::{env, fs};

use crate::error::{ErrorKind, Result};

/// The hub's address, without a slash at its end.
pub fn endpoint() -> Result<String> {
    let given = env::var("HF_ENDPOINT").ok().filter(|endpoint| !endpoint.is_empty());
    let endpoint = given.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/');
    if !endpoint.starts_with("https://") && !endpoint.starts_with("http://") {
        let message = format!("HF_ENDPOINT is \"{endpoint}\", but must start with https:// or http://");
        return Err(ErrorKind::Hub.because(message));
    }
    Ok(endpoint.to_owned())
}

/// From the variable, or else the one that `hf auth login` saved.
pub fn token() -> Result<Option<String>> {
    let given = env::var("HF_TOKEN").ok().and_then(trimmed);
    let Some(token) = given.or_else(saved_token) else { return Ok(None) };
    if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(
            ErrorKind::Hub.because("the token has a space or a special character in it; check HF_TOKEN")
        );
    }
    Ok(Some(token))
}

fn saved_token() -> Option<String> {
    let file = path_in("HF_TOKEN_PATH").or_else(|| Some(home()?.join("token")))?;
    trimmed(fs::read_to_string(file).ok()?)
}

fn trimmed(token: String) -> Option<String> {
    let token = token.trim();
    (!token.is_empty()).then(|| token.to_owned())
}

pub fn is_offline() -> bool {
    let value = env::var("HF_HUB_OFFLINE").unwrap_or_default().to_ascii_lowercase();
    matches!(value.as_str(), "1" | "on" | "yes" | "true")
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

fn path_in(variable: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(variable).filter(|value| !value.is_empty())?);
    // Python expands this, so people leave it in files that no shell reads.
    if let Ok(rest) = path.strip_prefix("~")
        && let Some(home) = env::home_dir()
    {
        return Some(home.join(rest));
    }
    Some(path)
}
