//! The architectures.

use super::Bias::{self, *};
use super::Size::{self, *};
use super::{Architecture, Export, Family, Module};

pub(super) const ALL: &[Architecture] = &[
    LLAMA,
    Architecture {
        model_type: "mistral",
        gguf: Some(Export { default_context: 131_072, ..LLAMA_EXPORT }),
        ..LLAMA
    },
    QWEN2,
    QWEN3,
    GPT2,
    BERT,
];

const fn module(source: &'static str, gguf: &'static str, shape: &'static [Size], bias: Bias) -> Module {
    Module { source, gguf, shape, bias }
}

const LLAMA: Architecture = Architecture {
    model_type: "llama",
    prefix: "model.",
    layers: "layers.",
    embedding: "embed_tokens.weight",
    tied_by_default: false,
    transposed: false,
    buffers: &["rotary_emb.inv_freq"],
    heads: &["lm_head", "qa_outputs", "score"],
    necks: &[],
    gguf: Some(LLAMA_EXPORT),
};

const LLAMA_EXPORT: Export = Export {
    name: "llama",
    family: Family::Llama,
    default_context: 2048,
    interleaved: true,
    assumes: &[("hidden_act", &["\"silu\"", "\"swish\""]), ("partial_rotary_factor", &["1"])],
    outer: &[module("norm", "output_norm", &[Hidden], Never)],
    layer: &[NORMS, &attention(Optional, Optional), &gated_mlp(Optional)],
};

const NORMS: &[Module] = &[
    module("input_layernorm", "attn_norm", &[Hidden], Never),
    module("post_attention_layernorm", "ffn_norm", &[Hidden], Never),
];

const fn attention(input_bias: Bias, output_bias: Bias) -> [Module; 4] {
    [
        module("self_attn.q_proj", "attn_q", &[Queries, Hidden], input_bias),
        module("self_attn.k_proj", "attn_k", &[Keys, Hidden], input_bias),
        module("self_attn.v_proj", "attn_v", &[Values, Hidden], input_bias),
        module("self_attn.o_proj", "attn_output", &[Hidden, Queries], output_bias),
    ]
}

const fn gated_mlp(bias: Bias) -> [Module; 3] {
    [
        module("mlp.gate_proj", "ffn_gate", &[Inner, Hidden], bias),
        module("mlp.up_proj", "ffn_up", &[Inner, Hidden], bias),
        module("mlp.down_proj", "ffn_down", &[Hidden, Inner], bias),
    ]
}

const QWEN_EXPORT: Export = Export { default_context: 32_768, interleaved: false, ..LLAMA_EXPORT };

const QWEN2: Architecture = Architecture {
    model_type: "qwen2",
    gguf: Some(Export {
        name: "qwen2",
        layer: &[
            NORMS,
            // llama.cpp has the heads together as wide as the model.
            &[
                module("self_attn.q_proj", "attn_q", &[Hidden, Hidden], Always),
                module("self_attn.k_proj", "attn_k", &[Keys, Hidden], Always),
                module("self_attn.v_proj", "attn_v", &[Values, Hidden], Always),
                module("self_attn.o_proj", "attn_output", &[Hidden, Queries], Never),
            ],
            &gated_mlp(Never),
        ],
        ..QWEN_EXPORT
    }),
    ..LLAMA
};

const QWEN3: Architecture = Architecture {
    model_type: "qwen3",
    gguf: Some(Export {
        name: "qwen3",
        layer: &[
            NORMS,
            &attention(Never, Never),
            &[
                module("self_attn.q_norm", "attn_q_norm", &[Head], Never),
                module("self_attn.k_norm", "attn_k_norm", &[Head], Never),
            ],
            &gated_mlp(Never),
        ],
        ..QWEN_EXPORT
    }),
    ..LLAMA
};

const GPT2: Architecture = Architecture {
    model_type: "gpt2",
    prefix: "transformer.",
    layers: "h.",
    embedding: "wte.weight",
    tied_by_default: true,
    transposed: true,
    buffers: &[".attn.bias", ".attn.masked_bias"],
    heads: &["classifier", "lm_head", "multiple_choice_head", "qa_outputs", "score"],
    necks: &[],
    gguf: Some(Export {
        name: "gpt2",
        family: Family::Gpt2,
        default_context: 1024,
        interleaved: false,
        assumes: &[
            ("activation_function", &["\"gelu_new\"", "\"gelu_fast\"", "\"gelu_pytorch_tanh\"", "\"gelu\""]),
            ("scale_attn_weights", &["true"]),
            ("scale_attn_by_inverse_layer_idx", &["false"]),
        ],
        outer: &[
            module("wpe", "position_embd", &[Positions, Hidden], Never),
            module("ln_f", "output_norm", &[Hidden], Always),
        ],
        layer: &[&[
            module("ln_1", "attn_norm", &[Hidden], Always),
            module("attn.c_attn", "attn_qkv", &[Fused, Hidden], Always),
            module("attn.c_proj", "attn_output", &[Hidden, Hidden], Always),
            module("ln_2", "ffn_norm", &[Hidden], Always),
            module("mlp.c_fc", "ffn_up", &[Inner, Hidden], Always),
            module("mlp.c_proj", "ffn_down", &[Hidden, Inner], Always),
        ]],
    }),
};

const BERT: Architecture = Architecture {
    model_type: "bert",
    prefix: "bert.",
    layers: "encoder.layer.",
    embedding: "embeddings.word_embeddings.weight",
    tied_by_default: true,
    transposed: false,
    buffers: &["embeddings.position_ids"],
    heads: &["classifier", "cls.predictions.decoder", "cls.seq_relationship", "qa_outputs"],
    necks: &["cls.predictions.transform.dense", "pooler.dense"],
    gguf: None,
};
