//! What a model makes of a text, which tells how to load it and how to try it.

use super::bert;
use super::definition::Family;
use crate::container::gguf::{ARCHITECTURE_KEY, Metadata, Value};
use crate::source::Model;
use crate::source::file_names::CONFIG;

const TEXT: &str = "text";
const EMBEDDINGS: &str = "embeddings";
const SCORES: &str = "scores";

pub(super) fn of_checkpoint(model: &Model, family: &Family) -> Option<&'static str> {
    Some(if bert::classifies(&model.config(CONFIG).ok()?) {
        SCORES
    } else if family.is_encoder() || model.is_embedder() {
        EMBEDDINGS
    } else {
        TEXT
    })
}

pub(super) fn of_gguf(metadata: &Metadata) -> Option<&'static str> {
    let architecture = metadata.get(ARCHITECTURE_KEY)?.as_str()?;
    let own = |key| metadata.get(&format!("{architecture}.{key}"));
    let pooling = own("pooling_type").and_then(Value::as_u64).unwrap_or(0);
    let is_encoder = own("attention.causal") == Some(&false.into());
    Some(if pooling == u64::from(bert::RANK) || own("classifier.output_labels").is_some() {
        SCORES
    } else if pooling > 0 || is_encoder {
        EMBEDDINGS
    } else {
        TEXT
    })
}
