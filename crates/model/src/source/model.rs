//! What opening a model gives.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, OnceLock};

use super::card::Card;
use super::onnx::Graph;
use super::tensor::{SourceFile, Tensor};
use crate::base::limits::{self, MAX_RANK};
use crate::base::{Dtype, Error, ErrorKind, Place, Result};
use crate::container::gguf;
use crate::container::onnx::IS_BUILT_IN;
use crate::container::safetensors::Metadata;
use crate::values::SharedValues;

/// What a tensor is called that comes without a name.
pub(crate) const LONE_TENSOR: &str = "values";

/// The tensors of validated files in safetensors, GGUF, ONNX or NumPy's format, and the configs beside them.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) files: Vec<SourceFile>,
    /// The files that hold tensors, by name.
    pub(crate) shards: Vec<usize>,
    pub(crate) tensors: BTreeMap<String, Tensor>,
    pub(crate) metadata: Metadata,
    /// For a GGUF file, whose `metadata` is this as text.
    pub(crate) gguf: Option<gguf::Metadata>,
    /// For ONNX, one for each shard. Otherwise there are none.
    pub(crate) graphs: Vec<Arc<Graph>>,
    /// For a NumPy array: its one weight, unless that is simply its tensor.
    pub(crate) array: Option<BTreeMap<String, Derived>>,
    /// By their names within the model's folder. Copies of the model share them, as a tokenizer can take many megabytes.
    pub(crate) companions: Arc<BTreeMap<String, Companion>>,
    /// Without and with a pre-tokenizer given. They are slow to make, and every preset of a comparison needs them.
    pub(crate) tokenizer_keys: [OnceLock<Result<TokenizerKeys>>; 2],
    /// The weights of a checkpoint of bitsandbytes. What fails is only an error for a plan.
    pub(crate) unpacked: Result<BTreeMap<String, Derived>>,
    /// Whether its tensors are those of an adapter, which is not merged yet.
    pub(crate) is_adapter: bool,
    /// The weights that an adapter has changed or added.
    pub(crate) adapted: BTreeMap<String, Derived>,
    /// Of a head that is stored though the config ties it.
    pub(crate) head: Likeness,
    pub(crate) name: String,
    pub(crate) card: Card,
    pub(crate) warnings: Vec<String>,
}

/// How a stored head compares with the token embedding.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Likeness {
    /// Or they were not compared. To keep both is never wrong.
    Different,
    Same,
    /// The job must check the rest.
    SameInSample,
}

/// A weight that is not simply the tensor of its name.
#[derive(Clone)]
pub(crate) struct Derived {
    /// Its shape, the type that it was trained in, and the array that it is mostly made from.
    pub tensor: Tensor,
    /// Unless they are that array as it is.
    pub values: Option<SharedValues>,
}

impl fmt::Debug for Derived {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tensor.fmt(formatter)
    }
}

/// One of the small files beside the weights.
#[derive(Clone, Debug)]
pub(crate) struct Companion {
    pub file: usize,
    /// What fails is only an error for a plan that needs it.
    pub bytes: Result<Vec<u8>>,
}

/// A tokenizer in GGUF's terms.
#[derive(Clone, Debug, Default)]
pub(crate) struct TokenizerKeys {
    pub metadata: gguf::Metadata,
    pub warnings: Vec<String>,
    /// Whether llama.cpp gives the right tokens only if it takes the model for Phi-3.
    pub needs_phi3_name: bool,
}

impl TokenizerKeys {
    pub fn set(&mut self, key: &str, value: impl Into<gguf::Value>) {
        self.metadata.insert(key.to_owned(), value.into());
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }
}

impl Model {
    /// Before any header is read.
    pub(crate) fn unread(files: Vec<SourceFile>, shards: Vec<usize>, name: String) -> Self {
        Self {
            files,
            shards,
            tensors: BTreeMap::new(),
            metadata: Metadata::new(),
            gguf: None,
            graphs: Vec::new(),
            array: None,
            companions: Arc::default(),
            tokenizer_keys: Default::default(),
            unpacked: Ok(BTreeMap::new()),
            is_adapter: false,
            adapted: BTreeMap::new(),
            head: Likeness::Different,
            name,
            card: Card::default(),
            warnings: Vec::new(),
        }
    }

    /// One tensor, whose bytes are all of file 0.
    pub(crate) fn of_tensor(dtype: Dtype, shape: &[u64]) -> Result<Self> {
        limits::check("axes", shape.len() as u64, MAX_RANK)?;
        let Some(size) = dtype.size(shape) else {
            return Err(ErrorKind::TooLarge.because(format!("the shape {shape:?} is too large")));
        };
        let tensor = Tensor { dtype, blocks: None, shape: shape.to_vec(), place: Place::start_of(0), size };
        let mut model = Self::unread(vec![SourceFile::new("input", size)], vec![0], String::new());
        model.tensors.insert(LONE_TENSOR.to_owned(), tensor);
        Ok(model)
    }

    pub(crate) fn is_onnx(&self) -> bool {
        IS_BUILT_IN && !self.graphs.is_empty()
    }

    /// Each ONNX file with each file that has data of its tensors, by their places in the caller's list. Opening reads
    /// none of the latter whole, and a job needs them.
    pub fn external_data(&self) -> impl Iterator<Item = (usize, usize)> {
        self.graphs.iter().flat_map(|graph| graph.data_files.iter().map(|&data| (graph.file, data)))
    }

    /// The shards, and after them the files of their external data.
    pub(crate) fn weight_files(&self) -> Vec<usize> {
        let mut seen = BTreeSet::new();
        let all = self.shards.iter().copied().chain(self.external_data().map(|(_, data)| data));
        all.filter(|&file| seen.insert(file)).collect()
    }

    pub(crate) fn size(&self) -> u64 {
        self.weight_files().into_iter().map(|file| self.files[file].size).fold(0, u64::saturating_add)
    }

    /// For a fault of the model as a whole, which the first shard stands for.
    pub(crate) fn blame(&self, error: Error) -> Error {
        error.in_file(&self.files[self.shards[0]].name)
    }

    pub(crate) fn blame_tensor(&self, name: &str, error: Error) -> Error {
        error.in_file(&self.files[self.tensors[name].place.file].name).in_tensor(name)
    }
}
