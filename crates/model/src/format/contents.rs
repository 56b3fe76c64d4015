//! A file's tensors as what they decode to.

use std::collections::BTreeMap;

use crate::base::{Dtype, Format, Place, Result};
use crate::container::safetensors::Metadata;
use crate::source::{Weight, Weights};
use crate::values::SharedValues;

pub(crate) struct Contents<'a> {
    /// `None` for plain safetensors.
    pub format: Option<Format>,
    /// Of the `fewbits` format.
    pub version: Option<u32>,
    /// Without the keys of the `fewbits` format.
    pub metadata: Metadata,
    pub tensors: BTreeMap<&'a str, Content<'a>>,
}

pub(crate) enum Content<'a> {
    Plain(&'a Weight<'a>),
    Quantized(Quantized),
}

pub(crate) struct Quantized {
    pub scheme: String,
    pub dtype: Dtype,
    pub shape: Vec<u64>,
    /// Of all its parts.
    pub size: u64,
    /// Its values, and where its codes are. A tensor that cannot be decoded fails alone, and only when it is asked for.
    pub decoded: Result<(SharedValues, Place)>,
}

impl<'a> Contents<'a> {
    /// One tensor for each that the header lists. That is all there is to any file but one of ours.
    pub(super) fn as_listed(weights: &'a Weights<'a>) -> Self {
        Self {
            format: weights.model.gguf.as_ref().map(|_| Format::Gguf),
            version: None,
            metadata: weights.model.metadata.clone(),
            tensors: weights.tensors.values().map(|weight| (weight.name, Content::of(weight))).collect(),
        }
    }
}

impl<'a> Content<'a> {
    fn of(weight: &'a Weight<'a>) -> Self {
        let Some(blocks) = weight.blocks() else { return Self::Plain(weight) };
        Self::Quantized(Quantized {
            scheme: blocks.name.to_owned(),
            dtype: weight.dtype,
            shape: weight.shape.to_vec(),
            size: weight.source_bytes(),
            decoded: weight.decoded(blocks, "skip").map(|values| (values, weight.place())),
        })
    }

    pub fn dtype(&self) -> Dtype {
        match self {
            Self::Plain(weight) => weight.dtype,
            Self::Quantized(quantized) => quantized.dtype,
        }
    }

    pub fn shape(&self) -> &[u64] {
        match self {
            Self::Plain(weight) => weight.shape,
            Self::Quantized(quantized) => &quantized.shape,
        }
    }

    /// Its data in the file.
    pub fn size(&self) -> u64 {
        match self {
            Self::Plain(weight) => weight.source_bytes(),
            Self::Quantized(quantized) => quantized.size,
        }
    }
}
