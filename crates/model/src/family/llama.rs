//! Llama, which most other families are told by their differences from.

use super::decoder::Sizes;
use super::definition::{Export, Family};
use super::description::Description;
use super::module::{Bias, Modules};
use super::rope::Rope;
use super::rope_scaling::Scaling;
use super::tensor_names::TensorNames;
use super::window::Window;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "llama",
    vision_type: None,
    names: NAMES,
    defaults: &[],
    modules,
    has_experts: false,
    gguf: Export::new("llama", keys),
};

pub(super) const NAMES: TensorNames = TensorNames {
    prefix: "model.",
    may_be_nested: false,
    layers: "layers.",
    embedding: "embed_tokens.weight",
    tied_by_default: false,
    transposed: false,
    buffers: &["rotary_emb.inv_freq"],
    drafter: None,
    heads: &["lm_head", "qa_outputs", "score"],
    necks: &[],
};

pub(super) const ROPE: Rope =
    Rope { scalings: &[Scaling::Linear, Scaling::Yarn, Scaling::Llama3], ..Rope::PLAIN };

fn modules(config: &Config<'_>) -> Result<Modules> {
    let attention_bias = Bias::if_set(config, "attention_bias")?;
    let mlp_bias = Bias::if_set(config, "mlp_bias")?;
    modules_with(config, attention_bias, mlp_bias)
}

pub(super) fn modules_with(config: &Config<'_>, attention_bias: Bias, mlp_bias: Bias) -> Result<Modules> {
    let sizes = Sizes::read(config)?;
    Ok(sizes.decoder(sizes.interleaved_attention(attention_bias), sizes.feed_forward(mlp_bias)))
}

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    set_keys(config, &ROPE, gguf)?;
    // The model has no window, but the cache with which transformers generates does.
    let slides = config.flag("use_sliding_window")? != Some(false);
    Window { slides, default_size: None }.warn(config, gguf)
}

pub(super) fn set_keys(config: &Config<'_>, rope: &Rope, gguf: &mut Description<'_>) -> Result<()> {
    let sizes = Sizes::read(config)?;
    sizes.set_keys(config, gguf)?;
    rope.describe(config, sizes.head_width, gguf)
}
