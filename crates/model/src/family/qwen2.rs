//! Qwen2 and Qwen2.5: Llama with biases on queries, keys and values, and with their rows as transformers has them.

use super::decoder::Sizes;
use super::definition::{Export, Family};
use super::description::Description;
use super::llama;
use super::module::{Bias, Module, Modules};
use super::rope::Rope;
use super::window::Window;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "qwen2",
    defaults: &[DEFAULTS],
    modules,
    gguf: Export::new("qwen2", keys),
    ..llama::FAMILY
};

pub(super) const DEFAULTS: &str = r#"{"max_position_embeddings": 32768}"#;

fn modules(config: &Config<'_>) -> Result<Modules> {
    let sizes = Sizes::read(config)?;
    Ok(sizes.decoder(attention(&sizes, Bias::Always), sizes.feed_forward(Bias::Never)))
}

pub(super) fn attention(sizes: &Sizes, bias: Bias) -> Vec<Module> {
    vec![sizes.query().bias(bias), sizes.key().bias(bias), sizes.value().bias(bias), sizes.attention_output()]
}

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    let sizes = Sizes::read(config)?;
    sizes.insist_heads_fill_width(config, gguf)?;
    llama::set_keys(config, &Rope::PLAIN, gguf)?;
    Window::of_qwen(config, sizes.layers)?.warn(config, gguf)
}
