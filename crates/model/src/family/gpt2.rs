//! GPT-2: learned positions, layer norms with biases, fused attention, and matrices stored as inputs × outputs.

use super::definition::{Export, Family};
use super::description::Description;
use super::module::{Bias, Module, Modules};
use super::tensor_names::TensorNames;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "gpt2",
    vision_type: None,
    names: TensorNames {
        prefix: "transformer.",
        may_be_nested: false,
        layers: "h.",
        embedding: "wte.weight",
        tied_by_default: true,
        transposed: true,
        buffers: &[".attn.bias", ".attn.masked_bias"],
        drafter: None,
        heads: &["classifier", "lm_head", "multiple_choice_head", "qa_outputs", "score"],
        necks: &[],
    },
    defaults: &[],
    modules,
    has_experts: false,
    gguf: Export::new("gpt2", keys),
};

const DEFAULT_EPSILON: f64 = 1e-5;

struct Sizes {
    layers: u32,
    hidden: u32,
    inner: u32,
    context: u32,
    heads: u32,
}

impl Sizes {
    fn read(config: &Config<'_>) -> Result<Self> {
        // transformers also takes the names that the other families have, and those go first.
        let count = |key, alias, default| Ok(config.count(alias)?.or(config.count(key)?).unwrap_or(default));
        let hidden: u32 = count("n_embd", "hidden_size", 768)?;
        let heads = count("n_head", "num_attention_heads", 12)?;
        if !hidden.is_multiple_of(heads) {
            return Err(config.invalid(format_args!("a width of {hidden} does not go with {heads} heads")));
        }
        Ok(Self {
            layers: count("n_layer", "num_hidden_layers", 12)?,
            hidden,
            inner: config.count("n_inner")?.unwrap_or(hidden.saturating_mul(4)),
            context: count("n_positions", "max_position_embeddings", 1024)?,
            heads,
        })
    }
}

fn modules(config: &Config<'_>) -> Result<Modules> {
    let sizes = Sizes::read(config)?;
    let hidden = u64::from(sizes.hidden);
    let inner = u64::from(sizes.inner);
    let outer = vec![
        Module::new("wpe", "position_embd", &[sizes.context.into(), hidden]),
        Module::new("ln_f", "output_norm", &[hidden]).bias(Bias::Always),
    ];
    let layer = [
        Module::new("ln_1", "attn_norm", &[hidden]),
        Module::new("attn.c_attn", "attn_qkv", &[3 * hidden, hidden]),
        Module::new("attn.c_proj", "attn_output", &[hidden, hidden]),
        Module::new("ln_2", "ffn_norm", &[hidden]),
        Module::new("mlp.c_fc", "ffn_up", &[inner, hidden]),
        Module::new("mlp.c_proj", "ffn_down", &[hidden, inner]),
    ];
    let layer = layer.map(|module| module.bias(Bias::Always));
    Ok(Modules { hidden, outer, layers: sizes.layers, layer: Box::new(move |_| layer.to_vec()) })
}

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    config.insist(
        "activation_function",
        &["\"gelu_new\"", "\"gelu_fast\"", "\"gelu_pytorch_tanh\"", "\"gelu\""],
    )?;
    config.insist("scale_attn_weights", &["true"])?;
    config.insist("scale_attn_by_inverse_layer_idx", &["false"])?;

    let sizes = Sizes::read(config)?;
    let epsilon = config.positive("layer_norm_epsilon")?.unwrap_or(DEFAULT_EPSILON);
    gguf.set_own("block_count", sizes.layers);
    gguf.set_own("context_length", sizes.context);
    gguf.set_own("embedding_length", sizes.hidden);
    gguf.set_own("feed_forward_length", sizes.inner);
    gguf.set_own("attention.head_count", sizes.heads);
    gguf.set_own("attention.layer_norm_epsilon", epsilon as f32);
    Ok(())
}
