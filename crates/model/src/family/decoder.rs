//! What the families made after Llama's pattern share: RMS norms, grouped keys and a gated feed-forward block.

use super::description::Description;
use super::module::{Bias, Module, Modules};
use crate::base::Result;
use crate::source::Config;
use crate::values::Reorder;

// For a family that has no other.
const DEFAULT_CONTEXT: u32 = 2048;
const DEFAULT_EPSILON: f64 = 1e-6;

#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub layers: u32,
    pub hidden: u32,
    pub inner: u32,
    pub heads: u32,
    pub key_heads: u32,
    pub head_width: u32,
}

impl Sizes {
    pub fn read(config: &Config<'_>) -> Result<Self> {
        Self::read_or(config, None)
    }

    /// `head_width` is for a config that has none. Without that too, the heads share the model's width.
    pub fn read_or(config: &Config<'_>, head_width: Option<u32>) -> Result<Self> {
        let hidden = config.required("hidden_size", Config::count)?;
        let heads = config.required("num_attention_heads", Config::count)?;
        let layers = config.required("num_hidden_layers", Config::count)?;
        let inner = config.count("intermediate_size")?.unwrap_or(hidden.saturating_mul(4));
        let key_heads = config.count("num_key_value_heads")?.unwrap_or(heads);
        let head_width = config.count("head_dim")?.or(head_width).unwrap_or(hidden / heads);
        Self { layers, hidden, inner, heads, key_heads, head_width }.checked(config)
    }

    pub fn checked(self, config: &Config<'_>) -> Result<Self> {
        let Self { hidden, heads, key_heads, head_width, .. } = self;
        if head_width == 0 || head_width % 2 != 0 || heads % key_heads != 0 {
            return Err(config.invalid(format_args!(
                "a width of {hidden} does not go with {heads} heads of {head_width} and {key_heads} key heads"
            )));
        }
        Ok(self)
    }

    /// A whole model, which ends in a norm. `layer` gives the modules of a layer by its number.
    pub fn model(&self, layer: impl Fn(u32) -> Vec<Module> + 'static) -> Modules {
        let outer = vec![self.norm("norm", "output_norm")];
        Modules { hidden: self.hidden(), outer, layers: self.layers, layer: Box::new(layer) }
    }

    /// A whole model, whose layers all have these two blocks, with a norm before each.
    pub fn decoder(&self, attention: Vec<Module>, feed_forward: Vec<Module>) -> Modules {
        let norms = vec![
            self.norm("input_layernorm", "attn_norm"),
            self.norm("post_attention_layernorm", "ffn_norm"),
        ];
        let layer = [norms, attention, feed_forward].concat();
        self.model(move |_| layer.clone())
    }

    pub fn norm(&self, source: &'static str, gguf: &'static str) -> Module {
        Module::new(source, gguf, &[self.hidden()])
    }

    pub fn attention(&self, bias: Bias) -> Vec<Module> {
        [self.query(), self.key(), self.value(), self.attention_output()]
            .map(|module| module.bias(bias))
            .into()
    }

    /// For an architecture in which llama.cpp rotates neighbouring rows.
    pub fn interleaved_attention(&self, bias: Bias) -> Vec<Module> {
        let head_width = self.head_width();
        let interleaved =
            |module: Module| module.then(move |values| Reorder::interleave_halves(values, head_width));
        let modules =
            [interleaved(self.query()), interleaved(self.key()), self.value(), self.attention_output()];
        modules.map(|module| module.bias(bias)).into()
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

    /// Those of each head's queries, and of its keys.
    pub fn head_norms(&self) -> [Module; 2] {
        [
            Module::new("self_attn.q_norm", "attn_q_norm", &[self.head_width()]),
            Module::new("self_attn.k_norm", "attn_k_norm", &[self.head_width()]),
        ]
    }

    pub fn feed_forward(&self, bias: Bias) -> Vec<Module> {
        let hidden = self.hidden();
        let inner = self.inner.into();
        vec![
            Module::new("mlp.gate_proj", "ffn_gate", &[inner, hidden]).bias(bias),
            Module::new("mlp.up_proj", "ffn_up", &[inner, hidden]).bias(bias),
            Module::new("mlp.down_proj", "ffn_down", &[hidden, inner]).bias(bias),
        ]
    }

    /// For a family whose activation is SiLU, as that of most is.
    pub fn set_keys(&self, config: &Config<'_>, gguf: &mut Description<'_>) -> Result<()> {
        config.insist("hidden_act", &["\"silu\"", "\"swish\""])?;
        self.set_sizes(config, "rms_norm_eps", gguf)
    }

    pub fn set_sizes(
        &self,
        config: &Config<'_>,
        epsilon_key: &str,
        gguf: &mut Description<'_>,
    ) -> Result<()> {
        let context = config.count("max_position_embeddings")?.unwrap_or(DEFAULT_CONTEXT);
        let epsilon = config.positive(epsilon_key)?.unwrap_or(DEFAULT_EPSILON);
        gguf.set_own("block_count", self.layers);
        gguf.set_own("context_length", context);
        gguf.set_own("embedding_length", self.hidden);
        gguf.set_own("feed_forward_length", self.inner);
        gguf.set_own("attention.head_count", self.heads);
        gguf.set_own("attention.head_count_kv", self.key_heads);
        gguf.set_own("attention.key_length", self.head_width);
        gguf.set_own("attention.value_length", self.head_width);
        gguf.set_own("attention.layer_norm_rms_epsilon", epsilon as f32);
        Ok(())
    }

    /// For an architecture whose tensors' shapes take that for granted.
    pub fn insist_heads_fill_width(&self, config: &Config<'_>, gguf: &Description<'_>) -> Result<()> {
        if self.width_of(self.heads) == self.hidden() {
            return Ok(());
        }
        Err(config.beyond_gguf(format_args!(
            "llama.cpp's {} needs heads that are together as wide as the model",
            gguf.architecture()
        )))
    }

    pub fn hidden(&self) -> u64 {
        self.hidden.into()
    }

    pub fn head_width(&self) -> u64 {
        self.head_width.into()
    }

    pub fn width_of(&self, heads: u32) -> u64 {
        u64::from(heads) * self.head_width()
    }
}
