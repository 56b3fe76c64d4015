//! The text part of Qwen3-VL: Qwen3, with or without experts, with positions of three axes.

use super::definition::{Export, Family};
use super::description::Description;
use super::module::{ExpertForm, Modules};
use super::rope::Rope;
use super::rope_axes::Axes;
use super::tensor_names::TensorNames;
use super::{experts, llama, qwen2_moe, qwen3, qwen3_moe};
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "qwen3_vl_text",
    vision_type: Some("qwen3_vl"),
    names: TensorNames { may_be_nested: true, ..llama::NAMES },
    defaults: &[r#"{"max_position_embeddings": 128000}"#],
    gguf: Export::new("qwen3vl", keys),
    ..qwen3::FAMILY
};

pub(super) const WITH_EXPERTS: Family = Family {
    model_type: "qwen3_vl_moe_text",
    vision_type: Some("qwen3_vl_moe"),
    defaults: &[r#"{
        "max_position_embeddings": 128000, "num_key_value_heads": 16,
        "num_experts": 60, "num_experts_per_tok": 4, "moe_intermediate_size": 1408
    }"#],
    modules: modules_with_experts,
    has_experts: true,
    gguf: Export::new("qwen3vlmoe", keys_with_experts),
    ..FAMILY
};

const ROPE: Rope = Rope { default_theta: 500_000.0, ..Rope::PLAIN };

/// How many of the first layers get an input from the tower, unless its config lists them.
const DEFAULT_DEEPSTACK: usize = 3;

fn modules_with_experts(config: &Config<'_>) -> Result<Modules> {
    qwen3_moe::modules_with(config, ExpertForm { may_be_transposed: true, ..experts::FORM })
}

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    let sizes = qwen3::read_sizes(config)?;
    sizes.set_keys(config, gguf)?;
    let listed = config.get("vision_config").and_then(|tower| tower["deepstack_visual_indexes"].as_array());
    gguf.set_own("n_deepstack_layers", listed.map_or(DEFAULT_DEEPSTACK, Vec::len) as u32);
    Axes::Interleaved.describe(&ROPE, config, sizes.head_width, gguf)
}

fn keys_with_experts(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    keys(config, gguf)?;
    // Here transformers too always scales the chosen weights.
    config.pass_over("norm_topk_prob");
    qwen2_moe::read_experts(config)?.set_keys(config, gguf)
}
