//! Mixtral: Mistral with experts, which llama.cpp runs as Llama.

use super::decoder::Sizes;
use super::definition::{Export, Family};
use super::description::Description;
use super::experts::{self, Experts};
use super::llama;
use super::module::{Bias, ExpertForm, Modules};
use super::rope::Rope;
use super::window::Window;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "mixtral",
    defaults: &[r#"{
        "num_key_value_heads": 8, "max_position_embeddings": 131072, "rms_norm_eps": 1e-5,
        "num_experts": 8, "num_experts_per_tok": 2
    }"#],
    modules,
    has_experts: true,
    gguf: Export::new("llama", keys),
    ..llama::FAMILY
};

const ROPE: Rope = Rope { default_theta: 1e6, ..llama::ROPE };
const FORM: ExpertForm = ExpertForm { names: ["w1", "w3", "w2"], ..experts::FORM };

fn read_experts(config: &Config<'_>) -> Result<Experts> {
    Experts::read(config, "num_experts_per_tok", "intermediate_size")
}

fn modules(config: &Config<'_>) -> Result<Modules> {
    let sizes = Sizes::read(config)?;
    // The publisher's names, or those that transformers 5 has in memory.
    let (router, experts) = match config.shape_of("block_sparse_moe.gate.weight") {
        Some(_) => ("block_sparse_moe.gate", "block_sparse_moe.experts"),
        None => ("mlp.gate", "mlp.experts"),
    };
    let feed_forward = read_experts(config)?.modules(router, experts, FORM);
    Ok(sizes.decoder(sizes.interleaved_attention(Bias::Ignored), feed_forward))
}

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    llama::set_keys(config, &ROPE, gguf)?;
    read_experts(config)?.set_keys(config, gguf)?;
    Window { slides: true, default_size: None }.warn(config, gguf)
}
