//! What a header holds.

use std::collections::BTreeMap;

use super::metadata::Metadata;
use super::types::TensorType;

pub(crate) const MAGIC: &[u8] = b"GGUF";
pub(crate) const ARCHITECTURE_KEY: &str = "general.architecture";
pub(crate) const ALIGNMENT_KEY: &str = "general.alignment";
/// In a model that is split into several files, each has these three. The number counts from 0.
pub(crate) const PART_COUNT_KEY: &str = "split.count";
pub(crate) const PART_NUMBER_KEY: &str = "split.no";
pub(crate) const ALL_TENSORS_KEY: &str = "split.tensors.count";

/// Of a file that does not say otherwise, and of every file that we write.
pub(crate) const ALIGNMENT: u64 = 32;

/// The format's own limit.
pub(crate) const MAX_RANK: u32 = 4;

pub(crate) struct Header {
    pub metadata: Metadata,
    pub tensors: BTreeMap<String, Descriptor>,
}

/// One tensor of a header.
pub(crate) struct Descriptor {
    pub tensor_type: &'static TensorType,
    /// Slowest axis first, as everywhere outside the file.
    pub shape: Vec<u64>,
    /// From the start of the file.
    pub offset: u64,
    pub size: u64,
}
