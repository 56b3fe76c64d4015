//! Qwen3: Llama with a norm on each head's queries and keys, and with their rows as transformers has them.

use super::decoder::Sizes;
use super::definition::{Export, Family};
use super::description::Description;
use super::module::{Bias, Module, Modules};
use super::qwen2;
use super::rope::Rope;
use super::window::Window;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family =
    Family { model_type: "qwen3", modules, gguf: Export::new("qwen3", keys), ..qwen2::FAMILY };

/// Its families have several defaults for the width of a head, which the norm shows.
pub(super) fn read_sizes(config: &Config<'_>) -> Result<Sizes> {
    let norm = config.shape_of("self_attn.q_norm.weight").and_then(<[u64]>::first);
    Sizes::read_or(config, norm.and_then(|&width| width.try_into().ok()))
}

fn modules(config: &Config<'_>) -> Result<Modules> {
    let sizes = read_sizes(config)?;
    Ok(sizes.decoder(attention(config, &sizes)?, sizes.feed_forward(Bias::Never)))
}

pub(super) fn attention(config: &Config<'_>, sizes: &Sizes) -> Result<Vec<Module>> {
    let mut modules = sizes.attention(Bias::beyond_gguf_if_set(config, "attention_bias")?);
    modules.extend(sizes.head_norms());
    Ok(modules)
}

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    let sizes = read_sizes(config)?;
    sizes.set_keys(config, gguf)?;
    Rope::PLAIN.describe(config, sizes.head_width, gguf)?;
    Window::of_qwen(config, sizes.layers)?.warn(config, gguf)
}
