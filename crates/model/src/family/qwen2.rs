//! Qwen2 and Qwen2.5: Llama with biases on queries, keys and values, and with their rows as transformers has them.

use super::definition::{Export, Family};
use super::llama::{self, Sizes};
use super::mapper::Mapper;
use super::module::{Module, Presence};
use super::rope::Rope;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "qwen2",
    names: llama::NAMES,
    gguf: Some(Export { architecture: "qwen2", describe }),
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
        // llama.cpp has the heads together as wide as the model.
        Module { shape: vec![sizes.hidden(); 2], ..sizes.query() }.bias(Presence::Always),
        sizes.key().bias(Presence::Always),
        sizes.value().bias(Presence::Always),
        sizes.attention_output(),
    ]);
    layer.extend(sizes.gated_mlp(Presence::Never));
    gguf.layers(sizes.layers, layer)
}
