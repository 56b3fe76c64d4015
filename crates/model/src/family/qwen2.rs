//! Qwen2 and Qwen2.5: Llama with biases on queries, keys and values, and with their rows as transformers has them.

use super::definition::{Export, Family};
use super::llama::{self, Decoder};
use super::mapper::Mapper;
use super::module::{Module, Presence};
use super::rope::Rope;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "qwen2",
    names: llama::NAMES,
    gguf: Some(Export { architecture: "qwen2", convert }),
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
        // llama.cpp has the heads together as wide as the model.
        Module { shape: vec![decoder.hidden(); 2], ..decoder.query() }.bias(Presence::Always),
        decoder.key().bias(Presence::Always),
        decoder.value().bias(Presence::Always),
        decoder.attention_output(),
    ]);
    layer.extend(decoder.gated_mlp(Presence::Never));
    gguf.layers(decoder.layers, layer)
}
