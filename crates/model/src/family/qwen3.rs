//! Qwen3: Llama with a norm on each head's queries and keys, and with their rows as transformers has them.

use super::definition::{Export, Family};
use super::llama::{self, Sizes};
use super::mapper::Mapper;
use super::module::{Module, Presence};
use super::rope::Rope;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "qwen3",
    names: llama::NAMES,
    gguf: Some(Export { architecture: "qwen3", describe }),
};

const DEFAULT_CONTEXT: u32 = 32_768;
const ROPE: Rope = Rope { default_theta: 10_000.0, takes_table: false };

fn describe(config: &Config<'_>, gguf: &mut Mapper<'_>) -> Result<()> {
    let sizes = Sizes::read(config, DEFAULT_CONTEXT)?;
    sizes.set_keys(config, &ROPE, gguf)?;
    // Its configs name a window that they do not use.
    if config.flag("use_sliding_window")? == Some(true) {
        sizes.warn_of_window(config, gguf)?;
    }
    gguf.embeddings(config, sizes.hidden())?;
    gguf.outer(&sizes.output_norm())?;

    let mut layer = sizes.norms();
    layer.extend([
        sizes.query(),
        sizes.key(),
        sizes.value(),
        sizes.attention_output(),
        Module::new("self_attn.q_norm", "attn_q_norm", &[sizes.head_width()]),
        Module::new("self_attn.k_norm", "attn_k_norm", &[sizes.head_width()]),
    ]);
    layer.extend(sizes.gated_mlp(Presence::Never));
    gguf.layers(sizes.layers, layer)
}
