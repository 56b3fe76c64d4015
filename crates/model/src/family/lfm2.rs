//! LFM2 and LFM2.5: most layers have a short, gated convolution in place of attention.

use std::collections::BTreeSet;

use super::decoder::Sizes;
use super::definition::{Export, Family};
use super::description::Description;
use super::layers::Layers;
use super::llama;
use super::module::{Bias, Module, Modules};
use super::rope::Rope;
use super::tensor_names::TensorNames;
use crate::base::Result;
use crate::container::gguf::Value;
use crate::source::Config;
use crate::values::Slice;

pub(super) const FAMILY: Family = Family {
    model_type: "lfm2",
    names: TensorNames { tied_by_default: true, ..llama::NAMES },
    defaults: &[
        r#"{"num_key_value_heads": 8, "max_position_embeddings": 128000, "norm_eps": 1e-5, "conv_L_cache": 3}"#,
    ],
    modules,
    gguf: Export::new("lfm2", keys),
    ..llama::FAMILY
};

const ROPE: Rope = Rope { default_theta: 1e6, ..Rope::PLAIN };

/// The settings from which transformers computes the inner width, and the publisher's twins of other settings.
const SUPERSEDED: &str =
    "block_* conv_dim conv_dim_out conv_use_xavier_init num_heads use_pos_enc theta tie_embedding";

/// The config has the inner width before it is cut and rounded, so the tensors tell it better.
fn read_sizes(config: &Config<'_>) -> Result<Sizes> {
    let sizes = Sizes::read(config)?;
    let rows = config.shape_of("feed_forward.w1.weight").and_then(<[u64]>::first);
    Ok(Sizes { inner: rows.and_then(|&rows| rows.try_into().ok()).unwrap_or(sizes.inner), ..sizes })
}

fn read_layers(config: &Config<'_>, sizes: &Sizes) -> Result<Layers> {
    let full = config.counts("full_attn_idxs")?.map(BTreeSet::from_iter);
    Layers::read(config, sizes.layers, "conv", |layer| full.as_ref().is_none_or(|full| full.contains(&layer)))
}

fn modules(config: &Config<'_>) -> Result<Modules> {
    let sizes = read_sizes(config)?;
    let layers = read_layers(config, &sizes)?;
    let hidden = sizes.hidden();
    let inner = sizes.inner.into();
    let [query_norm, key_norm] = sizes.head_norms();
    let attention = vec![
        sizes.query(),
        sizes.key(),
        sizes.value(),
        Module { source: "self_attn.out_proj", ..sizes.attention_output() },
        Module { source: "self_attn.q_layernorm", ..query_norm },
        Module { source: "self_attn.k_layernorm", ..key_norm },
    ];
    let bias = Bias::beyond_gguf_if_set(config, "conv_bias")?;
    let kernel = config.required("conv_L_cache", Config::count)?.into();
    let convolution = vec![
        Module::new("conv.in_proj", "shortconv.in_proj", &[3 * hidden, hidden]).bias(bias),
        Module::new("conv.conv", "shortconv.conv", &[hidden, 1, kernel])
            .bias(bias)
            .then(|kernel| Ok(Slice::squeezed(kernel))),
        Module::new("conv.out_proj", "shortconv.out_proj", &[hidden, hidden]).bias(bias),
    ];
    let rest = [
        sizes.norm("operator_norm", "attn_norm"),
        sizes.norm("ffn_norm", "ffn_norm"),
        Module::new("feed_forward.w1", "ffn_gate", &[inner, hidden]),
        Module::new("feed_forward.w3", "ffn_up", &[inner, hidden]),
        Module::new("feed_forward.w2", "ffn_down", &[hidden, inner]),
    ];
    let modules = sizes.model(move |layer| {
        let mixer = if layers.is_full(layer) { &attention } else { &convolution };
        [mixer, &rest[..]].concat()
    });
    // Despite both of its names, this norm comes last.
    Ok(Modules { outer: vec![sizes.norm("embedding_norm", "token_embd_norm")], ..modules })
}

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    let sizes = read_sizes(config)?;
    sizes.insist_heads_fill_width(config, gguf)?;
    sizes.set_sizes(config, "norm_eps", gguf)?;
    ROPE.describe(config, sizes.head_width, gguf)?;

    // A layer without key heads is a convolution.
    let key_heads = |is_full| if is_full { sizes.key_heads as i32 } else { 0 };
    gguf.set_own(
        "attention.head_count_kv",
        Value::array(read_layers(config, &sizes)?.0.into_iter().map(key_heads)),
    );
    let kernel = config.required("conv_L_cache", Config::count)?;
    if kernel < 2 {
        return Err(config.beyond_gguf("\"conv_L_cache\" is 1, and llama.cpp needs 2 or more"));
    }
    gguf.set_own("shortconv.l_cache", kernel);
    config.pass_over(SUPERSEDED);
    Ok(())
}
