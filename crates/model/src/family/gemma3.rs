//! Gemma 3: Gemma 2 with a norm on each head in place of the cap, and a window in five layers of six.

use super::decoder::Sizes;
use super::definition::{Export, Family};
use super::description::Description;
use super::gemma2;
use super::layers::{FULL, Layers, SLIDING};
use super::module::Modules;
use super::rope::{Rope, Rotation};
use super::rope_scaling::Scaling;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "gemma3_text",
    vision_type: Some("gemma3"),
    defaults: &[
        r#"{"max_position_embeddings": 131072, "rope_theta": 1e6, "rope_local_base_freq": 1e4}"#,
        gemma2::DEFAULTS,
    ],
    modules,
    gguf: Export::new("gemma3", keys),
    ..gemma2::FAMILY
};

const PERIOD: u32 = 6;
const LAYERS_OF_27B: u32 = 62;

/// llama.cpp would apply YaRN to the sliding layers too.
const ROPE: Rope = Rope { scalings: &[Scaling::Linear], ..Rope::PLAIN };

fn modules(config: &Config<'_>) -> Result<Modules> {
    gemma2::modules_with(config, Sizes::read(config)?.head_norms().into())
}

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    let sizes = Sizes::read(config)?;
    gemma2::set_sizes(config, &sizes, gguf)?;
    gemma2::insist_on_attention(config, &sizes, LAYERS_OF_27B)?;

    let period = config.count("sliding_window_pattern")?.unwrap_or(PERIOD);
    Layers::periodic(config, sizes.layers, SLIDING, period)?.set_window(config, PERIOD, gguf)?;
    ROPE.describe_as(&Rotation::of_layers(config, FULL, "rope_theta")?, config, sizes.head_width, gguf)?;
    Rotation::of_layers(config, SLIDING, "rope_local_base_freq")?.describe_sliding(gguf)?;

    // transformers reads this one, and never applies it.
    config.pass_over("attn_logit_softcapping");
    if let Some(cap) = config.positive("final_logit_softcapping")? {
        gguf.set_own("final_logit_softcapping", cap as f32);
    }
    Ok(())
}
