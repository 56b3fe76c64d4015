//! The linear layers of transformers' class `Conv1D`, which stores inputs × outputs.

use super::file_names::CONFIG;
use super::model::Model;

/// Other models have layers of the same names that are stored the usual way.
const MODEL_TYPES: [&str; 5] = ["gpt2", "gpt-sw3", "openai-gpt", "imagegpt", "decision_transformer"];
const ENDINGS: [&str; 4] = [".c_attn.weight", ".q_attn.weight", ".c_proj.weight", ".c_fc.weight"];

impl Model {
    /// Tells by a weight's name whether it is such a layer's.
    pub(crate) fn conv1d_test(&self) -> impl Fn(&str) -> bool + use<> {
        let config = self.config(CONFIG).ok();
        let model_type = config.as_ref().and_then(|config| config.get("model_type")?.as_str());
        let has_some = model_type.is_some_and(|model_type| MODEL_TYPES.contains(&model_type));
        move |name| has_some && ENDINGS.iter().any(|ending| name.ends_with(ending))
    }
}
