//! What a model holds.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::adapter::Adapter;
use crate::base::{Dtype, Format, Result, bits_per_weight, weight_count};
use crate::container::gguf::ARCHITECTURE_KEY;
use crate::family;
use crate::format::{self, Content, Contents};
use crate::source::file_names::CONFIG;
use crate::source::{Model, SourceFile, Weights};

/// A model's files, tensors and metadata. A quantized tensor appears once, as what it decodes to.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Inspection {
    /// `safetensors`, `fewbits`, `gguf`, `onnx` or `npy`.
    pub format: &'static str,
    /// The version of the `fewbits` format.
    pub format_version: Option<u32>,
    /// The `model_type` of its config, or what a GGUF file says.
    pub architecture: Option<String>,
    /// What it makes of a text, if it is a GGUF file or of a family that is known: `text`, `embeddings` or `scores`.
    pub gives: Option<&'static str>,
    /// The scheme that it gets as GGUF, unless a recipe names one.
    pub default_preset: &'static str,
    /// If it is a LoRA adapter alone, whose own tensors are then the ones listed.
    pub adapter: Option<Adapter>,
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
    /// In ONNX, that of the first node that computes with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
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
        let weights = Weights::as_stored(self);
        let Contents { format, version, metadata, tensors } = format::contents_of(&weights)?;
        let constants = self.graphs.iter().flat_map(|graph| &graph.constants);
        let nodes: BTreeMap<_, _> =
            constants.map(|constant| (constant.name.as_str(), constant.node_name())).collect();
        let describe = |(name, content)| match nodes.get(name) {
            // A runtime decodes it, so that we cannot is no problem.
            Some(node) => {
                TensorInfo { node: node.map(str::to_owned), problem: None, ..describe(name, &content) }
            }
            None => describe(name, &content),
        };
        let tensors: Vec<TensorInfo> = tensors.into_iter().map(describe).collect();
        let count: f64 = tensors.iter().map(|tensor| weight_count(&tensor.shape)).sum();
        let model_type = || Some(self.json::<Value>(CONFIG).ok()??["model_type"].as_str()?.to_owned());
        Ok(Inspection {
            format: format.map_or(if self.array.is_some() { "npy" } else { "safetensors" }, Format::name),
            format_version: version,
            architecture: metadata.get(ARCHITECTURE_KEY).cloned().or_else(model_type),
            gives: family::gives(self),
            default_preset: format::default_preset(self),
            adapter: self.adapter(),
            files: self.weight_files().into_iter().map(|file| self.files[file].clone()).collect(),
            bytes: self.size(),
            weights: count as u64,
            bits_per_weight: bits_per_weight(
                tensors.iter().map(|tensor| tensor.bytes).fold(0, u64::saturating_add),
                count,
            ),
            metadata,
            warnings: self.warnings.clone(),
            tensors,
        })
    }
}

fn describe(name: &str, content: &Content<'_>) -> TensorInfo {
    let quantized = match content {
        Content::Plain(_) => None,
        Content::Quantized(quantized) => Some(quantized),
    };
    let failure = quantized.and_then(|quantized| quantized.decoded.as_ref().err());
    TensorInfo {
        name: name.to_owned(),
        node: None,
        dtype: content.dtype(),
        shape: content.shape().to_vec(),
        scheme: quantized.map(|quantized| quantized.scheme.clone()),
        bytes: content.size(),
        bits_per_weight: bits_per_weight(content.size(), weight_count(content.shape())),
        problem: failure.map(|error| error.message().to_owned()),
    }
}
