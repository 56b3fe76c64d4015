//! The GGUF container: typed metadata, then a list of tensors, then their data.

mod header;
mod metadata;
mod parts;
mod read;
mod types;
mod write;

pub(crate) use header::{
    ALIGNMENT, ALIGNMENT_KEY, ALL_TENSORS_KEY, ARCHITECTURE_KEY, Descriptor, Header, MAGIC, MAX_RANK,
    PART_COUNT_KEY, PART_NUMBER_KEY,
};
pub(crate) use metadata::{Metadata, Value};
pub(crate) use parts::{Parts, part_name};
pub(crate) use read::{Parsed, parse_header};
pub(crate) use types::{Kind, TensorType};
