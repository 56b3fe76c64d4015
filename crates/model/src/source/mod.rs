//! A model as its headers describe it.

mod coding;
mod companions;
mod discover;
mod open;
mod quantizers;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

pub(crate) use coding::Coding;
pub(crate) use companions::{CONFIG, TOKENIZER};
pub use open::Opener;

use crate::dtype::element_count;
use crate::floats::Float;
use crate::gguf::{self, TensorType};
use crate::limits::{self, MAX_RANK};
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

/// The tensors of validated safetensors files or of a GGUF file, and the configs beside them.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) files: Vec<SourceFile>,
    /// The files that hold tensors, by name.
    pub(crate) shards: Vec<usize>,
    pub(crate) tensors: BTreeMap<String, Tensor>,
    /// How the tensors at these places are stored, which claim to be F32.
    pub(crate) codings: BTreeMap<Place, Arc<Coding>>,
    pub(crate) metadata: Metadata,
    /// For a GGUF file, whose `metadata` is this as text.
    pub(crate) gguf: Option<gguf::Metadata>,
    /// Shared between copies of the model, because a tokenizer can take many megabytes.
    pub(crate) companions: Arc<companions::Companions>,
    /// Without and with a pre-tokenizer given. Every preset of a comparison needs it.
    pub(crate) converted_tokenizer: [OnceLock<Result<ConvertedTokenizer>>; 2],
    pub(crate) name: String,
    pub(crate) warnings: Vec<String>,
}

/// GGUF's keys, and warnings.
type ConvertedTokenizer = (gguf::Metadata, Vec<String>);

#[derive(Clone, Debug)]
pub(crate) struct Tensor {
    /// F32 if it is in blocks.
    pub dtype: Dtype,
    pub blocks: Option<&'static TensorType>,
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
        element_count(&self.shape).expect("the header was checked")
    }
}

impl Model {
    fn unread(files: Vec<SourceFile>, shards: Vec<usize>, name: String) -> Self {
        let (tensors, codings, metadata, gguf, companions, converted_tokenizer, warnings) =
            Default::default();
        Self {
            files,
            shards,
            tensors,
            codings,
            metadata,
            gguf,
            companions,
            converted_tokenizer,
            name,
            warnings,
        }
    }

    /// One tensor, whose bytes are all of file 0.
    pub(crate) fn of_tensor(dtype: Dtype, shape: &[u64]) -> Result<Self> {
        limits::check("axes", shape.len() as u64, MAX_RANK)?;
        let size = dtype.size(shape);
        let size =
            size.ok_or_else(|| ErrorKind::TooLarge.because(format!("the shape {shape:?} is too large")))?;
        let tensor =
            Tensor { dtype, blocks: None, shape: shape.to_vec(), place: Place { file: 0, offset: 0 }, size };
        let model = Self::unread(vec![SourceFile::new("input", size)], vec![0], String::new());
        Ok(Self { tensors: [("values".to_owned(), tensor)].into(), ..model })
    }

    pub(crate) fn size(&self) -> u64 {
        self.shards.iter().map(|&shard| self.files[shard].size).sum()
    }

    /// For a tensor that a runtime expects as plain floats.
    pub(crate) fn float_of(&self, name: &str, tensor: &Tensor) -> Result<Float> {
        Float::of(tensor.dtype).ok_or_else(|| {
            let cause = match tensor.dtype.fp8() {
                Some(_) => "but has no scale such as \"weight_scale\" beside it",
                None => "not floats of 16 bits or more, so the model looks quantized already",
            };
            let error = ErrorKind::AlreadyQuantized
                .because(format!("it is {}, {cause}; use the original model", tensor.dtype));
            self.blame_tensor(name, tensor, error)
        })
    }

    fn blame_tensor(&self, name: &str, tensor: &Tensor, error: Error) -> Error {
        error.in_file(&self.files[tensor.place.file].name).in_tensor(name)
    }

    /// For a fault of the model as a whole, which the first shard stands for.
    pub(crate) fn blame(&self, error: Error) -> Error {
        error.in_file(&self.files[self.shards[0]].name)
    }
}
