//! The chat templates.

use crate::base::Result;
use crate::container::gguf;
use crate::source::{Config, DEFAULT_TEMPLATE, Model, Templates, TokenizerKeys};

const KEY: &str = "tokenizer.chat_template";

/// `settings` are those of `tokenizer_config.json`. Only a model that `generates` text needs a template.
pub(super) fn convert(
    model: &Model,
    settings: &Config<'_>,
    generates: bool,
    keys: &mut TokenizerKeys,
) -> Result<()> {
    let Templates { mut texts, warnings, .. } = Templates::of(model, settings)?;
    keys.warnings.extend(warnings);
    match texts.remove(DEFAULT_TEMPLATE) {
        Some(text) => keys.set(KEY, text),
        None if !generates => {}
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

/// For the keys of a GGUF file. The others go too, as they would not match the new one.
pub(crate) fn replace_templates(text: &str, metadata: &mut gguf::Metadata) {
    metadata.retain(|key, _| !key.starts_with(KEY));
    metadata.insert(KEY.to_owned(), text.into());
}

/// Whether the template that was converted puts the first token into a chat.
pub(super) fn writes_first_token(keys: &TokenizerKeys) -> bool {
    let text = keys.metadata.get(KEY).and_then(gguf::Value::as_str);
    text.is_some_and(|text| text.contains("bos_token") || text.contains("<bos>"))
}
