//! Qwen3: Llama with a norm on each head's queries and keys, and with their rows as transformers has them.

use super::definition::{Export, Family};
use super::description::Description;
use super::llama::{self, Sizes};
use super::module::{Bias, Module, Modules};
use super::rope::Rope;
use super::window::Window;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "qwen3",
    names: llama::NAMES,
    modules,
    gguf: Some(Export { architecture: "qwen3", keys }),
};

const DEFAULT_CONTEXT: u32 = 32_768;
const ROPE: Rope = Rope { default_theta: 10_000.0, takes_table: false };

fn modules(config: &Config<'_>) -> Result<Modules> {
    let sizes = Sizes::read(config)?;
    let bias = Bias::beyond_gguf_if_set(config, "attention_bias")?;
    let attention = [
        sizes.query().bias(bias),
        sizes.key().bias(bias),
        sizes.value().bias(bias),
        sizes.attention_output().bias(bias),
        Module::new("self_attn.q_norm", "attn_q_norm", &[sizes.head_width()]),
        Module::new("self_attn.k_norm", "attn_k_norm", &[sizes.head_width()]),
    ];
    Ok(sizes.decoder(attention, Bias::Never))
}

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    llama::set_keys(config, DEFAULT_CONTEXT, &ROPE, gguf)?;
    Window::of_qwen(config, Sizes::read(config)?.layers)?.warn(config, gguf)
}
