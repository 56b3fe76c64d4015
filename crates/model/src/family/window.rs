//! Attention to the last tokens only, which llama.cpp's architectures for these families lack.

use serde_json::Value;

use super::description::Description;
use crate::base::Result;
use crate::source::Config;

/// What a family's config class in transformers makes of a config.
pub(super) struct Window {
    /// Whether any layer slides, if the config does not list them.
    pub slides: bool,
    /// For a config without the key. One that has `null` there has no window.
    pub default_size: Option<u32>,
}

impl Window {
    /// Qwen's configs name a window that they do not use. If they do, it starts at some layer.
    pub fn of_qwen(config: &Config<'_>, layers: u32) -> Result<Self> {
        let first_layer = config.get("max_window_layers").and_then(Value::as_u64).unwrap_or(28);
        let slides = config.flag("use_sliding_window")? == Some(true) && first_layer < layers.into();
        Ok(Self { slides, default_size: Some(4096) })
    }

    /// The context length has been set.
    pub fn warn(&self, config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
        let slides = match config.get("layer_types").and_then(Value::as_array) {
            Some(types) => types.iter().any(|kind| kind != "full_attention"),
            None => self.slides,
        };
        if !slides {
            return Ok(());
        }
        let is_named = config.keys().contains_key("sliding_window");
        let size = if is_named { config.count("sliding_window")? } else { self.default_size };
        if let Some(size) = size.filter(|&size| Some(size.into()) < gguf.own_count("context_length")) {
            gguf.warn(format!(
                "llama.cpp ignores this model's sliding window, so its output departs from transformers' after {size} tokens"
            ));
        }
        Ok(())
    }
}
