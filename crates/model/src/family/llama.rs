//! Llama, and the pieces that the families made after its pattern take from it.

use super::definition::{Export, Family};
use super::mapper::Mapper;
use super::module::{Module, Presence};
use super::rope::Rope;
use super::tensor_names::TensorNames;
use crate::base::Result;
use crate::source::Config;
use crate::values::Reorder;

pub(super) const FAMILY: Family =
    Family { model_type: "llama", names: NAMES, gguf: Some(Export { architecture: "llama", describe }) };

pub(super) const NAMES: TensorNames = TensorNames {
    prefix: "model.",
    layers: "layers.",
    embedding: "embed_tokens.weight",
    tied_by_default: false,
    transposed: false,
    buffers: &["rotary_emb.inv_freq"],
    heads: &["lm_head", "qa_outputs", "score"],
    necks: &[],
};

// The defaults here and in the other families are those of their config classes in transformers.
const DEFAULT_CONTEXT: u32 = 2048;
const DEFAULT_EPSILON: f64 = 1e-6;
const ROPE: Rope = Rope { default_theta: 10_000.0, takes_table: true };

fn describe(config: &Config<'_>, gguf: &mut Mapper<'_>) -> Result<()> {
    describe_with_context(config, DEFAULT_CONTEXT, gguf)
}

pub(super) fn describe_with_context(
    config: &Config<'_>,
    default_context: u32,
    gguf: &mut Mapper<'_>,
) -> Result<()> {
    let sizes = Sizes::read(config, default_context)?;
    sizes.set_keys(config, &ROPE, gguf)?;
    if config.flag("use_sliding_window")?.unwrap_or(true) {
        sizes.warn_of_window(config, gguf)?;
    }
    gguf.embeddings(config, sizes.hidden())?;
    gguf.outer(&sizes.output_norm())?;

    let mut layer = sizes.norms();
    layer.extend([
        sizes.interleaved(sizes.query()).bias(Presence::Optional),
        sizes.interleaved(sizes.key()).bias(Presence::Optional),
        sizes.value().bias(Presence::Optional),
        sizes.attention_output().bias(Presence::Optional),
    ]);
    layer.extend(sizes.gated_mlp(Presence::Optional));
    gguf.layers(sizes.layers, layer)
}

/// The sizes of a decoder with RMS norms, rotary positions, grouped keys and a gated feed-forward block.
pub(super) struct Sizes {
    pub layers: u32,
    hidden: u32,
    inner: u32,
    context: u32,
    heads: u32,
    key_heads: u32,
    head_width: u32,
}

impl Sizes {
    pub fn read(config: &Config<'_>, default_context: u32) -> Result<Self> {
        config.insist("hidden_act", &["\"silu\"", "\"swish\""])?;
        let hidden = config.required("hidden_size", Config::count)?;
        let heads = config.required("num_attention_heads", Config::count)?;
        let layers = config.required("num_hidden_layers", Config::count)?;
        let inner = config.count("intermediate_size")?.unwrap_or(hidden.saturating_mul(4));
        let context = config.count("max_position_embeddings")?.unwrap_or(default_context);
        let key_heads = config.count("num_key_value_heads")?.unwrap_or(heads);
        let head_width = config.count("head_dim")?.unwrap_or(hidden / heads);
        if head_width == 0 || head_width % 2 != 0 || heads % key_heads != 0 {
            return Err(config.invalid(format_args!(
                "a width of {hidden} does not go with {heads} heads of {head_width} and {key_heads} key heads"
            )));
        }
        Ok(Self { layers, hidden, inner, context, heads, key_heads, head_width })
    }

    pub fn set_keys(&self, config: &Config<'_>, rope: &Rope, gguf: &mut Mapper<'_>) -> Result<()> {
        let epsilon = config.positive("rms_norm_eps")?.unwrap_or(DEFAULT_EPSILON);
        gguf.set("block_count", self.layers);
        gguf.set("context_length", self.context);
        gguf.set("embedding_length", self.hidden);
        gguf.set("feed_forward_length", self.inner);
        gguf.set("attention.head_count", self.heads);
        gguf.set("attention.head_count_kv", self.key_heads);
        gguf.set("attention.key_length", self.head_width);
        gguf.set("attention.value_length", self.head_width);
        gguf.set("attention.layer_norm_rms_epsilon", epsilon as f32);
        rope.describe(config, self.head_width, self.context, gguf)
    }

    /// For a model that uses its config's window, if that names one.
    pub fn warn_of_window(&self, config: &Config<'_>, gguf: &mut Mapper<'_>) -> Result<()> {
        if let Some(window) = config.count("sliding_window")?.filter(|&window| window < self.context) {
            gguf.warn(format!(
                "llama.cpp ignores this model's sliding window, so its output departs from transformers' after {window} tokens"
            ));
        }
        Ok(())
    }

    pub fn output_norm(&self) -> Module {
        Module::new("norm", "output_norm", &[self.hidden()])
    }

    pub fn norms(&self) -> Vec<Module> {
        vec![
            Module::new("input_layernorm", "attn_norm", &[self.hidden()]),
            Module::new("post_attention_layernorm", "ffn_norm", &[self.hidden()]),
        ]
    }

    pub fn query(&self) -> Module {
        Module::new("self_attn.q_proj", "attn_q", &[self.width_of(self.heads), self.hidden()])
    }

    pub fn key(&self) -> Module {
        Module::new("self_attn.k_proj", "attn_k", &[self.width_of(self.key_heads), self.hidden()])
    }

    pub fn value(&self) -> Module {
        Module::new("self_attn.v_proj", "attn_v", &[self.width_of(self.key_heads), self.hidden()])
    }

    pub fn attention_output(&self) -> Module {
        Module::new("self_attn.o_proj", "attn_output", &[self.hidden(), self.width_of(self.heads)])
    }

    /// Queries or keys for an architecture in which llama.cpp rotates neighbouring rows.
    pub fn interleaved(&self, module: Module) -> Module {
        let head_width = self.head_width();
        module.then(move |values| Reorder::interleave_halves(values, head_width))
    }

    pub fn gated_mlp(&self, bias: Presence) -> [Module; 3] {
        let inner = self.inner.into();
        [
            Module::new("mlp.gate_proj", "ffn_gate", &[inner, self.hidden()]).bias(bias),
            Module::new("mlp.up_proj", "ffn_up", &[inner, self.hidden()]).bias(bias),
            Module::new("mlp.down_proj", "ffn_down", &[self.hidden(), inner]).bias(bias),
        ]
    }

    pub fn hidden(&self) -> u64 {
        self.hidden.into()
    }

    pub fn head_width(&self) -> u64 {
        self.head_width.into()
    }

    fn width_of(&self, heads: u32) -> u64 {
        u64::from(heads) * self.head_width()
    }
}
