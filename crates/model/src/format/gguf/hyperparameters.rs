//! A model's sizes, from its config to llama.cpp's keys.

use super::{Description, rope};
use crate::Result;
use crate::architecture::{Config, Export, Family, Size};

pub(super) struct Sizes {
    pub layers: u32,
    hidden: u32,
    inner: u32,
    positions: u32,
    heads: u32,
    key_heads: u32,
    pub head: u32,
}

impl Sizes {
    pub fn of(&self, size: Size) -> u64 {
        let product = |a: u32, b: u32| u64::from(a) * u64::from(b);
        match size {
            Size::Hidden => self.hidden.into(),
            Size::Inner => self.inner.into(),
            Size::Positions => self.positions.into(),
            Size::Head => self.head.into(),
            Size::Queries => product(self.heads, self.head),
            Size::Keys | Size::Values => product(self.key_heads, self.head),
            Size::Fused => product(3, self.hidden),
        }
    }
}

pub(super) fn describe(
    config: &Config<'_>,
    export: &Export,
    description: &mut Description<'_>,
) -> Result<Sizes> {
    for (key, allowed) in export.assumes {
        config.insist(key, allowed)?;
    }
    let [layers, hidden, inner, positions, heads] = match export.family {
        Family::Llama => [
            "num_hidden_layers",
            "hidden_size",
            "intermediate_size",
            "max_position_embeddings",
            "num_attention_heads",
        ],
        Family::Gpt2 => ["n_layer", "n_embd", "n_inner", "n_positions", "n_head"],
    };
    let (hidden, heads) = (config.required(hidden, Config::count)?, config.required(heads, Config::count)?);
    let sizes = Sizes {
        layers: config.required(layers, Config::count)?,
        hidden,
        inner: config.count(inner)?.unwrap_or(hidden.saturating_mul(4)),
        positions: config.count(positions)?.unwrap_or(export.default_context),
        heads,
        key_heads: config.count("num_key_value_heads")?.unwrap_or(heads),
        head: config.count("head_dim")?.unwrap_or(hidden / heads),
    };
    let Sizes { head, key_heads, .. } = sizes;
    let head_fits =
        if export.family == Family::Gpt2 { hidden % heads == 0 } else { head > 0 && head % 2 == 0 };
    if !head_fits || heads % key_heads != 0 {
        return Err(config.invalid(format_args!(
            "a width of {hidden} does not go with {heads} heads of {head} and {key_heads} key heads"
        )));
    }

    description.set_own("block_count", sizes.layers);
    description.set_own("context_length", sizes.positions);
    description.set_own("embedding_length", hidden);
    description.set_own("feed_forward_length", sizes.inner);
    description.set_own("attention.head_count", heads);
    if export.family == Family::Gpt2 {
        let epsilon = config.positive("layer_norm_epsilon")?.unwrap_or(1e-5);
        description.set_own("attention.layer_norm_epsilon", epsilon as f32);
        return Ok(sizes);
    }
    description.set_own("attention.head_count_kv", key_heads);
    description
        .set_own("attention.layer_norm_rms_epsilon", config.positive("rms_norm_eps")?.unwrap_or(1e-6) as f32);
    for key in ["attention.key_length", "attention.value_length", "rope.dimension_count"] {
        description.set_own(key, head);
    }
    // Qwen's configs name a window that they do not use.
    let slides = config.flag("use_sliding_window")?.unwrap_or(export.interleaved);
    if slides && let Some(window) = config.count("sliding_window")?.filter(|&window| window < sizes.positions)
    {
        description.warnings.push(format!(
            "llama.cpp ignores this model's sliding window, so its output departs from transformers' after {window} tokens"
        ));
    }
    rope::describe(config, export, &sizes, description).map(|()| sizes)
}
