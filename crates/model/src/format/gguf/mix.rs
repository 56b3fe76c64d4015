//! Which tensor gets which type: llama.cpp's rules for dense models, from its `llama-quant.cpp`.

use fewbits::ggml::BlockType::{self, *};

use crate::base::Float;
use crate::container::gguf::Kind;
use crate::family::{Description, EMBEDDING, OUTPUT};
use crate::scheme::{Mix, Preset, Storage};

/// Parts of the names of weights that llama.cpp can only use as floats.
const FLOATS_ONLY: &[&str] = &[
    "_norm.weight",
    "position_embd",
    "token_types",
    "attn_rel_b",
    "ffn_gate_inp",
    "ssm_conv1d",
    "shortconv.conv",
    "altup",
    "laurel",
    "per_layer_model_proj",
    "time_mix_first",
    "time_mix_decay_w",
    "time_mix_lerp",
    "time_mix_w0",
    "time_mix_w1",
    "time_mix_w2",
    "time_mix_v0",
    "time_mix_v1",
    "time_mix_v2",
    "time_mix_a0",
    "time_mix_a1",
    "time_mix_a2",
    "time_mix_g1",
    "time_mix_g2",
];

/// Why no preset touches a tensor.
pub(super) fn exemption(name: &str, shape: &[u64]) -> Option<&'static str> {
    if shape.iter().skip_while(|&&extent| extent == 1).count() < 2 || shape.contains(&0) {
        Some("not a matrix")
    } else if !name.ends_with("weight") || FLOATS_ONLY.iter().any(|part| name.contains(part)) {
        Some("llama.cpp needs floats")
    } else {
        None
    }
}

/// What the rules need to know of a model.
pub(super) struct Mixer {
    layers: u64,
    heads_per_key: u64,
    /// The tensor that gives the logits.
    head: &'static str,
    has_importance: bool,
}

impl Mixer {
    pub fn new(model: &Description<'_>, has_importance: bool) -> Self {
        let heads = model.own_count("attention.head_count").zip(model.own_count("attention.head_count_kv"));
        Self {
            layers: model.own_count("block_count").unwrap_or(0).min(u32::MAX.into()),
            heads_per_key: heads.and_then(|(heads, key_heads)| heads.checked_div(key_heads)).unwrap_or(1),
            head: if model.entry(OUTPUT).is_some() { OUTPUT } else { EMBEDDING },
            has_importance,
        }
    }

    pub fn choose(&self, preset: Preset, name: &str) -> Storage {
        let Storage::Blocks(base) = preset.base else { return preset.base };
        if name == self.head && base != Q8_0 {
            return Storage::Blocks(Q6_K);
        }
        Storage::Blocks(match layer_and_role(name) {
            Some((layer, "attn_v.weight" | "attn_qkv.weight" | "attn_kv_b.weight")) => {
                self.attn_v(base, preset.mix, layer)
            }
            Some((layer, "ffn_down.weight")) => self.ffn_down(base, preset.mix, layer),
            _ => base,
        })
    }

    fn attn_v(&self, base: BlockType, mix: Mix, layer: u64) -> BlockType {
        // In the models of 70B, so many heads share each value that more bits cost next to nothing.
        let is_70b = self.layers == 80 && self.heads_per_key > 1;
        match mix {
            Mix::Medium if self.is_sensitive(layer) => Q6_K,
            Mix::Small if layer < 4 => Q5_K,
            Mix::NonLinear if self.heads_per_key >= 4 => Q5_K,
            _ if base == Q4_K && is_70b => Q5_K,
            _ => base,
        }
    }

    fn ffn_down(&self, base: BlockType, mix: Mix, layer: u64) -> BlockType {
        let is_early = layer < self.layers / 8;
        match mix {
            Mix::Medium if self.is_sensitive(layer) => Q6_K,
            Mix::Small if is_early => Q5_K,
            Mix::NonLinear if is_early && !self.has_importance => Q5_K,
            Mix::Guarded(with_offset) if is_early && self.has_importance => with_offset,
            _ => base,
        }
    }

    /// The first and the last eighth, and every third layer between them.
    fn is_sensitive(&self, layer: u64) -> bool {
        layer < self.layers / 8 || layer >= 7 * self.layers / 8 || (layer - self.layers / 8) % 3 == 2
    }
}

fn layer_and_role(name: &str) -> Option<(u64, &str)> {
    let (layer, role) = name.strip_prefix("blk.")?.split_once('.')?;
    Some((layer.parse().ok()?, role))
}

/// `wanted`, or where a row is not whole blocks of it, the first of its fallbacks that fits.
pub(super) fn fall_back(wanted: Storage, columns: u64) -> Storage {
    let tensor_type = wanted.tensor_type();
    match tensor_type.kind {
        _ if columns.is_multiple_of(tensor_type.block_values()) => wanted,
        Kind::Blocks { fallback: Some(next), .. } => fall_back(Storage::Blocks(next), columns),
        _ => Storage::Floats(Float::F16),
    }
}
