//! The config of a merged model.

use serde_json::{Map, Value};

use crate::base::Result;
use crate::source::file_names::CONFIG;
use crate::source::{Companion, Model};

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
