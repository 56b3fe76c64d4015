//! A model as its headers describe it.

mod discover;
mod open;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use open::Opener;

use crate::safetensors::Metadata;
use crate::{Dtype, Error, ErrorKind, Result};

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

/// The tensors of one or more validated safetensors files.
#[derive(Debug, Default)]
pub struct Model {
    pub(crate) files: Vec<SourceFile>,
    /// The files that hold tensors, by name.
    pub(crate) shards: Vec<usize>,
    pub(crate) tensors: BTreeMap<String, Tensor>,
    pub(crate) metadata: Metadata,
    pub(crate) warnings: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Tensor {
    pub dtype: Dtype,
    pub shape: Vec<u64>,
    pub place: Place,
    pub size: u64,
}

/// Where a tensor's data starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub file: usize,
    pub offset: u64,
}

impl Tensor {
    pub fn count(&self) -> u64 {
        self.size * 8 / self.dtype.bits()
    }
}

impl Model {
    /// One tensor, whose bytes are all of file 0.
    pub(crate) fn of_tensor(dtype: Dtype, shape: &[u64]) -> Result<Self> {
        let size = dtype.size(shape);
        let size =
            size.ok_or_else(|| ErrorKind::TooLarge.because(format!("the shape {shape:?} is too large")))?;
        let tensor = Tensor { dtype, shape: shape.to_vec(), place: Place { file: 0, offset: 0 }, size };
        Ok(Self {
            files: vec![SourceFile::new("input", size)],
            shards: vec![0],
            tensors: [("values".to_owned(), tensor)].into(),
            ..Self::default()
        })
    }

    pub(crate) fn size(&self) -> u64 {
        self.shards.iter().map(|&shard| self.files[shard].size).sum()
    }

    /// For a fault of the model as a whole, which the first shard stands for.
    pub(crate) fn blame(&self, error: Error) -> Error {
        error.in_file(&self.files[self.shards[0]].name)
    }
}
