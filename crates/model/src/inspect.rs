//! What a model holds.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::format::{Contents, Quantized, Stored};
use crate::gguf::ARCHITECTURE_KEY;
use crate::report::{bits_per_weight, weights};
use crate::source::CONFIG;
use crate::{Dtype, Format, Model, Result, SourceFile};

/// A model's files, tensors and metadata. A quantized tensor appears once, as what it decodes to.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Inspection {
    /// `safetensors`, `fewbits` or `gguf`.
    pub format: &'static str,
    /// The version of the `fewbits` format.
    pub format_version: Option<u32>,
    /// The `model_type` of its config, or what a GGUF file says.
    pub architecture: Option<String>,
    /// The weight files.
    pub files: Vec<SourceFile>,
    /// Their size together.
    pub bytes: u64,
    /// The number of elements in all tensors.
    pub weights: u64,
    /// The tensor data over that number.
    pub bits_per_weight: f64,
    /// The model's own metadata. Of an array in GGUF, only its length.
    pub metadata: BTreeMap<String, String>,
    /// What the user should know.
    pub warnings: Vec<String>,
    /// By name.
    pub tensors: Vec<TensorInfo>,
}

/// One tensor of an [`Inspection`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TensorInfo {
    /// Its name.
    pub name: String,
    /// Its type when it is not quantized.
    pub dtype: Dtype,
    /// Its shape when it is not quantized.
    pub shape: Vec<u64>,
    /// The scheme, if it is quantized.
    pub scheme: Option<String>,
    /// Its data, with scales and tables.
    pub bytes: u64,
    /// `bytes` over its number of weights.
    pub bits_per_weight: f64,
    /// Why it cannot be decoded.
    pub problem: Option<String>,
}

impl Model {
    /// Lists what the model holds.
    ///
    /// # Errors
    /// If it is a `fewbits` file of an unknown version, or with unreadable metadata.
    pub fn inspect(&self) -> Result<Inspection> {
        let Contents { format, version, metadata, tensors } = Contents::of(self)?;
        let tensors: Vec<TensorInfo> =
            tensors.into_iter().map(|(name, stored)| describe(name, stored)).collect();
        let count: f64 = tensors.iter().map(|tensor| weights(&tensor.shape)).sum();
        let model_type = || Some(self.json::<Value>(CONFIG).ok()??["model_type"].as_str()?.to_owned());
        Ok(Inspection {
            format: format.map_or("safetensors", Format::name),
            format_version: version,
            architecture: metadata.get(ARCHITECTURE_KEY).cloned().or_else(model_type),
            files: self.shards.iter().map(|&shard| self.files[shard].clone()).collect(),
            bytes: self.size(),
            weights: count as u64,
            bits_per_weight: bits_per_weight(tensors.iter().map(|tensor| tensor.bytes).sum(), count),
            metadata,
            warnings: self.warnings.clone(),
            tensors,
        })
    }
}

fn describe(name: &str, stored: Stored<'_>) -> TensorInfo {
    let (dtype, shape, bytes, scheme, problem) = match stored {
        Stored::Plain(tensor) => (tensor.dtype, tensor.shape.clone(), tensor.size, None, None),
        Stored::Quantized(Quantized { scheme, dtype, shape, size, packed }) => {
            (dtype, shape, size, Some(scheme), packed.err().map(|error| error.message().to_owned()))
        }
    };
    let bits_per_weight = bits_per_weight(bytes, weights(&shape));
    TensorInfo { name: name.to_owned(), dtype, shape, scheme, bytes, bits_per_weight, problem }
}
