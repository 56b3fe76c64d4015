//! The config of a vision model's text part.

use super::tensor_names::HEAD;
use crate::base::Result;
use crate::source::Config;

const TEXT_KEY: &str = "text_config";
const TIE_KEY: &str = "tie_word_embeddings";

/// The settings of the whole that hold for the text part too. The others are about pictures.
const SHARED: [&str; 9] = [
    TIE_KEY,
    "architectures",
    "auto_map",
    "quantization_config",
    "tokenizer_class",
    "bos_token_id",
    "eos_token_id",
    "pad_token_id",
    "vision_config",
];

/// The `model_type` that the text part names, if any.
pub(super) fn text_type<'a>(whole: &'a Config<'_>) -> Option<&'a str> {
    whole.get(TEXT_KEY)?["model_type"].as_str()
}

/// Older configs have no object for it, and its settings among the others.
pub(super) fn text_config<'a>(whole: &Config<'a>, model_type: &str) -> Result<Config<'a>> {
    let text = whole.object(TEXT_KEY)?;
    let mut keys = text.as_ref().unwrap_or(whole).keys().clone();
    // Only the whole has a head, so a text part that is not tied says nothing.
    if keys.get(TIE_KEY) == Some(&false.into()) {
        keys.remove(TIE_KEY);
    }
    // Where only the text part is tied, some classes follow it and others do not. A stored head tells which.
    let is_tied_inside = keys.contains_key(TIE_KEY) && whole.shape_of(HEAD).is_none();
    for key in SHARED {
        if let Some(value) = whole.get(key).filter(|_| key != TIE_KEY || !is_tied_inside) {
            keys.insert(key.to_owned(), value.clone());
        }
    }
    keys.insert("model_type".to_owned(), model_type.into());
    let text = whole.with_keys(keys);
    text.pass_over("model_type vision_config text_config");
    Ok(text)
}
