//! A source file, and a tensor in one.

use serde::{Deserialize, Serialize};

use crate::base::{Dtype, Place};
use crate::container::gguf::TensorType;

/// A file that the caller can read. An [`Extent`](crate::Extent) names it by its place in the caller's list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SourceFile {
    /// Its name, with `/` after each folder.
    pub name: String,
    /// Its size in bytes.
    pub size: u64,
}

impl SourceFile {
    /// A file of `size` bytes.
    pub fn new(name: impl Into<String>, size: u64) -> Self {
        Self { name: name.into(), size }
    }
}

/// A tensor as its file has it.
#[derive(Clone, Debug)]
pub(crate) struct Tensor {
    /// F32 if it is in blocks.
    pub dtype: Dtype,
    pub blocks: Option<&'static TensorType>,
    pub shape: Vec<u64>,
    pub place: Place,
    pub size: u64,
}
