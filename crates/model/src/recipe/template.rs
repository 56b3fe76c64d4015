//! A chat template that the user gives.

use std::sync::Arc;

use serde_json::Value;

use crate::base::limits::MAX_TREE_VALUES;
use crate::base::{ErrorKind, Result, check_json, parse_json};
use crate::source::describe_damage;

/// A chat template in Jinja, for [`Recipe::chat_template`](crate::Recipe::chat_template).
#[derive(Clone, Debug)]
pub struct ChatTemplate(Arc<str>);

impl ChatTemplate {
    /// The size of the largest file that [`from_file`](Self::from_file) takes.
    pub const MAX_BYTES: u64 = 1 << 24;

    /// Reads a file that holds the template, such as `chat_template.jinja`, or a config that has it as its
    /// `chat_template`. `name` is for messages. Of a file that is too large, the first `MAX_BYTES + 1` bytes are enough.
    ///
    /// # Errors
    /// If it is too large, not UTF-8, or has no template in Jinja.
    pub fn from_file(name: &str, bytes: &[u8]) -> Result<Self> {
        read(bytes).map(|text| Self(text.into())).map_err(|error| error.in_file(name))
    }

    pub(crate) fn text(&self) -> &str {
        &self.0
    }
}

fn read(bytes: &[u8]) -> Result<String> {
    let invalid = |cause: &str| ErrorKind::InvalidConfig.because(cause);
    if bytes.len() as u64 > ChatTemplate::MAX_BYTES {
        let message = format!("a chat template may have {} bytes; is this a model?", ChatTemplate::MAX_BYTES);
        return Err(ErrorKind::TooLarge.because(message));
    }
    if let Some(damage) = describe_damage(bytes) {
        return Err(invalid(damage));
    }
    let text = str::from_utf8(bytes).map_err(|error| invalid(&format!("{error}; save it as UTF-8")))?;
    let config =
        check_json(bytes, "values", MAX_TREE_VALUES).ok().and_then(|()| parse_json::<Value>(bytes).ok());
    let text = match config {
        Some(config) => match config["chat_template"].as_str() {
            Some(text) => text.to_owned(),
            None => {
                return Err(invalid(
                    "this JSON has no text as its \"chat_template\"; give the template's own file",
                ));
            }
        },
        // As Python reads it.
        None => text.trim_start_matches('\u{feff}').replace("\r\n", "\n"),
    };
    if ["{{ .", "{{- .", "{{- range ", "{{ range "].iter().any(|mark| text.contains(mark))
        && !text.contains("{%")
    {
        return Err(invalid(
            "this is a template in Go, which belongs in Ollama's Modelfile; give one in Jinja",
        ));
    }
    if !text.contains("messages") {
        return Err(invalid("this is no chat template, as it does not use `messages`; give one in Jinja"));
    }
    Ok(text)
}
