//! Each architecture's config and tensors.

use std::collections::BTreeMap;

use serde_json::{Value, json};

/// A model has four heads, and where its architecture allows that, two heads of keys.
#[derive(Clone, Copy)]
pub struct Sizes {
    /// The number of layers.
    pub layers: usize,
    /// The width of the model.
    pub hidden: usize,
    /// The width inside a feed-forward block.
    pub inner: usize,
    /// The number of tokens.
    pub vocabulary: usize,
}

const POSITIONS: usize = 16;

impl Sizes {
    /// Some rows are whole blocks of 256 values, and some are not.
    pub const TINY: Self = Self { layers: 1, hidden: 256, inner: 64, vocabulary: 20 };

    pub(crate) fn config(self, model_type: &str) -> Value {
        let Self { layers, hidden, inner, vocabulary } = self;
        match model_type {
            "gpt2" => json!({
                "model_type": model_type, "vocab_size": vocabulary, "n_layer": layers, "n_embd": hidden,
                "n_inner": inner, "n_positions": POSITIONS, "n_head": 4,
            }),
            _ => json!({
                "model_type": model_type, "vocab_size": vocabulary, "num_hidden_layers": layers, "hidden_size": hidden,
                "intermediate_size": inner, "max_position_embeddings": POSITIONS, "num_attention_heads": 4,
                "num_key_value_heads": 2, "rms_norm_eps": 1e-5, "rope_theta": 50_000,
            }),
        }
    }

    pub(crate) fn tensors(self, model_type: &str) -> BTreeMap<String, Vec<usize>> {
        let Self { layers, hidden, inner, vocabulary } = self;
        let mut tensors = BTreeMap::new();
        let mut add = |prefix: &str, modules: &str, weight: &[usize], bias: Option<usize>| {
            for module in modules.split(' ') {
                tensors.insert(format!("{prefix}{module}.weight"), weight.to_vec());
                tensors.extend(bias.map(|size| (format!("{prefix}{module}.bias"), vec![size])));
            }
        };
        let each_layer = |prefix: &'static str| (0..layers).map(move |layer| format!("{prefix}.{layer}."));
        match model_type {
            "gpt2" => {
                add("", "wte", &[vocabulary, hidden], None);
                add("", "wpe", &[POSITIONS, hidden], None);
                add("", "ln_f", &[hidden], Some(hidden));
                for layer in each_layer("h") {
                    add(&layer, "ln_1 ln_2", &[hidden], Some(hidden));
                    add(&layer, "attn.c_attn", &[hidden, 3 * hidden], Some(3 * hidden));
                    add(&layer, "attn.c_proj", &[hidden, hidden], Some(hidden));
                    add(&layer, "mlp.c_fc", &[hidden, inner], Some(inner));
                    add(&layer, "mlp.c_proj", &[inner, hidden], Some(hidden));
                }
            }
            "bert" => {
                add("", "embeddings.word_embeddings", &[vocabulary, hidden], None);
                add("", "embeddings.position_embeddings", &[POSITIONS, hidden], None);
                add("", "embeddings.token_type_embeddings", &[2, hidden], None);
                add("", "embeddings.LayerNorm", &[hidden], Some(hidden));
                add("", "pooler.dense", &[hidden, hidden], Some(hidden));
                for layer in each_layer("encoder.layer") {
                    add(
                        &layer,
                        "attention.self.query attention.self.key attention.self.value attention.output.dense",
                        &[hidden, hidden],
                        Some(hidden),
                    );
                    add(&layer, "intermediate.dense", &[inner, hidden], Some(inner));
                    add(&layer, "output.dense", &[hidden, inner], Some(hidden));
                    add(&layer, "attention.output.LayerNorm output.LayerNorm", &[hidden], Some(hidden));
                }
            }
            _ => {
                add("", "model.embed_tokens lm_head", &[vocabulary, hidden], None);
                add("", "model.norm", &[hidden], None);
                let bias = |size| (model_type == "qwen2").then_some(size);
                for layer in each_layer("model.layers") {
                    add(&layer, "input_layernorm post_attention_layernorm", &[hidden], None);
                    add(&layer, "self_attn.q_proj", &[hidden, hidden], bias(hidden));
                    add(&layer, "self_attn.k_proj self_attn.v_proj", &[hidden / 2, hidden], bias(hidden / 2));
                    add(&layer, "self_attn.o_proj", &[hidden, hidden], None);
                    add(&layer, "mlp.gate_proj mlp.up_proj", &[inner, hidden], None);
                    add(&layer, "mlp.down_proj", &[hidden, inner], None);
                    if model_type == "qwen3" {
                        add(&layer, "self_attn.q_norm self_attn.k_norm", &[hidden / 4], None);
                    }
                }
            }
        }
        tensors
    }
}
