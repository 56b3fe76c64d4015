//! The GGUF container: typed metadata, then a list of tensors, then their data.

mod metadata;
mod read;
mod write;

use fewbits::ggml::BlockType;

pub(crate) use metadata::{Metadata, Value};
pub(crate) use read::{Header, MAX_RANK, Parsed, parse_header};
pub(crate) use write::{Descriptor, Layout};

use crate::Dtype;
use crate::dtype::element_count;
use crate::floats::Float;
use crate::scheme::Storage;

pub(crate) const MAGIC: &[u8] = b"GGUF";
pub(crate) const ARCHITECTURE_KEY: &str = "general.architecture";

/// Of a file that does not say otherwise, and of every file that we write.
const ALIGNMENT: u64 = 32;
pub(crate) const ALIGNMENT_KEY: &str = "general.alignment";

/// How a tensor's data is stored.
#[derive(Debug, PartialEq)]
pub(crate) struct TensorType {
    id: u32,
    pub name: &'static str,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Plain(Dtype),
    Blocks(BlockType),
    /// Blocks of so many values and bytes, which can be listed and copied, but not decoded.
    Opaque(u64, u64),
}

#[rustfmt::skip]
const TYPES: &[TensorType] = {
    use {BlockType::*, Dtype::*, Kind::*};
    const fn of(id: u32, name: &'static str, kind: Kind) -> TensorType {
        TensorType { id, name, kind }
    }
    &[
        of(0, "f32", Plain(F32)), of(1, "f16", Plain(F16)), of(30, "bf16", Plain(BF16)), of(28, "f64", Plain(F64)),
        of(24, "i8", Plain(I8)), of(25, "i16", Plain(I16)), of(26, "i32", Plain(I32)), of(27, "i64", Plain(I64)),
        of(2, "q4_0", Blocks(Q4_0)), of(3, "q4_1", Blocks(Q4_1)), of(6, "q5_0", Blocks(Q5_0)),
        of(7, "q5_1", Blocks(Q5_1)), of(8, "q8_0", Blocks(Q8_0)), of(20, "iq4_nl", Blocks(IQ4_NL)),
        of(12, "q4_k", Blocks(Q4_K)), of(13, "q5_k", Blocks(Q5_K)), of(14, "q6_k", Blocks(Q6_K)),
        of(10, "q2_k", Opaque(256, 84)), of(11, "q3_k", Opaque(256, 110)), of(15, "q8_k", Opaque(256, 292)),
        of(16, "iq2_xxs", Opaque(256, 66)), of(17, "iq2_xs", Opaque(256, 74)), of(22, "iq2_s", Opaque(256, 82)),
        of(18, "iq3_xxs", Opaque(256, 98)), of(21, "iq3_s", Opaque(256, 110)), of(23, "iq4_xs", Opaque(256, 136)),
        of(19, "iq1_s", Opaque(256, 50)), of(29, "iq1_m", Opaque(256, 56)), of(41, "q1_0", Opaque(128, 18)),
        of(34, "tq1_0", Opaque(256, 54)), of(35, "tq2_0", Opaque(256, 66)),
        of(39, "mxfp4", Opaque(32, 17)), of(40, "nvfp4", Opaque(64, 36)),
    ]
};

impl TensorType {
    pub fn plain(dtype: Dtype) -> Option<&'static Self> {
        TYPES.iter().find(|known| known.kind == Kind::Plain(dtype))
    }

    pub fn of(storage: Storage) -> &'static Self {
        TYPES.iter().find(|known| known.storage() == Some(storage)).expect("the table has every storage")
    }

    /// If we can encode and decode it.
    pub fn storage(&self) -> Option<Storage> {
        match self.kind {
            Kind::Plain(dtype) => Float::of(dtype).map(Storage::Floats),
            Kind::Blocks(block) => Some(Storage::Blocks(block)),
            Kind::Opaque(..) => None,
        }
    }

    /// `None` if it overflows, or the last axis is not whole blocks.
    pub fn size(&self, shape: &[u64]) -> Option<u64> {
        let (values, bytes) = match self.kind {
            Kind::Plain(dtype) => (1, dtype.bits() / 8),
            Kind::Blocks(block) => (block.values() as u64, block.bytes() as u64),
            Kind::Opaque(values, bytes) => (values, bytes),
        };
        // It must also have a size as `f32`, which it may be decoded to.
        let count = Dtype::F32.size(shape).and(element_count(shape))?;
        shape.last().unwrap_or(&1).is_multiple_of(values).then_some(count / values * bytes)
    }
}
