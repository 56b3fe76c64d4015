//! Phi-3 and Phi-4: Llama with one matrix for queries, keys and values, and one for gate and up.

use super::decoder::Sizes;
use super::definition::{Export, Family};
use super::description::Description;
use super::llama;
use super::module::{Module, Modules};
use super::rope::Rope;
use super::rope_scaling::Scaling;
use super::window::Window;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "phi3",
    defaults: &[
        r#"{"max_position_embeddings": 4096, "original_max_position_embeddings": 4096, "rms_norm_eps": 1e-5}"#,
    ],
    modules,
    gguf: Export::new("phi3", keys),
    ..llama::FAMILY
};

const ROPE: Rope = Rope { scalings: &[Scaling::LongRope], may_be_partial: true, ..Rope::PLAIN };

fn modules(config: &Config<'_>) -> Result<Modules> {
    let sizes = Sizes::read(config)?;
    let hidden = sizes.hidden();
    let inner = u64::from(sizes.inner);
    let fused = sizes.width_of(sizes.heads) + 2 * sizes.width_of(sizes.key_heads);
    let attention =
        vec![Module::new("self_attn.qkv_proj", "attn_qkv", &[fused, hidden]), sizes.attention_output()];
    let feed_forward = vec![
        Module::new("mlp.gate_up_proj", "ffn_up", &[2 * inner, hidden]),
        Module::new("mlp.down_proj", "ffn_down", &[hidden, inner]),
    ];
    Ok(sizes.decoder(attention, feed_forward))
}

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    Sizes::read(config)?.insist_heads_fill_width(config, gguf)?;
    llama::set_keys(config, &ROPE, gguf)?;
    // The config of Phi-4-mini has these, and no code reads them.
    config.pass_over("full_attn_mod interpolate_factor");
    gguf.set_own("attention.sliding_window", 0_u32);
    Window { slides: true, default_size: None }.warn(config, gguf)
}
