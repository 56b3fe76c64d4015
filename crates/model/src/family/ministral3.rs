//! Ministral 3: Mistral with its own constants for YaRN, and with queries that grow in each stretch of its context.

use serde_json::Value;

use super::decoder::Sizes;
use super::definition::{Export, Family};
use super::description::Description;
use super::llama;
use super::module::{Bias, Modules};
use super::rope::Rope;
use super::rope_scaling::Scaling;
use super::window::Window;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "ministral3",
    vision_type: Some("mistral3"),
    defaults: &[r#"{
        "num_key_value_heads": 8, "head_dim": 128, "max_position_embeddings": 262144, "rms_norm_eps": 1e-5,
        "rope_parameters": {
            "rope_type": "yarn", "rope_theta": 1e6, "factor": 16, "original_max_position_embeddings": 16384,
            "mscale": 1, "mscale_all_dim": 1, "llama_4_scaling_beta": 0.1
        }
    }"#],
    modules,
    gguf: Export::new("mistral3", keys),
    ..llama::FAMILY
};

const ROPE: Rope = Rope { scalings: &[Scaling::Linear, Scaling::TunedYarn, Scaling::Llama3], ..Rope::PLAIN };

fn modules(config: &Config<'_>) -> Result<Modules> {
    llama::modules_with(config, Bias::Ignored, Bias::Ignored)
}

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    let sizes = Sizes::read(config)?;
    sizes.set_keys(config, gguf)?;
    let rotation = ROPE.read(config)?;
    let parameters = &rotation.parameters;
    if let Some(growth) =
        parameters.take_if("llama_4_scaling_beta", Value::as_f64).filter(|&growth| growth != 0.0)
    {
        let stretch = parameters.required("original_max_position_embeddings", Config::count)?;
        gguf.set_own("attention.temperature_scale", growth as f32);
        gguf.set_own("rope.scaling.original_context_length", stretch);
    }
    ROPE.describe_as(&rotation, config, sizes.head_width, gguf)?;
    Window { slides: true, default_size: None }.warn(config, gguf)
}
