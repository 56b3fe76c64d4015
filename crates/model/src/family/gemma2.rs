//! Gemma 2: a norm before and after each block, a window in each second layer, and soft caps on attention and logits.

use super::decoder::Sizes;
use super::definition::{Export, Family, Head};
use super::description::Description;
use super::layers::{Layers, SLIDING};
use super::llama;
use super::module::{Bias, Module, Modules};
use super::rope::Rope;
use super::tensor_names::TensorNames;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "gemma2",
    names: NAMES,
    defaults: &[
        r#"{"max_position_embeddings": 8192, "attn_logit_softcapping": 50, "final_logit_softcapping": 30}"#,
        DEFAULTS,
    ],
    modules,
    gguf: Export { head: Head::Absent, ..Export::new("gemma2", keys) },
    ..llama::FAMILY
};

pub(super) const NAMES: TensorNames = TensorNames { tied_by_default: true, ..llama::NAMES };

/// Those of every Gemma. The configs of the vision models leave out whatever is the same.
pub(super) const DEFAULTS: &str = r#"{
    "hidden_size": 2304, "intermediate_size": 9216, "num_hidden_layers": 26, "num_attention_heads": 8,
    "num_key_value_heads": 4, "head_dim": 256, "query_pre_attn_scalar": 256, "sliding_window": 4096
}"#;

const PERIOD: u32 = 2;
const LAYERS_OF_27B: u32 = 46;

fn modules(config: &Config<'_>) -> Result<Modules> {
    modules_with(config, Vec::new())
}

/// Those of Gemma 2 and 3, with these norms in the attention.
pub(super) fn modules_with(config: &Config<'_>, head_norms: Vec<Module>) -> Result<Modules> {
    let sizes = Sizes::read(config)?;
    let mut layer: Vec<Module> = norms(&sizes).into_iter().chain(head_norms).map(Module::plus_one).collect();
    layer.extend(sizes.attention(Bias::beyond_gguf_if_set(config, "attention_bias")?));
    layer.extend(sizes.feed_forward(Bias::Never));
    let mut modules = sizes.model(move |_| layer.clone());
    modules.outer = modules.outer.into_iter().map(Module::plus_one).collect();
    Ok(modules)
}

pub(super) fn norms(sizes: &Sizes) -> [Module; 4] {
    [
        sizes.norm("input_layernorm", "attn_norm"),
        sizes.norm("post_attention_layernorm", "post_attention_norm"),
        sizes.norm("pre_feedforward_layernorm", "ffn_norm"),
        sizes.norm("post_feedforward_layernorm", "post_ffw_norm"),
    ]
}

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    let sizes = Sizes::read(config)?;
    set_sizes(config, &sizes, gguf)?;
    insist_on_attention(config, &sizes, LAYERS_OF_27B)?;
    Rope::PLAIN.describe(config, sizes.head_width, gguf)?;
    Layers::periodic(config, sizes.layers, SLIDING, PERIOD)?.set_window(config, PERIOD, gguf)?;
    config.pass_over("sliding_window_size");
    for key in ["attn_logit_softcapping", "final_logit_softcapping"] {
        let uncapped =
            || config.beyond_gguf(format_args!("\"{key}\" is null, and llama.cpp's gemma2 always has a cap"));
        gguf.set_own(key, config.positive(key)?.ok_or_else(uncapped)? as f32);
    }
    Ok(())
}

/// For every Gemma.
pub(super) fn set_sizes(config: &Config<'_>, sizes: &Sizes, gguf: &mut Description<'_>) -> Result<()> {
    config.insist("hidden_activation", &["\"gelu_pytorch_tanh\"", "\"gelu_new\""])?;
    // The first configs had it under the name that the other families have, which transformers ignores.
    config.pass_over("hidden_act");
    sizes.set_sizes(config, "rms_norm_eps", gguf)
}

/// llama.cpp reads no scale for the attention. It goes by the width of a head, or in the 27B model, which it knows by
/// its number of layers, by the model's width over the heads.
pub(super) fn insist_on_attention(config: &Config<'_>, sizes: &Sizes, layers_of_27b: u32) -> Result<()> {
    let built_in = if sizes.layers == layers_of_27b { sizes.hidden / sizes.heads } else { sizes.head_width };
    config.insist("query_pre_attn_scalar", &[&built_in.to_string()])?;
    config.insist("use_bidirectional_attention", &["false"])
}
