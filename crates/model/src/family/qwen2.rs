//! Qwen2 and Qwen2.5: Llama with biases on queries, keys and values, and with their rows as transformers has them.

use super::definition::{Export, Family};
use super::description::Description;
use super::llama::{self, Sizes};
use super::module::{Bias, Modules};
use super::rope::Rope;
use super::window::Window;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "qwen2",
    names: llama::NAMES,
    modules,
    gguf: Some(Export { architecture: "qwen2", keys }),
};

const DEFAULT_CONTEXT: u32 = 32_768;
const ROPE: Rope = Rope { default_theta: 10_000.0, takes_table: false };

fn modules(config: &Config<'_>) -> Result<Modules> {
    let sizes = Sizes::read(config)?;
    let attention = [
        sizes.query().bias(Bias::Always),
        sizes.key().bias(Bias::Always),
        sizes.value().bias(Bias::Always),
        sizes.attention_output(),
    ];
    Ok(sizes.decoder(attention, Bias::Never))
}

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    let sizes = Sizes::read(config)?;
    if sizes.query().shape[0] != sizes.hidden() {
        return Err(
            config.beyond_gguf("llama.cpp's qwen2 needs heads that are together as wide as the model")
        );
    }
    llama::set_keys(config, DEFAULT_CONTEXT, &ROPE, gguf)?;
    Window::of_qwen(config, sizes.layers)?.warn(config, gguf)
}
