//! The chat templates.

use crate::base::Result;
use crate::container::gguf;
use crate::source::{Config, DEFAULT_TEMPLATE, Model, Templates, TokenizerKeys};

const KEY: &str = "tokenizer.chat_template";

/// `settings` are those of `tokenizer_config.json`.
pub(super) fn convert(model: &Model, settings: &Config<'_>, keys: &mut TokenizerKeys) -> Result<()> {
    let Templates { mut texts, warnings, .. } = Templates::of(model, settings)?;
    keys.warnings.extend(warnings);
    match texts.remove(DEFAULT_TEMPLATE) {
        Some(text) => keys.set(KEY, text),
        None if model.is_embedder() => {}
        None => keys.warn(
            "the model has no chat template, so llama.cpp can complete text with it, but not chat as it was trained to",
        ),
    }
    let mut names = Vec::new();
    for (name, text) in texts {
        let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        keys.set(&format!("{KEY}.{name}"), text);
        names.push(name);
    }
    if !names.is_empty() {
        keys.set("tokenizer.chat_templates", gguf::Value::array(names.into_iter()));
    }
    Ok(())
}
