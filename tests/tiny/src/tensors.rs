//! Each architecture's tensors.

use std::collections::BTreeMap;

use crate::shapes::{INPUT_WIDTH, KERNEL, POSITIONS, Sizes};

pub(crate) fn of(model_type: &str, sizes: Sizes) -> BTreeMap<String, Vec<usize>> {
    let mut model = Builder { model_type, sizes, prefix: String::new(), tensors: BTreeMap::new() };
    match model_type {
        "gpt2" => model.gpt2(),
        "bert" | "roberta" | "xlm-roberta" => model.encoder(),
        _ => model.decoder(),
    }
    model.tensors
}

struct Builder<'a> {
    model_type: &'a str,
    sizes: Sizes,
    /// What the names start with that are added next.
    prefix: String,
    tensors: BTreeMap<String, Vec<usize>>,
}

impl Builder<'_> {
    fn gpt2(&mut self) {
        let Sizes { layers, hidden, inner, vocabulary, .. } = self.sizes;
        self.weights("wte", &[vocabulary, hidden]);
        self.weights("wpe", &[POSITIONS, hidden]);
        self.biased("ln_f", &[hidden], hidden);
        for layer in 0..layers {
            self.prefix = format!("h.{layer}.");
            self.biased("ln_1 ln_2", &[hidden], hidden);
            self.biased("attn.c_attn", &[hidden, 3 * hidden], 3 * hidden);
            self.biased("attn.c_proj", &[hidden, hidden], hidden);
            self.biased("mlp.c_fc", &[hidden, inner], inner);
            self.biased("mlp.c_proj", &[inner, hidden], hidden);
        }
    }

    fn encoder(&mut self) {
        let Sizes { layers, hidden, inner, vocabulary, .. } = self.sizes;
        self.weights("embeddings.word_embeddings", &[vocabulary, hidden]);
        self.weights("embeddings.position_embeddings", &[POSITIONS, hidden]);
        self.weights("embeddings.token_type_embeddings", &[2, hidden]);
        self.biased("embeddings.LayerNorm", &[hidden], hidden);
        self.biased("pooler.dense", &[hidden, hidden], hidden);
        for layer in 0..layers {
            self.prefix = format!("encoder.layer.{layer}.");
            self.biased(
                "attention.self.query attention.self.key attention.self.value",
                &[hidden, hidden],
                hidden,
            );
            self.biased("attention.output.dense", &[hidden, hidden], hidden);
            self.biased("intermediate.dense", &[inner, hidden], inner);
            self.biased("output.dense", &[hidden, inner], hidden);
            self.biased("attention.output.LayerNorm output.LayerNorm", &[hidden], hidden);
        }
    }

    fn decoder(&mut self) {
        let Sizes { hidden, vocabulary, .. } = self.sizes;
        let layers = self.sizes.layers_of(self.model_type);
        self.weights("model.embed_tokens", &[vocabulary, hidden]);
        if !self.is("gemma lfm2") {
            self.weights("lm_head", &[vocabulary, hidden]);
        }
        self.prefix = "model.".to_owned();
        self.weights(if self.is("lfm2") { "embedding_norm" } else { "norm" }, &[hidden]);
        if self.is("gemma4_text") {
            self.weights("embed_tokens_per_layer", &[vocabulary, layers * INPUT_WIDTH]);
            self.weights("per_layer_model_projection", &[layers * INPUT_WIDTH, hidden]);
            self.weights("per_layer_projection_norm", &[INPUT_WIDTH]);
        }
        for layer in 0..layers {
            self.prefix = format!("model.layers.{layer}.");
            self.norms();
            match layer % 2 {
                0 if self.is("qwen3_5") => self.delta_net(),
                0 if self.is("lfm2") => self.convolution(),
                _ => self.attention(),
            }
            self.feed_forward();
        }
    }

    fn norms(&mut self) {
        let hidden = self.sizes.hidden;
        let norms = match self.model_type {
            "lfm2" => "operator_norm ffn_norm",
            "olmo2" | "olmo3" => "post_attention_layernorm post_feedforward_layernorm",
            _ => "input_layernorm post_attention_layernorm",
        };
        self.weights(norms, &[hidden]);
        if self.is("gemma") {
            self.weights("pre_feedforward_layernorm post_feedforward_layernorm", &[hidden]);
        }
        if self.is("gemma4") {
            self.add("layer_scalar", &[1]);
        }
        if self.is("gemma4_text") {
            self.weights("per_layer_input_gate", &[INPUT_WIDTH, hidden]);
            self.weights("per_layer_projection", &[hidden, INPUT_WIDTH]);
            self.weights("post_per_layer_input_norm", &[hidden]);
        }
    }

    fn attention(&mut self) {
        let hidden = self.sizes.hidden;
        let keys = hidden / 2;
        let queries = if self.is("qwen3_5") { 2 * hidden } else { hidden };
        if self.is("phi3") {
            self.weights("self_attn.qkv_proj", &[queries + 2 * keys, hidden]);
        } else if self.is("qwen2") {
            self.biased("self_attn.q_proj", &[queries, hidden], queries);
            self.biased("self_attn.k_proj self_attn.v_proj", &[keys, hidden], keys);
        } else {
            self.weights("self_attn.q_proj", &[queries, hidden]);
            self.weights("self_attn.k_proj self_attn.v_proj", &[keys, hidden]);
        }
        self.weights(
            if self.is("lfm2") { "self_attn.out_proj" } else { "self_attn.o_proj" },
            &[hidden, hidden],
        );

        if self.is("qwen3 gemma3 gemma4") {
            self.weights("self_attn.q_norm self_attn.k_norm", &[hidden / 4]);
        } else if self.is("lfm2") {
            self.weights("self_attn.q_layernorm self_attn.k_layernorm", &[hidden / 4]);
        } else if self.is("olmo") {
            self.weights("self_attn.q_norm", &[queries]);
            self.weights("self_attn.k_norm", &[keys]);
        }
    }

    fn delta_net(&mut self) {
        let hidden = self.sizes.hidden;
        self.weights("linear_attn.in_proj_qkv", &[2 * hidden, hidden]);
        self.weights("linear_attn.in_proj_z linear_attn.out_proj", &[hidden, hidden]);
        self.weights("linear_attn.in_proj_a linear_attn.in_proj_b", &[4, hidden]);
        self.weights("linear_attn.conv1d", &[2 * hidden, 1, KERNEL]);
        self.weights("linear_attn.norm", &[hidden / 4]);
        self.add("linear_attn.dt_bias", &[4]);
        self.add("linear_attn.A_log", &[4]);
    }

    fn convolution(&mut self) {
        let hidden = self.sizes.hidden;
        self.weights("conv.in_proj", &[3 * hidden, hidden]);
        self.weights("conv.conv", &[hidden, 1, KERNEL]);
        self.weights("conv.out_proj", &[hidden, hidden]);
    }

    /// Between them, the mixtures have each way to store experts.
    fn feed_forward(&mut self) {
        const USUAL: [&str; 3] = ["gate_proj", "up_proj", "down_proj"];
        const NUMBERED: [&str; 3] = ["w1", "w3", "w2"];
        let Sizes { hidden, inner, experts, .. } = self.sizes;
        match self.model_type {
            "phi3" => self.fused("mlp.gate_up_proj", "mlp.down_proj"),
            "granitemoehybrid" => self.fused("shared_mlp.input_linear", "shared_mlp.output_linear"),
            "lfm2" => self.gated("feed_forward", NUMBERED),
            "mixtral" => self.experts_one_by_one("block_sparse_moe", NUMBERED),
            "qwen2_moe" | "qwen3_moe" => self.experts_one_by_one("mlp", USUAL),
            "qwen3_5_moe_text" => self.stacks([2 * inner, hidden], [hidden, inner]),
            "qwen3_vl_moe_text" => self.stacks([hidden, 2 * inner], [inner, hidden]),
            _ => self.gated("mlp", USUAL),
        }
        if self.is("qwen2_moe qwen3_5_moe") {
            self.weights("mlp.shared_expert_gate", &[1, hidden]);
            self.gated("mlp.shared_expert", USUAL);
        }
        if self.is("qwen3_5_moe qwen3_vl_moe") {
            self.weights("mlp.gate", &[experts, hidden]);
        }
    }

    fn gated(&mut self, block: &str, [gate, up, down]: [&str; 3]) {
        let Sizes { hidden, inner, .. } = self.sizes;
        self.weights(&format!("{block}.{gate} {block}.{up}"), &[inner, hidden]);
        self.weights(&format!("{block}.{down}"), &[hidden, inner]);
    }

    fn fused(&mut self, gate_up: &str, down: &str) {
        let Sizes { hidden, inner, .. } = self.sizes;
        self.weights(gate_up, &[2 * inner, hidden]);
        self.weights(down, &[hidden, inner]);
    }

    fn experts_one_by_one(&mut self, block: &str, matrices: [&str; 3]) {
        let Sizes { hidden, experts, .. } = self.sizes;
        self.weights(&format!("{block}.gate"), &[experts, hidden]);
        for expert in 0..experts {
            self.gated(&format!("{block}.experts.{expert}"), matrices);
        }
    }

    /// The shapes are those of one expert.
    fn stacks(&mut self, gate_up: [usize; 2], down: [usize; 2]) {
        for (name, [rows, columns]) in [("gate_up_proj", gate_up), ("down_proj", down)] {
            self.add(&format!("mlp.experts.{name}"), &[self.sizes.experts, rows, columns]);
        }
    }

    /// Whether the model's type has one of these starts.
    fn is(&self, starts: &str) -> bool {
        starts.split(' ').any(|start| self.model_type.starts_with(start))
    }

    fn biased(&mut self, modules: &str, weight: &[usize], bias: usize) {
        self.weights(modules, weight);
        modules.split(' ').for_each(|module| self.add(&format!("{module}.bias"), &[bias]));
    }

    fn weights(&mut self, modules: &str, shape: &[usize]) {
        modules.split(' ').for_each(|module| self.add(&format!("{module}.weight"), shape));
    }

    fn add(&mut self, name: &str, shape: &[usize]) {
        self.tensors.insert(format!("{}{name}", self.prefix), shape.to_vec());
    }
}
