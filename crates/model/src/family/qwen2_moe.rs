//! Qwen1.5-MoE and Qwen2-MoE: Qwen2 with experts, beside one that every token goes through.

use super::decoder::Sizes;
use super::definition::{Export, Family, Head};
use super::description::Description;
use super::experts::{self, Experts};
use super::module::{Bias, Module, Modules};
use super::rope::Rope;
use super::window::Window;
use super::{llama, qwen2};
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "qwen2_moe",
    defaults: &[
        r#"{
            "num_key_value_heads": 16, "qkv_bias": true, "num_experts": 60, "num_experts_per_tok": 4,
            "moe_intermediate_size": 1408, "shared_expert_intermediate_size": 5632
        }"#,
        qwen2::DEFAULTS,
    ],
    modules,
    has_experts: true,
    gguf: Export { head: Head::Required, ..Export::new("qwen2moe", keys) },
    ..llama::FAMILY
};

const SHARED_KEY: &str = "shared_expert_intermediate_size";

fn modules(config: &Config<'_>) -> Result<Modules> {
    let sizes = Sizes::read(config)?;
    let bias = if config.flag("qkv_bias")? == Some(false) { Bias::Ignored } else { Bias::Always };
    Ok(sizes.decoder(qwen2::attention(&sizes, bias), with_shared_expert(config, &sizes)?))
}

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    insist_on_norm(config, false, gguf)?;
    set_keys_with_shared_expert(config, gguf)?;
    llama::set_keys(config, &Rope::PLAIN, gguf)?;
    Sizes::read(config)?.insist_heads_fill_width(config, gguf)?;
    let slides = config.flag("use_sliding_window")? == Some(true);
    Window { slides, default_size: Some(4096) }.warn(config, gguf)
}

/// Those of all of Qwen's mixtures.
pub(super) fn read_experts(config: &Config<'_>) -> Result<Experts> {
    let has_dense_layers = config.counts("mlp_only_layers")?.is_some_and(|layers| !layers.is_empty());
    if has_dense_layers || config.count("decoder_sparse_step")? > Some(1) {
        return Err(config.unsupported(
            "by \"mlp_only_layers\" or \"decoder_sparse_step\" some layers have no experts, and in llama.cpp all have \
             them; the format fewbits takes any model",
        ));
    }
    Experts::read(config, "num_experts_per_tok", "moe_intermediate_size")
}

pub(super) fn with_shared_expert(config: &Config<'_>, sizes: &Sizes) -> Result<Vec<Module>> {
    let hidden = sizes.hidden();
    let inner = config.required(SHARED_KEY, Config::count)?.into();
    let mut modules = read_experts(config)?.modules("mlp.gate", "mlp.experts", experts::FORM);
    modules.extend([
        Module::new("mlp.shared_expert_gate", "ffn_gate_inp_shexp", &[1, hidden]),
        Module::new("mlp.shared_expert.gate_proj", "ffn_gate_shexp", &[inner, hidden]),
        Module::new("mlp.shared_expert.up_proj", "ffn_up_shexp", &[inner, hidden]),
        Module::new("mlp.shared_expert.down_proj", "ffn_down_shexp", &[hidden, inner]),
    ]);
    Ok(modules)
}

pub(super) fn set_keys_with_shared_expert(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    gguf.set_own("expert_shared_feed_forward_length", config.required(SHARED_KEY, Config::count)?);
    read_experts(config)?.set_keys(config, gguf)
}

/// Whether the weights of the chosen experts are scaled to a sum of 1 `is_built_in` with llama.cpp.
pub(super) fn insist_on_norm(config: &Config<'_>, is_built_in: bool, gguf: &Description<'_>) -> Result<()> {
    let is_set = config.flag("norm_topk_prob")? == Some(true);
    if is_set == is_built_in {
        return Ok(());
    }
    Err(config.unsupported(format_args!(
        "\"norm_topk_prob\" is {is_set}, and llama.cpp's {} always runs as if it were {is_built_in}; the format fewbits \
         takes any model",
        gguf.architecture()
    )))
}
