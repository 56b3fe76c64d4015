//! Llama, and the pieces that the families made after its pattern take from it.

use super::definition::{Export, Family};
use super::description::Description;
use super::module::{Bias, Module, Modules};
use super::rope::Rope;
use super::tensor_names::TensorNames;
use super::window::Window;
use crate::base::Result;
use crate::source::Config;
use crate::values::Reorder;

pub(super) const FAMILY: Family =
    Family { model_type: "llama", names: NAMES, modules, gguf: Some(Export { architecture: "llama", keys }) };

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
pub(super) const ROPE: Rope = Rope { default_theta: 10_000.0, takes_table: true };

fn modules(config: &Config<'_>) -> Result<Modules> {
    let attention_bias = Bias::if_set(config, "attention_bias")?;
    let mlp_bias = Bias::if_set(config, "mlp_bias")?;
    modules_with(config, attention_bias, mlp_bias)
}

pub(super) fn modules_with(config: &Config<'_>, attention_bias: Bias, mlp_bias: Bias) -> Result<Modules> {
    let sizes = Sizes::read(config)?;
    let attention = [
        sizes.interleaved(sizes.query()),
        sizes.interleaved(sizes.key()),
        sizes.value(),
        sizes.attention_output(),
    ];
    Ok(sizes.decoder(attention.map(|module| module.bias(attention_bias)), mlp_bias))
}

fn keys(config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
    set_keys(config, DEFAULT_CONTEXT, &ROPE, gguf)?;
    // The model has no window, but the cache with which transformers generates does.
    let slides = config.flag("use_sliding_window")? != Some(false);
    Window { slides, default_size: None }.warn(config, gguf)
}

/// The keys of a decoder with these [`Sizes`].
pub(super) fn set_keys(
    config: &Config<'_>,
    default_context: u32,
    rope: &Rope,
    gguf: &mut Description<'_>,
) -> Result<()> {
    config.insist("hidden_act", &["\"silu\"", "\"swish\""])?;
    let sizes = Sizes::read(config)?;
    let context = config.count("max_position_embeddings")?.unwrap_or(default_context);
    let epsilon = config.positive("rms_norm_eps")?.unwrap_or(DEFAULT_EPSILON);
    gguf.set_own("block_count", sizes.layers);
    gguf.set_own("context_length", context);
    gguf.set_own("embedding_length", sizes.hidden);
    gguf.set_own("feed_forward_length", sizes.inner);
    gguf.set_own("attention.head_count", sizes.heads);
    gguf.set_own("attention.head_count_kv", sizes.key_heads);
    gguf.set_own("attention.key_length", sizes.head_width);
    gguf.set_own("attention.value_length", sizes.head_width);
    gguf.set_own("attention.layer_norm_rms_epsilon", epsilon as f32);
    rope.describe(config, sizes.head_width, context, gguf)
}

/// The sizes of a decoder with RMS norms, rotary positions, grouped keys and a gated feed-forward block.
pub(super) struct Sizes {
    pub layers: u32,
    hidden: u32,
    inner: u32,
    heads: u32,
    key_heads: u32,
    head_width: u32,
}

impl Sizes {
    pub fn read(config: &Config<'_>) -> Result<Self> {
        let hidden = config.required("hidden_size", Config::count)?;
        let heads = config.required("num_attention_heads", Config::count)?;
        let layers = config.required("num_hidden_layers", Config::count)?;
        let inner = config.count("intermediate_size")?.unwrap_or(hidden.saturating_mul(4));
        let key_heads = config.count("num_key_value_heads")?.unwrap_or(heads);
        // A family with a norm on each head has a default of its own, which that norm shows.
        let by_norm = || u32::try_from(*config.shape_of("self_attn.q_norm.weight")?.first()?).ok();
        let head_width = config.count("head_dim")?.or_else(by_norm).unwrap_or(hidden / heads);
        if head_width == 0 || head_width % 2 != 0 || heads % key_heads != 0 {
            return Err(config.invalid(format_args!(
                "a width of {hidden} does not go with {heads} heads of {head_width} and {key_heads} key heads"
            )));
        }
        Ok(Self { layers, hidden, inner, heads, key_heads, head_width })
    }

    /// A whole model, in each layer of which these modules stand between the norms and the feed-forward block.
    pub fn decoder(&self, attention: impl IntoIterator<Item = Module>, mlp_bias: Bias) -> Modules {
        let hidden = self.hidden();
        let inner = self.inner.into();
        let mut layer = vec![
            Module::new("input_layernorm", "attn_norm", &[hidden]),
            Module::new("post_attention_layernorm", "ffn_norm", &[hidden]),
        ];
        layer.extend(attention);
        layer.extend([
            Module::new("mlp.gate_proj", "ffn_gate", &[inner, hidden]).bias(mlp_bias),
            Module::new("mlp.up_proj", "ffn_up", &[inner, hidden]).bias(mlp_bias),
            Module::new("mlp.down_proj", "ffn_down", &[hidden, inner]).bias(mlp_bias),
        ]);
        Modules {
            hidden,
            outer: vec![Module::new("norm", "output_norm", &[hidden])],
            layers: self.layers,
            layer,
        }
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
