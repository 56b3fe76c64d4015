//! Qwen3: Llama with a norm on each head's queries and keys, and with their rows as transformers has them.

use super::definition::{Export, Family};
use super::llama::{self, Decoder};
use super::mapper::Mapper;
use super::module::{Module, Presence};
use super::rope::Rope;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "qwen3",
    names: llama::NAMES,
    gguf: Some(Export { architecture: "qwen3", convert }),
};

const DEFAULT_CONTEXT: u32 = 32_768;
const ROPE: Rope = Rope { default_theta: 10_000.0, takes_table: false };

fn convert(config: &Config<'_>, gguf: &mut Mapper<'_>) -> Result<()> {
    let decoder = Decoder::read(config, DEFAULT_CONTEXT)?;
    decoder.set_keys(config, &ROPE, gguf)?;
    // Its configs name a window that they do not use.
    if config.flag("use_sliding_window")? == Some(true) {
        decoder.warn_of_window(config, gguf)?;
    }
    decoder.add_ends(config, gguf)?;

    let mut layer = decoder.norms();
    layer.extend([
        decoder.query(),
        decoder.key(),
        decoder.value(),
        decoder.attention_output(),
        Module::new("self_attn.q_norm", "attn_q_norm", &[decoder.head()]),
        Module::new("self_attn.k_norm", "attn_k_norm", &[decoder.head()]),
    ]);
    layer.extend(decoder.gated_mlp(Presence::Never));
    gguf.layers(decoder.layers, layer)
}
