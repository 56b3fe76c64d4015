//! What llama.cpp has built in for each architecture, and reads from no key.

use crate::net::rope::Pairing;
use crate::net::squash::Squash;

#[derive(Clone, Copy)]
pub(super) struct Architecture {
    pub name: &'static str,
    /// Without one, positions are learned.
    pub pairing: Option<Pairing>,
    /// The last of each so many layers has no positions.
    pub unturned_period: Option<usize>,
    /// The last of each so many layers sees all tokens, and the others a window.
    pub full_period: Option<usize>,
    /// Whether the layers with a window have plain positions of their own.
    pub has_local_rope: bool,
    /// Whether each head's queries are followed by a gate for its outputs.
    pub gates_attention: bool,
    /// Whether each head's values go through a norm without weights, and attention has no scale.
    pub norms_values: bool,
    /// With so many layers, attention is scaled by the model's width over the heads, and not by a head's.
    pub layers_of_27b: Option<usize>,
    /// The names of the norms after attention, and before the feed-forward block.
    pub middle_norms: (Option<&'static str>, &'static str),
    pub squash: Squash,
    pub has_gate: bool,
    pub has_layer_norms: bool,
    /// Whether embeddings are multiplied by the root of their width.
    pub scales_embeddings: bool,
}

const LLAMA: Architecture = Architecture {
    name: "llama",
    pairing: Some(Pairing::Neighbours),
    unturned_period: None,
    full_period: None,
    has_local_rope: false,
    gates_attention: false,
    norms_values: false,
    layers_of_27b: None,
    middle_norms: (None, "ffn_norm"),
    squash: Squash::Silu,
    has_gate: true,
    has_layer_norms: false,
    scales_embeddings: false,
};

const QWEN2: Architecture = Architecture { name: "qwen2", pairing: Some(Pairing::Halves), ..LLAMA };

const GEMMA2: Architecture = Architecture {
    name: "gemma2",
    full_period: Some(2),
    layers_of_27b: Some(46),
    middle_norms: (Some("post_attention_norm"), "ffn_norm"),
    squash: Squash::Gelu,
    scales_embeddings: true,
    ..QWEN2
};

const GEMMA3: Architecture = Architecture {
    name: "gemma3",
    full_period: Some(6),
    has_local_rope: true,
    layers_of_27b: Some(62),
    ..GEMMA2
};

pub(super) const ARCHITECTURES: &[Architecture] = &[
    LLAMA,
    Architecture { name: "granite", ..LLAMA },
    Architecture { name: "smollm3", unturned_period: Some(4), ..LLAMA },
    QWEN2,
    Architecture { name: "qwen3", ..QWEN2 },
    // In a text, the three axes of their positions are all the same.
    Architecture { name: "qwen2vl", ..QWEN2 },
    Architecture { name: "qwen3vl", ..QWEN2 },
    Architecture {
        name: "qwen35",
        gates_attention: true,
        middle_norms: (None, "post_attention_norm"),
        ..QWEN2
    },
    Architecture { name: "phi3", ..QWEN2 },
    GEMMA2,
    GEMMA3,
    Architecture { name: "gemma4", norms_values: true, ..GEMMA3 },
    Architecture {
        name: "gpt2",
        pairing: None,
        squash: Squash::Gelu,
        has_gate: false,
        has_layer_norms: true,
        ..LLAMA
    },
];
