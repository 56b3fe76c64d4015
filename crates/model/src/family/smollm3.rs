//! SmolLM3: Llama without biases, in which each fourth layer has no rotary positions.

use serde_json::Value;

use super::decoder::Sizes;
use super::definition::{Export, Family};
use super::description::Description;
use super::llama;
use super::module::{Bias, Modules};
use super::rope::Rope;
use super::tensor_names::TensorNames;
use super::window::Window;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "smollm3",
    names: TensorNames { tied_by_default: true, ..llama::NAMES },
    defaults: &[r#"{"max_position_embeddings": 32768}"#],
    modules,
    gguf: Export::new("smollm3", keys),
    ..llama::FAMILY
};

const ROPE: Rope = Rope { default_theta: 2_000_000.0, ..Rope::PLAIN };

/// llama.cpp has this built in, and reads no key for it.
const NO_ROPE_INTERVAL: u32 = 4;

fn modules(config: &Config<'_>) -> Result<Modules> {
    let attention_bias = Bias::beyond_gguf_if_set(config, "attention_bias")?;
    let mlp_bias = Bias::beyond_gguf_if_set(config, "mlp_bias")?;
    llama::modules_with(config, attention_bias, mlp_bias)
}

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    check_rope_layers(config, Sizes::read(config)?.layers)?;
    llama::set_keys(config, &ROPE, gguf)?;
    let slides = config.flag("use_sliding_window")? == Some(true);
    Window { slides, default_size: None }.warn(config, gguf)
}

/// Despite its name, `no_rope_layers` has a 1 for each layer that does rotate. Without it, the interval counts.
fn check_rope_layers(config: &Config<'_>, layers: u32) -> Result<()> {
    let refuse = |setting: &str| {
        Err(config.beyond_gguf(format_args!(
            "\"{setting}\" differs from llama.cpp's smollm3, which leaves out rotary positions in each fourth layer and \
             in no other"
        )))
    };
    let interval = config.count("no_rope_layer_interval")?.unwrap_or(NO_ROPE_INTERVAL);
    let Some(flags) = config.get("no_rope_layers") else {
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
