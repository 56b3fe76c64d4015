//! The steps by which sentence-transformers makes one vector of a model's states.

use serde::Deserialize;

use super::file_names::MODULES;
use super::model::Model;
use crate::base::Result;

/// An entry of `modules.json`.
#[derive(Deserialize)]
pub(crate) struct EmbedderStep {
    /// Its folder. That of the model itself is empty.
    #[serde(default)]
    pub path: String,
    #[serde(rename = "type")]
    class: String,
}

impl EmbedderStep {
    /// Such as `Pooling`.
    pub fn kind(&self) -> &str {
        self.class.rsplit('.').next().unwrap_or_default()
    }

    /// Whether it can be run without any file.
    pub fn is_bare(&self) -> bool {
        ["Transformer", "Normalize"].contains(&self.kind())
    }
}

impl Model {
    /// Whether the model is meant to give embeddings, and so needs neither a head nor a chat template.
    pub(crate) fn is_embedder(&self) -> bool {
        self.embedder_steps().is_ok_and(|steps| steps.iter().any(|step| step.kind() == "Pooling"))
    }

    pub(crate) fn embedder_steps(&self) -> Result<Vec<EmbedderStep>> {
        Ok(self.json(MODULES)?.unwrap_or_default())
    }
}
