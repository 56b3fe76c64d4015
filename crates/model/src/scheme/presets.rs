//! `q4_k_m` and the other presets of llama.cpp.

use std::sync::Arc;

use fewbits::ggml::BlockType::*;
use serde_json::Value;

use super::codec::Codec;
use super::definition::{Definition, Scheme};
use super::ggml::Storage::{Blocks, Floats};
use super::method::Method;
use super::preset::{Mix, Preset};
use super::setting::Settings;
use crate::base::{Float, Result};

/// The one preset that llama.cpp does not have. An encoder's rows are seldom whole blocks of a K type, and its token
/// table, which is much of it, is no output head.
pub(crate) const FOR_ENCODERS: &str = "q5_1_s";

pub(super) const SCHEMES: &[Scheme] = &[
    scheme(
        "q4_k_m",
        "4.5 bits, and 6.6 where it matters most: the usual choice",
        &Preset { base: Blocks(Q4_K), file_type: 15, mix: Mix::Medium },
    ),
    scheme(
        "q4_k_s",
        "4.5 bits, and 5.5 in the first layers",
        &Preset { base: Blocks(Q4_K), file_type: 14, mix: Mix::Small },
    ),
    scheme(
        "q5_k_m",
        "5.5 bits, and 6.6 where it matters most",
        &Preset { base: Blocks(Q5_K), file_type: 17, mix: Mix::Medium },
    ),
    scheme("q5_k_s", "5.5 bits", &Preset { base: Blocks(Q5_K), file_type: 16, mix: Mix::Even }),
    scheme(
        "q6_k",
        "6.6 bits, close to the original",
        &Preset { base: Blocks(Q6_K), file_type: 18, mix: Mix::Even },
    ),
    scheme(
        "q8_0",
        "8.5 bits, hard to tell from the original",
        &Preset { base: Blocks(Q8_0), file_type: 7, mix: Mix::Even },
    ),
    scheme(
        "iq4_xs",
        "4.25 bits, on levels that are closer near zero",
        &Preset { base: Blocks(IQ4_XS), file_type: 30, mix: Mix::NonLinear },
    ),
    scheme(
        "q3_k_l",
        "3.4 bits, and 5.5 where it matters most",
        &Preset { base: Blocks(Q3_K), file_type: 13, mix: Mix::Raised(Q5_K) },
    ),
    scheme(
        "q3_k_m",
        "3.4 bits, and 4.5 where it matters most",
        &Preset { base: Blocks(Q3_K), file_type: 12, mix: Mix::Raised(Q4_K) },
    ),
    scheme("q3_k_s", "3.4 bits", &Preset { base: Blocks(Q3_K), file_type: 11, mix: Mix::Even }),
    scheme(
        "q2_k",
        "2.6 bits, and 3.4 where it matters most: only for large models",
        &Preset { base: Blocks(Q2_K), file_type: 10, mix: Mix::Raised(Q3_K) },
    ),
    scheme(
        "iq4_nl",
        "4.5 bits, for rows that are no multiple of 256",
        &Preset { base: Blocks(IQ4_NL), file_type: 25, mix: Mix::NonLinear },
    ),
    scheme(
        "q4_0",
        "4.5 bits in the simplest blocks",
        &Preset { base: Blocks(Q4_0), file_type: 2, mix: Mix::Guarded(Q4_1) },
    ),
    scheme(
        "q4_1",
        "5 bits: q4_0 with an offset",
        &Preset { base: Blocks(Q4_1), file_type: 3, mix: Mix::Even },
    ),
    scheme(
        "q5_0",
        "5.5 bits in simple blocks",
        &Preset { base: Blocks(Q5_0), file_type: 8, mix: Mix::Guarded(Q5_1) },
    ),
    scheme(
        "q5_1",
        "6 bits: q5_0 with an offset",
        &Preset { base: Blocks(Q5_1), file_type: 9, mix: Mix::Even },
    ),
    scheme(
        FOR_ENCODERS,
        "q5_1, with 4.5 bits in the token table: for embedding models",
        &Preset { base: Blocks(Q5_1), file_type: 9, mix: Mix::NarrowTable },
    ),
    scheme(
        "f16",
        "Not quantized: 16-bit floats",
        &Preset { base: Floats(Float::F16), file_type: 1, mix: Mix::Even },
    ),
    scheme(
        "bf16",
        "Not quantized: 16-bit floats with the range of f32",
        &Preset { base: Floats(Float::BF16), file_type: 32, mix: Mix::Even },
    ),
    scheme(
        "f32",
        "Not quantized: 32-bit floats",
        &Preset { base: Floats(Float::F32), file_type: 0, mix: Mix::Even },
    ),
];

const fn scheme(name: &'static str, summary: &'static str, definition: &'static Preset) -> Scheme {
    Scheme { name, origin: "llama.cpp", summary, settings: &[], definition }
}

/// The method and the codec are those of the base type. The format GGUF makes its own, from the type that it gives to
/// each tensor.
impl Definition for Preset {
    fn method(&self, _: &Settings<'_>) -> Result<Arc<dyn Method>> {
        Ok(self.base.method(None))
    }

    fn codec(&self, _: &Value, shape: &[u64]) -> Result<Arc<dyn Codec>, String> {
        self.base.codec(shape)
    }

    fn preset(&self) -> Option<Preset> {
        Some(*self)
    }
}
