//! The chat templates.

use serde_json::{Map, Value};

use crate::base::Result;
use crate::container::gguf;
use crate::source::{Model, TokenizerKeys};

const FILE: &str = "chat_template.jinja";
const KEY: &str = "tokenizer.chat_template";

/// `settings` are those of `tokenizer_config.json`. A template in a file of its own goes before theirs.
pub(super) fn convert(model: &Model, settings: &Map<String, Value>, keys: &mut TokenizerKeys) -> Result<()> {
    match settings.get("chat_template") {
        Some(Value::String(template)) => keys.set(KEY, template.as_str()),
        Some(Value::Array(list)) => set_named(list, keys),
        _ => {}
    }
    if let Some(bytes) = model.companion(FILE)? {
        let text = str::from_utf8(bytes)
            .map_err(|error| model.invalid(FILE, format_args!("{error}; save it as UTF-8")))?;
        keys.set(KEY, text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
    }
    if !keys.metadata.contains_key(KEY) {
        let warning = "the model has no chat template, so llama.cpp can complete text with it, but not chat as it was trained to";
        keys.warnings.push(warning.to_owned());
    }
    Ok(())
}

fn set_named(list: &[Value], keys: &mut TokenizerKeys) {
    let mut others = Vec::new();
    for (name, template) in
        list.iter().filter_map(|item| item["name"].as_str().zip(item["template"].as_str()))
    {
        let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        if name == "default" {
            keys.set(KEY, template);
        } else {
            keys.set(&format!("{KEY}.{name}"), template);
            others.push(name);
        }
    }
    if !others.is_empty() {
        keys.set("tokenizer.chat_templates", gguf::Value::array(others.into_iter()));
    }
}
