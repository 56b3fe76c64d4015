//! GPT-2: learned positions, layer norms with biases, fused attention, and matrices stored as inputs × outputs.

use super::definition::{Export, Family};
use super::mapper::Mapper;
use super::module::{Module, Presence};
use super::tensor_names::TensorNames;
use crate::base::Result;
use crate::source::Config;

pub(super) const FAMILY: Family = Family {
    model_type: "gpt2",
    names: TensorNames {
        prefix: "transformer.",
        layers: "h.",
        embedding: "wte.weight",
        tied_by_default: true,
        transposed: true,
        buffers: &[".attn.bias", ".attn.masked_bias"],
        heads: &["classifier", "lm_head", "multiple_choice_head", "qa_outputs", "score"],
        necks: &[],
    },
    gguf: Some(Export { architecture: "gpt2", describe }),
};

const DEFAULT_CONTEXT: u32 = 1024;
const DEFAULT_EPSILON: f64 = 1e-5;

fn describe(config: &Config<'_>, gguf: &mut Mapper<'_>) -> Result<()> {
    config.insist(
        "activation_function",
        &["\"gelu_new\"", "\"gelu_fast\"", "\"gelu_pytorch_tanh\"", "\"gelu\""],
    )?;
    config.insist("scale_attn_weights", &["true"])?;
    config.insist("scale_attn_by_inverse_layer_idx", &["false"])?;

    let hidden = config.required("n_embd", Config::count)?;
    let heads = config.required("n_head", Config::count)?;
    let layers = config.required("n_layer", Config::count)?;
    let inner = config.count("n_inner")?.unwrap_or(hidden.saturating_mul(4));
    let context = config.count("n_positions")?.unwrap_or(DEFAULT_CONTEXT);
    let epsilon = config.positive("layer_norm_epsilon")?.unwrap_or(DEFAULT_EPSILON);
    if hidden % heads != 0 {
        return Err(config.invalid(format_args!("a width of {hidden} does not go with {heads} heads")));
    }
    gguf.set("block_count", layers);
    gguf.set("context_length", context);
    gguf.set("embedding_length", hidden);
    gguf.set("feed_forward_length", inner);
    gguf.set("attention.head_count", heads);
    gguf.set("attention.layer_norm_epsilon", epsilon as f32);

    let hidden = u64::from(hidden);
    let inner = u64::from(inner);
    gguf.embeddings(config, hidden)?;
    gguf.outer(&Module::new("wpe", "position_embd", &[context.into(), hidden]))?;
    gguf.outer(&Module::new("ln_f", "output_norm", &[hidden]).bias(Presence::Always))?;
    let layer = [
        Module::new("ln_1", "attn_norm", &[hidden]),
        Module::new("attn.c_attn", "attn_qkv", &[3 * hidden, hidden]),
        Module::new("attn.c_proj", "attn_output", &[hidden, hidden]),
        Module::new("ln_2", "ffn_norm", &[hidden]),
        Module::new("mlp.c_fc", "ffn_up", &[inner, hidden]),
        Module::new("mlp.c_proj", "ffn_down", &[hidden, inner]),
    ];
    gguf.layers(layers, layer.map(|module| module.bias(Presence::Always)))
}
