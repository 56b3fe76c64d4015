//! The small files of a merged model: the base's, unless the adapter has its own.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::base::Result;
use crate::source::file_names::{
    ADAPTER_CONFIG, CONFIG, TOKENIZER_CONFIG, is_of_tokenizer, is_template, is_vocabulary,
};
use crate::source::{Companion, Model};

/// A tokenizer or a set of templates is replaced as a whole, since parts of two would not go together.
pub(super) fn combined(base: &Model, adapter: &Model) -> BTreeMap<String, Companion> {
    let has_any = |is_wanted: fn(&str) -> bool| adapter.companions.keys().any(|name| is_wanted(name));
    let has_tokenizer = has_any(is_vocabulary);
    let has_template = has_any(is_template)
        || adapter.config(TOKENIZER_CONFIG).is_ok_and(|settings| settings.get("chat_template").is_some());
    let is_replaced =
        |name: &str| has_tokenizer && is_of_tokenizer(name) || has_template && is_template(name);

    let of_base = base.companions.iter().filter(|(name, _)| !is_replaced(name));
    let of_adapter =
        adapter.companions.iter().filter(|(name, _)| ![ADAPTER_CONFIG, CONFIG].contains(&name.as_str()));
    of_base.chain(of_adapter).map(|(name, companion)| (name.clone(), companion.clone())).collect()
}

/// The base's config with these settings changed, also where a vision model has them for its text part.
pub(super) fn changed_config(base: &Model, changes: &[(&str, Value)]) -> Result<Option<Companion>> {
    let Some(companion) = base.companions.get(CONFIG).filter(|_| !changes.is_empty()) else {
        return Ok(None);
    };
    let mut config: Map<String, Value> = base.required_json(CONFIG)?;
    for (key, value) in changes {
        if let Some(Value::Object(text)) = config.get_mut("text_config") {
            text.insert((*key).to_owned(), value.clone());
        }
        config.insert((*key).to_owned(), value.clone());
    }
    Ok(Some(Companion { file: companion.file, bytes: Ok(Value::Object(config).to_string().into_bytes()) }))
}
