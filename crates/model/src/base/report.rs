//! What a job will do, or has done.

use fewbits::Distortion;
use serde::Serialize;

use super::dtype::{Dtype, element_count};

/// Sizes and treatments, which a plan knows exactly, and the error, which a job can measure.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Report {
    /// The size of the source's weight files.
    pub input_bytes: u64,
    /// The size of the output.
    pub output_bytes: u64,
    /// The files of an output that is a folder, or the parts of one that is split, or ONNX with its external data; else empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<OutputFile>,
    /// The output's tensor data over all weights, kept ones too.
    pub bits_per_weight: f64,
    /// Over all quantized tensors, if it was measured.
    pub error: Option<Accuracy>,
    /// If the job is calibrated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calibration: Option<Effort>,
    /// What the user should know, though it stops nothing.
    pub warnings: Vec<String>,
    /// By name, or for GGUF and ONNX in the order of the file.
    pub tensors: Vec<TensorReport>,
}

/// What it takes to run a model on a text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Effort {
    /// The tokens of the text that are used.
    pub tokens: u64,
    /// An estimate of the peak memory.
    pub memory_bytes: u64,
    /// About how many multiplications and additions there are.
    pub operations: f64,
    /// Whether the types are still to be chosen, by running the model. The output's size is then a bound, and the
    /// tensors' types are those that it would have without calibration.
    pub is_open: bool,
}

/// A file of an output folder, or a part of a split output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct OutputFile {
    /// Its name, with `/` after a subfolder.
    pub name: String,
    /// Its size in bytes.
    pub size: u64,
}

/// One tensor of a [`Report`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TensorReport {
    /// Its name in the source.
    pub name: String,
    /// Its name in the output, if that is another.
    pub stored_as: Option<String>,
    /// In ONNX, the name of the first node that computes with it. Patterns match that too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// Its type when it is not quantized.
    pub dtype: Dtype,
    /// Its shape when it is not quantized.
    pub shape: Vec<u64>,
    /// The scheme that it is encoded with, or decoded from. In GGUF, its own type, such as `q6_k`.
    pub scheme: Option<String>,
    /// Why it is not quantized.
    pub kept: Option<String>,
    /// Why it has a wider type than the scheme asks for.
    pub fallback: Option<String>,
    /// Its data in the source.
    pub input_bytes: u64,
    /// Its data in the output, with scales and tables.
    pub output_bytes: u64,
    /// `output_bytes` over its number of weights.
    pub bits_per_weight: f64,
    /// If it was quantized and measured.
    pub error: Option<Accuracy>,
}

/// How far decoded weights, in `f32`, are from the source's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Accuracy {
    /// The root of the mean squared error.
    pub rmse: f64,
    /// The ratio of signal to noise in decibels. Where there is no error it is infinite, and `null` in JSON.
    pub snr_db: f64,
    /// The largest absolute error.
    pub max_error: f32,
}

impl Report {
    pub(crate) fn new(
        input_bytes: u64,
        output_bytes: u64,
        tensors: Vec<TensorReport>,
        warnings: Vec<String>,
    ) -> Self {
        let data = tensors.iter().map(|tensor| tensor.output_bytes).sum();
        let weights = tensors.iter().map(|tensor| weight_count(&tensor.shape)).sum();
        Self {
            input_bytes,
            output_bytes,
            files: Vec::new(),
            bits_per_weight: bits_per_weight(data, weights),
            error: None,
            calibration: None,
            warnings,
            tensors,
        }
    }

    /// For a folder that has become an archive.
    pub(crate) fn into_one_file(self, output_bytes: u64) -> Self {
        Self { output_bytes, files: Vec::new(), ..self }
    }

    pub(crate) fn with_accuracy(mut self, distortions: impl Iterator<Item = Option<Distortion>>) -> Self {
        let mut total = None;
        for (tensor, distortion) in self.tensors.iter_mut().zip(distortions) {
            if let Some(distortion) = distortion {
                tensor.error = Some(Accuracy::of(distortion));
                *total.get_or_insert_with(Distortion::default) += distortion;
            }
        }
        Self { error: total.map(Accuracy::of), ..self }
    }
}

impl TensorReport {
    pub(crate) fn new(name: &str, dtype: Dtype, shape: &[u64], input_bytes: u64, output_bytes: u64) -> Self {
        Self {
            name: name.to_owned(),
            dtype,
            shape: shape.to_vec(),
            scheme: None,
            kept: None,
            stored_as: None,
            node: None,
            fallback: None,
            input_bytes,
            output_bytes,
            bits_per_weight: bits_per_weight(output_bytes, weight_count(shape)),
            error: None,
        }
    }
}

impl Accuracy {
    pub(crate) fn of(distortion: Distortion) -> Self {
        Self { rmse: distortion.rmse(), snr_db: distortion.snr_db(), max_error: distortion.max_error() }
    }
}

/// As a float, so that no sum of them overflows.
pub(crate) fn weight_count(shape: &[u64]) -> f64 {
    element_count(shape).unwrap_or(u64::MAX) as f64
}

pub(crate) fn bits_per_weight(bytes: u64, weights: f64) -> f64 {
    8.0 * bytes as f64 / weights.max(1.0)
}
