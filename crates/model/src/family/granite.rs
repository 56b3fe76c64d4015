//! Granite: Llama with four scales. Granite 4.0 has gate and up as one matrix, and may have Mamba layers and experts,
//! which we do not take.

use super::decoder::Sizes;
use super::definition::{Export, Family};
use super::description::Description;
use super::layers::FULL;
use super::llama;
use super::module::{Bias, Form, Module, Modules};
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family =
    Family { model_type: "granite", gguf: Export::new("granite", keys), ..llama::FAMILY };

pub(super) const SUCCESSOR: Family = Family {
    model_type: "granitemoehybrid",
    defaults: &[r#"{"num_local_experts": 8, "shared_intermediate_size": 1024}"#],
    modules: successor_modules,
    gguf: Export::new("granite", successor_keys),
    ..llama::FAMILY
};

/// Their names in transformers and in GGUF. Each is 1 by default.
const SCALES: [(&str, &str); 4] = [
    ("attention_multiplier", "attention.scale"),
    ("embedding_multiplier", "embedding_scale"),
    ("residual_multiplier", "residual_scale"),
    ("logits_scaling", "logit_scale"),
];

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    llama::set_keys(config, &llama::ROPE, gguf)?;
    for (key, name) in SCALES {
        gguf.set_own(name, config.positive(key)?.unwrap_or(1.0) as f32);
    }
    Ok(())
}

fn successor_sizes(config: &Config<'_>) -> Result<Sizes> {
    let is_attention = |kind: &&str| ["attention", FULL].contains(kind);
    let kinds = config.texts("layer_types")?.or(config.texts("layers_block_type")?);
    let has_mamba = kinds.is_none_or(|kinds| !kinds.iter().all(is_attention));
    if has_mamba || config.count_or_zero("num_local_experts")? > 0 {
        return Err(config.unsupported(
            "this Granite has Mamba layers or experts, and only those with attention alone are supported; convert it with \
             llama.cpp's convert_hf_to_gguf.py and then quantize that GGUF file, or load it in transformers with a \
             `BitsAndBytesConfig`",
        ));
    }
    Ok(Sizes { inner: config.required("shared_intermediate_size", Config::count)?, ..Sizes::read(config)? })
}

fn successor_modules(config: &Config<'_>) -> Result<Modules> {
    let sizes = successor_sizes(config)?;
    let hidden = sizes.hidden();
    let inner = u64::from(sizes.inner);
    let feed_forward = vec![
        Module::new("shared_mlp.input_linear", "ffn_gate", &[2 * inner, hidden]).form(Form::Halves("ffn_up")),
        Module::new("shared_mlp.output_linear", "ffn_down", &[hidden, inner]),
    ];
    Ok(sizes.decoder(sizes.interleaved_attention(Bias::if_set(config, "attention_bias")?), feed_forward))
}

fn successor_keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    let sizes = successor_sizes(config)?;
    keys(config, gguf)?;
    gguf.set_own("feed_forward_length", sizes.inner);
    // llama.cpp has borrowed this key to say whether positions rotate at all.
    gguf.set_own("rope.scaling.finetuned", config.text("position_embedding_type")? == Some("rope"));
    config.pass_over(
        "mamba_* time_step_* num_experts_per_tok router_aux_loss_coef init_method normalization_function",
    );
    Ok(())
}
