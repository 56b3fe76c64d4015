//! Which tensor gets which type: llama.cpp's rules, from its `llama-quant.cpp`.

use fewbits::ggml::BlockType::{self, *};

use crate::base::Float;
use crate::container::gguf::Kind;
use crate::family::{Description, EMBEDDING, OUTPUT};
use crate::scheme::{Mix, Preset, Storage};

/// Gemma's matrix beside its second embedding. It is large, and llama.cpp takes it in floats of any type.
pub(super) const LAYER_PROJECTION: &str = "per_layer_model_proj";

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
    LAYER_PROJECTION,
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

/// Gemma's embedding for the layers, which counts as a token embedding.
pub(super) const SECOND_EMBEDDING: &str = "per_layer_token_embd.weight";

/// The matrices that some preset treats otherwise than the rest, by parts of their names.
const ROLES: [(&str, Role); 6] = [
    ("attn_qkv.weight", Role::Values),
    ("attn_kv_b.weight", Role::Values),
    ("attn_v.weight", Role::Values),
    ("attn_k.weight", Role::Keys),
    ("attn_output.weight", Role::AttentionOutput),
    ("ffn_down", Role::Down),
];

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Values,
    Keys,
    AttentionOutput,
    Down,
}

/// What the rules need to know of a model.
pub(super) struct Mixer {
    layers: u64,
    experts: u64,
    /// In the first layer.
    heads_per_key: u64,
    /// In the models of 70B, so many heads share each value that more bits cost next to nothing.
    is_70b: bool,
    is_tied: bool,
    has_importance: bool,
    /// The layer of each matrix of values, ascending. The rules count these matrices, which not every layer has.
    values: Vec<u64>,
    /// The same for the down matrices.
    downs: Vec<u64>,
}

impl Mixer {
    pub fn new(model: &Description<'_>, has_importance: bool) -> Self {
        let layers = model.own_count("block_count").unwrap_or(0).min(u32::MAX.into());
        let experts = model.own_count("expert_count").unwrap_or(0);
        let heads = model.own_count("attention.head_count").zip(model.own_count("attention.head_count_kv"));
        let heads_per_key = heads.and_then(|(heads, key_heads)| heads.checked_div(key_heads)).unwrap_or(1);
        let is_70b = match (model.architecture(), layers) {
            ("llama", 80) => heads_per_key > 1,
            ("qwen2" | "deci" | "olmo", 80) | ("jais2", 68) => true,
            _ => false,
        };
        let layers_with = |wanted: Role| {
            let matrices =
                model.entries.iter().filter(|entry| exemption(&entry.name, entry.shape()).is_none());
            let roles = matrices.filter_map(|entry| layer_and_role(&entry.name));
            let mut layers: Vec<u64> =
                roles.filter(|&(_, role)| role == wanted).map(|(layer, _)| layer).collect();
            layers.sort_unstable();
            layers
        };
        Self {
            layers,
            experts,
            heads_per_key,
            is_70b,
            is_tied: model.entry(OUTPUT).is_none(),
            has_importance,
            values: layers_with(Role::Values),
            downs: layers_with(Role::Down),
        }
    }

    pub fn choose(&self, preset: Preset, name: &str) -> Storage {
        let Storage::Blocks(base) = preset.base else { return preset.base };
        if matches!(preset.mix, Mix::NarrowTable) && name == EMBEDDING {
            return Storage::Blocks(Q4_0);
        }
        let is_head = name == OUTPUT || self.is_tied && [EMBEDDING, SECOND_EMBEDDING].contains(&name);
        if is_head && base != Q8_0 {
            return Storage::Blocks(Q6_K);
        }
        // Beside Mixtral's eight experts, attention is a small part of the model.
        let is_mixtral = self.experts == 8;
        Storage::Blocks(match layer_and_role(name) {
            Some((_, Role::Values | Role::Keys)) if is_mixtral => Q8_0,
            Some((_, Role::AttentionOutput)) => for_attention_output(base, preset.mix, is_mixtral),
            Some((layer, Role::Values)) => self.for_values(base, preset.mix, rank(&self.values, layer)),
            Some((layer, Role::Down)) if self.experts > 1 => self.for_down(base, preset.mix, layer),
            Some((layer, Role::Down)) => self.for_down(base, preset.mix, rank(&self.downs, layer)),
            _ => base,
        })
    }

    fn for_values(&self, base: BlockType, mix: Mix, rank: u64) -> BlockType {
        let chosen = match mix {
            Mix::Medium if is_sensitive(rank, self.values.len() as u64) => Q6_K,
            Mix::Small if rank < 4 => Q5_K,
            Mix::NonLinear if self.heads_per_key >= 4 => Q5_K,
            Mix::Raised(Q3_K) if self.heads_per_key >= 4 => Q4_K,
            Mix::Raised(Q4_K) if rank < 2 => Q5_K,
            Mix::Raised(raised) => raised,
            _ => base,
        };
        if self.is_70b && matches!(chosen, Q3_K | Q4_K) { Q5_K } else { chosen }
    }

    fn for_down(&self, base: BlockType, mix: Mix, rank: u64) -> BlockType {
        let is_early = rank < self.layers / 8;
        match mix {
            Mix::Medium if is_sensitive(rank, self.layers) => Q6_K,
            Mix::Small if is_early => Q5_K,
            Mix::NonLinear if is_early && !self.has_importance => Q5_K,
            Mix::Guarded(with_offset) if is_early && self.has_importance => with_offset,
            Mix::Raised(Q4_K) if rank < self.layers / 16 => Q5_K,
            Mix::Raised(raised) => raised,
            _ => base,
        }
    }
}

fn for_attention_output(base: BlockType, mix: Mix, is_mixtral: bool) -> BlockType {
    match mix {
        // llama.cpp's list for Mixtral leaves `q3_k_l` out.
        Mix::Raised(Q5_K) if is_mixtral => base,
        _ if is_mixtral && matches!(base, Q2_K | Q3_K | Q4_K | IQ4_NL | IQ4_XS) => Q5_K,
        Mix::Raised(raised) => raised,
        _ => base,
    }
}

/// How many of these matrices lie in earlier layers.
fn rank(layers: &[u64], layer: u64) -> u64 {
    layers.partition_point(|&earlier| earlier < layer) as u64
}

/// The first and the last eighth of `count`, and every third between them.
fn is_sensitive(rank: u64, count: u64) -> bool {
    rank < count / 8 || rank >= 7 * count / 8 || (rank - count / 8) % 3 == 2
}

fn layer_and_role(name: &str) -> Option<(u64, Role)> {
    let (layer, in_layer) = name.strip_prefix("blk.")?.split_once('.')?;
    let (_, role) = ROLES.iter().find(|(part, _)| in_layer.contains(part))?;
    Some((layer.parse().ok()?, *role))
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
