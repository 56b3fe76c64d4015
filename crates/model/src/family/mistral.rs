//! Mistral, which llama.cpp runs as Llama.

use super::definition::{Export, Family};
use super::description::Description;
use super::llama;
use super::module::{Bias, Modules};
use super::window::Window;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "mistral",
    vision_type: Some("mistral3"),
    defaults: &[r#"{"max_position_embeddings": 131072}"#],
    modules,
    gguf: Export::new("llama", keys),
    ..llama::FAMILY
};

const WINDOW: Window = Window { slides: true, default_size: Some(4096) };

fn modules(config: &Config<'_>) -> Result<Modules> {
    llama::modules_with(config, Bias::Ignored, Bias::Ignored)
}

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    llama::set_keys(config, &llama::ROPE, gguf)?;
    WINDOW.warn(config, gguf)
}
