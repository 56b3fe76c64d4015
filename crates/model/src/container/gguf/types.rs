//! ggml's types of tensor, by the numbers that files have for them.

use fewbits::ggml::BlockType::{self, *};

use crate::base::{Dtype, Float, element_count};

/// How a tensor's data is stored.
#[derive(Debug, PartialEq)]
pub(crate) struct TensorType {
    pub(super) id: u32,
    pub name: &'static str,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Plain(Dtype),
    /// Blocks that we encode and decode.
    Blocks {
        block: BlockType,
        /// What llama.cpp takes where a row is not whole blocks: shorter ones with no more error, or else F16.
        fallback: Option<BlockType>,
    },
    /// Blocks that can be listed and copied, but not decoded.
    Opaque {
        values: u64,
        bytes: u64,
    },
}

/// The numbers are those of `enum ggml_type`.
const TYPES: &[TensorType] = &[
    plain(0, "f32", Dtype::F32),
    plain(1, "f16", Dtype::F16),
    blocks(2, "q4_0", Q4_0, None),
    blocks(3, "q4_1", Q4_1, None),
    blocks(6, "q5_0", Q5_0, None),
    blocks(7, "q5_1", Q5_1, None),
    blocks(8, "q8_0", Q8_0, None),
    blocks(10, "q2_k", Q2_K, Some(Q4_0)),
    blocks(11, "q3_k", Q3_K, Some(Q4_0)),
    blocks(12, "q4_k", Q4_K, Some(Q5_0)),
    blocks(13, "q5_k", Q5_K, Some(Q5_1)),
    blocks(14, "q6_k", Q6_K, Some(Q8_0)),
    opaque(15, "q8_k", 256, 292),
    opaque(16, "iq2_xxs", 256, 66),
    opaque(17, "iq2_xs", 256, 74),
    opaque(18, "iq3_xxs", 256, 98),
    opaque(19, "iq1_s", 256, 50),
    blocks(20, "iq4_nl", IQ4_NL, None),
    opaque(21, "iq3_s", 256, 110),
    opaque(22, "iq2_s", 256, 82),
    blocks(23, "iq4_xs", IQ4_XS, Some(IQ4_NL)),
    plain(24, "i8", Dtype::I8),
    plain(25, "i16", Dtype::I16),
    plain(26, "i32", Dtype::I32),
    plain(27, "i64", Dtype::I64),
    plain(28, "f64", Dtype::F64),
    opaque(29, "iq1_m", 256, 56),
    plain(30, "bf16", Dtype::BF16),
    opaque(34, "tq1_0", 256, 54),
    opaque(35, "tq2_0", 256, 66),
    opaque(39, "mxfp4", 32, 17),
    opaque(40, "nvfp4", 64, 36),
    opaque(41, "q1_0", 128, 18),
];

const fn plain(id: u32, name: &'static str, dtype: Dtype) -> TensorType {
    TensorType { id, name, kind: Kind::Plain(dtype) }
}

const fn blocks(id: u32, name: &'static str, block: BlockType, fallback: Option<BlockType>) -> TensorType {
    TensorType { id, name, kind: Kind::Blocks { block, fallback } }
}

const fn opaque(id: u32, name: &'static str, values: u64, bytes: u64) -> TensorType {
    TensorType { id, name, kind: Kind::Opaque { values, bytes } }
}

impl TensorType {
    pub(super) fn with_id(id: u32) -> Option<&'static Self> {
        TYPES.iter().find(|known| known.id == id)
    }

    pub fn of_dtype(dtype: Dtype) -> Option<&'static Self> {
        TYPES.iter().find(|known| known.kind == Kind::Plain(dtype))
    }

    pub fn of_float(float: Float) -> &'static Self {
        Self::of_dtype(float.dtype()).expect("the table has the three float types")
    }

    pub fn of_block(wanted: BlockType) -> &'static Self {
        let is_wanted = |known: &&Self| matches!(known.kind, Kind::Blocks { block, .. } if block == wanted);
        TYPES.iter().find(is_wanted).expect("the table has every block type")
    }

    /// The number of values in a block, which is 1 for a plain type.
    pub fn block_values(&self) -> u64 {
        match self.kind {
            Kind::Plain(_) => 1,
            Kind::Blocks { block, .. } => block.values() as u64,
            Kind::Opaque { values, .. } => values,
        }
    }

    pub fn block_bytes(&self) -> u64 {
        match self.kind {
            Kind::Plain(dtype) => dtype.bytes(),
            Kind::Blocks { block, .. } => block.bytes() as u64,
            Kind::Opaque { bytes, .. } => bytes,
        }
    }

    /// `None` if it overflows, or the last axis is not whole blocks.
    pub fn size(&self, shape: &[u64]) -> Option<u64> {
        // It must also have a size as `f32`, which it may be decoded to.
        Dtype::F32.size(shape)?;
        let blocks = element_count(shape)? / self.block_values();
        let columns = shape.last().unwrap_or(&1);
        columns.is_multiple_of(self.block_values()).then_some(blocks * self.block_bytes())
    }
}
