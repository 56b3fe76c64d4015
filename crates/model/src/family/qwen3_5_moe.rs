//! Qwen3.5 with experts, beside one that every token goes through.

use super::decoder::Sizes;
use super::definition::{Export, Family};
use super::description::Description;
use super::module::Modules;
use super::{qwen2_moe, qwen3_5};
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "qwen3_5_moe_text",
    vision_type: Some("qwen3_5_moe"),
    defaults: &[
        r#"{
            "num_key_value_heads": 2, "num_experts": 256, "num_experts_per_tok": 8,
            "moe_intermediate_size": 512, "shared_expert_intermediate_size": 512
        }"#,
        qwen3_5::DEFAULTS,
    ],
    modules,
    has_experts: true,
    gguf: Export::new("qwen35moe", keys),
    ..qwen3_5::FAMILY
};

fn modules(config: &Config<'_>) -> Result<Modules> {
    let sizes = Sizes::read(config)?;
    qwen3_5::modules_with(config, &sizes, qwen2_moe::with_shared_expert(config, &sizes)?)
}

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    qwen3_5::keys(config, gguf)?;
    // No layer is dense, so the config has no width for one.
    gguf.set_own("feed_forward_length", qwen2_moe::read_experts(config)?.inner);
    // Here transformers too always scales the chosen weights.
    config.pass_over("norm_topk_prob");
    qwen2_moe::set_keys_with_shared_expert(config, gguf)
}
