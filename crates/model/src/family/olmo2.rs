//! OLMo 2: Llama with its norms after each block, and with a norm over all queries and one over all keys.

use super::decoder::Sizes;
use super::definition::{Export, Family, Head};
use super::description::Description;
use super::llama;
use super::module::{Bias, Module, Modules};
use super::rope::Rope;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family =
    Family { model_type: "olmo2", defaults: &[DEFAULTS], modules, gguf: EXPORT, ..llama::FAMILY };

pub(super) const DEFAULTS: &str = r#"{"rms_norm_eps": 1e-5}"#;
pub(super) const EXPORT: Export = Export { head: Head::Required, ..Export::new("olmo2", keys) };

fn modules(config: &Config<'_>) -> Result<Modules> {
    let sizes = Sizes::read(config)?;
    let mut layer = sizes.attention(Bias::beyond_gguf_if_set(config, "attention_bias")?);
    layer.extend(sizes.feed_forward(Bias::Never));
    layer.extend([
        Module::new("self_attn.q_norm", "attn_q_norm", &[sizes.width_of(sizes.heads)]),
        Module::new("self_attn.k_norm", "attn_k_norm", &[sizes.width_of(sizes.key_heads)]),
        sizes.norm("post_attention_layernorm", "post_attention_norm"),
        sizes.norm("post_feedforward_layernorm", "post_ffw_norm"),
    ]);
    Ok(sizes.model(move |_| layer.clone()))
}

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    Sizes::read(config)?.insist_heads_fill_width(config, gguf)?;
    llama::set_keys(config, &Rope::PLAIN, gguf)
}
