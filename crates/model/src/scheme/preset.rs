//! What a preset of llama.cpp is: a type for most matrices, and a rule for the exceptions.

use fewbits::ggml::BlockType;

use super::ggml::Storage;

#[derive(Clone, Copy)]
pub(crate) struct Preset {
    pub base: Storage,
    /// The file's `general.file_type`, from `enum llama_ftype`.
    pub file_type: u32,
    pub mix: Mix,
}

/// Which matrices get another type. `format/gguf/mix.rs` has the rules.
#[derive(Clone, Copy)]
pub(crate) enum Mix {
    Even,
    /// That of `q4_k_s`.
    Small,
    /// That of `q4_k_m` and `q5_k_m`.
    Medium,
    /// That of `iq4_nl` and `iq4_xs`.
    NonLinear,
    /// That of the presets below 4 bits: the matrices that write to the residual stream, and the values, get this type.
    Raised(BlockType),
    /// With importance, the first layers' `ffn_down` get this type, which has an offset.
    Guarded(BlockType),
    /// The token embedding gets fewer bits.
    NarrowTable,
}
