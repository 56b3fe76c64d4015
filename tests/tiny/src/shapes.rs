//! A model's sizes, and its config.

use serde_json::{Value, json};

/// A model has four heads, and where its architecture allows that, two heads of keys.
#[derive(Clone, Copy)]
pub struct Sizes {
    /// The number of layers. An architecture with two kinds of them has at least two.
    pub layers: usize,
    /// The width of the model.
    pub hidden: usize,
    /// The width inside a feed-forward block, or an expert.
    pub inner: usize,
    /// The number of tokens.
    pub vocabulary: usize,
    /// Those of a layer, in an architecture that has any.
    pub experts: usize,
}

pub(crate) const POSITIONS: usize = 16;
/// The length of a convolution.
pub(crate) const KERNEL: usize = 4;
/// That of a layer's part of Gemma 4's second embedding.
pub(crate) const INPUT_WIDTH: usize = 64;

impl Sizes {
    /// Some rows are whole blocks of 256 values, and some are not.
    pub const TINY: Self = Self { layers: 1, hidden: 256, inner: 64, vocabulary: 20, experts: 3 };

    /// Where there are two kinds of layers, the odd ones have full attention.
    pub(crate) fn layers_of(self, model_type: &str) -> usize {
        let has_two_kinds = ["qwen3_5", "gemma4", "lfm2"].iter().any(|start| model_type.starts_with(start));
        if has_two_kinds { self.layers.next_multiple_of(2) } else { self.layers }
    }

    pub(crate) fn config(self, model_type: &str) -> Value {
        let Self { hidden, inner, vocabulary, .. } = self;
        let layers = self.layers_of(model_type);
        if model_type == "gpt2" {
            return json!({
                "model_type": model_type, "vocab_size": vocabulary, "n_layer": layers, "n_embd": hidden,
                "n_inner": inner, "n_positions": POSITIONS, "n_head": 4,
            });
        }
        let mut config = json!({
            "model_type": model_type, "vocab_size": vocabulary, "num_hidden_layers": layers, "hidden_size": hidden,
            "intermediate_size": inner, "max_position_embeddings": POSITIONS, "num_attention_heads": 4,
        });
        for part in self.own_settings(model_type) {
            let Value::Object(keys) = part else { unreachable!("settings come as objects") };
            keys.into_iter().for_each(|(key, value)| config[key] = value);
        }
        config
    }

    fn own_settings(self, model_type: &str) -> Vec<Value> {
        let Self { hidden, inner, vocabulary, experts, .. } = self;
        let head = hidden / 4;
        let layers = self.layers_of(model_type);
        let kinds = |other| Vec::from_iter([other, "full_attention"].into_iter().cycle().take(layers));

        let decoder = json!({"num_key_value_heads": 2, "rms_norm_eps": 1e-5, "rope_theta": 50_000});
        let heads = json!({"head_dim": head});
        let gemma = json!({"head_dim": head, "query_pre_attn_scalar": head});
        let mixture =
            json!({"num_experts": experts, "num_experts_per_tok": 2, "moe_intermediate_size": inner});
        let shared = json!({"shared_expert_intermediate_size": inner});
        let delta_net = json!({
            "layer_types": kinds("linear_attention"), "linear_conv_kernel_dim": KERNEL, "linear_num_key_heads": 2,
            "linear_num_value_heads": 4, "linear_key_head_dim": head, "linear_value_head_dim": head,
        });
        let gemma4 = json!({"layer_types": kinds("sliding_attention"), "global_head_dim": head});
        match model_type {
            "bert" => vec![],
            "roberta" | "xlm-roberta" => vec![json!({"pad_token_id": 1})],
            "lfm2" => {
                vec![json!({"num_key_value_heads": 2, "layer_types": kinds("conv"), "conv_L_cache": KERNEL})]
            }
            "ministral3" | "qwen3_vl_text" => vec![decoder, heads],
            "mixtral" => vec![decoder, json!({"num_local_experts": experts})],
            "qwen2_moe" => vec![decoder, mixture, shared],
            "qwen3_moe" | "qwen3_vl_moe_text" => {
                vec![decoder, heads, mixture, json!({"norm_topk_prob": true})]
            }
            "qwen3_5_text" => vec![decoder, heads, delta_net],
            "qwen3_5_moe_text" => vec![decoder, heads, delta_net, mixture, shared],
            "gemma2" | "gemma3_text" => vec![decoder, gemma],
            "gemma4_text" => {
                let own = json!({
                    "enable_moe_block": false, "hidden_size_per_layer_input": INPUT_WIDTH,
                    "vocab_size_per_layer_input": vocabulary,
                });
                vec![decoder, heads, gemma4, own]
            }
            "gemma4_unified_text" => vec![decoder, heads, gemma4],
            "granitemoehybrid" => {
                let own = json!({
                    "layer_types": vec!["attention"; layers], "num_local_experts": 0, "shared_intermediate_size": inner,
                });
                vec![decoder, own]
            }
            _ => vec![decoder],
        }
    }
}
