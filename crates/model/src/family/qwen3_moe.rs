//! Qwen3 with experts.

use super::definition::{Export, Family};
use super::description::Description;
use super::module::{ExpertForm, Modules};
use super::rope::Rope;
use super::window::Window;
use super::{experts, llama, qwen2, qwen2_moe, qwen3};
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "qwen3_moe",
    defaults: &[
        r#"{"num_key_value_heads": 4, "num_experts": 128, "num_experts_per_tok": 8, "moe_intermediate_size": 768}"#,
        qwen2::DEFAULTS,
    ],
    modules,
    has_experts: true,
    gguf: Export::new("qwen3moe", keys),
    ..llama::FAMILY
};

fn modules(config: &Config<'_>) -> Result<Modules> {
    modules_with(config, experts::FORM)
}

pub(super) fn modules_with(config: &Config<'_>, form: ExpertForm) -> Result<Modules> {
    let sizes = qwen3::read_sizes(config)?;
    let feed_forward = qwen2_moe::read_experts(config)?.modules("mlp.gate", "mlp.experts", form);
    Ok(sizes.decoder(qwen3::attention(config, &sizes)?, feed_forward))
}

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    let sizes = qwen3::read_sizes(config)?;
    sizes.set_keys(config, gguf)?;
    Rope::PLAIN.describe(config, sizes.head_width, gguf)?;
    qwen2_moe::insist_on_norm(config, true, gguf)?;
    qwen2_moe::read_experts(config)?.set_keys(config, gguf)?;
    config.pass_over("shared_expert_intermediate_size");
    let slides = config.flag("use_sliding_window")? == Some(true);
    Window { slides, default_size: Some(4096) }.warn(config, gguf)
}
