//! SmolLM3: Llama without biases, in which each fourth layer has no rotary positions.

use serde_json::Value;

use super::definition::{Export, Family};
use super::llama::{self, Sizes};
use super::mapper::Mapper;
use super::module::Presence;
use super::rope::Rope;
use super::tensor_names::TensorNames;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "smollm3",
    names: TensorNames { tied_by_default: true, ..llama::NAMES },
    gguf: Some(Export { architecture: "smollm3", describe }),
};

const DEFAULT_CONTEXT: u32 = 32_768;
const ROPE: Rope = Rope { default_theta: 2_000_000.0, takes_table: false };

/// llama.cpp has this built in, and reads no key for it.
const NO_ROPE_INTERVAL: u32 = 4;

fn describe(config: &Config<'_>, gguf: &mut Mapper<'_>) -> Result<()> {
    let sizes = Sizes::read(config, DEFAULT_CONTEXT)?;
    check_rope_layers(config, sizes.layers)?;
    sizes.set_keys(config, &ROPE, gguf)?;
    if slides(config)? {
        sizes.warn_of_window(config, gguf)?;
    }
    gguf.embeddings(config, sizes.hidden())?;
    gguf.outer(&sizes.output_norm())?;

    let mut layer = sizes.norms();
    layer.extend([
        sizes.interleaved(sizes.query()),
        sizes.interleaved(sizes.key()),
        sizes.value(),
        sizes.attention_output(),
    ]);
    layer.extend(sizes.gated_mlp(Presence::Never));
    gguf.layers(sizes.layers, layer)
}

/// Despite its name, `no_rope_layers` has a 1 for each layer that does rotate. Without it, the interval counts.
fn check_rope_layers(config: &Config<'_>, layers: u32) -> Result<()> {
    let refuse = |setting: &str| {
        Err(config.unsupported(format_args!(
            "\"{setting}\" differs from llama.cpp's smollm3, which leaves out rotary positions in each fourth layer and \
             in no other; choose another format"
        )))
    };
    let Some(flags) = config.get("no_rope_layers") else {
        let interval = config.count("no_rope_layer_interval")?.unwrap_or(NO_ROPE_INTERVAL);
        let never_applies = layers < interval.min(NO_ROPE_INTERVAL);
        return if interval == NO_ROPE_INTERVAL || never_applies {
            Ok(())
        } else {
            refuse("no_rope_layer_interval")
        };
    };
    for layer in 0..layers {
        let rotates = match &flags[layer as usize] {
            Value::Bool(flag) => *flag,
            Value::Number(number) => number.as_f64() != Some(0.0),
            _ => {
                let cause = format!(
                    "\"no_rope_layers\" must be a list with a 0 or a 1 for each of the {layers} layers"
                );
                return Err(config.invalid(cause));
            }
        };
        if rotates == (layer + 1).is_multiple_of(NO_ROPE_INTERVAL) {
            return refuse("no_rope_layers");
        }
    }
    Ok(())
}

/// transformers masks by `layer_types`, and only makes that list from the flag if there is none.
fn slides(config: &Config<'_>) -> Result<bool> {
    match config.get("layer_types").and_then(Value::as_array) {
        Some(types) => Ok(types.iter().any(|kind| kind == "sliding_attention")),
        None => Ok(config.flag("use_sliding_window")? == Some(true)),
    }
}
