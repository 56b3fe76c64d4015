//! The safetensors container, with every size and offset in `u64`.
//!
//! The `safetensors` crate counts bits in a `usize`, so on wasm32 it cannot describe a tensor of 512 MiB.

mod foreign;
mod read;
mod write;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(crate) use foreign::describe_name;
pub(crate) use read::{header_length, parse_header};
pub(crate) use write::Layout;

use crate::Dtype;

/// The bytes of the header's length, with which a file starts.
pub(crate) const PREFIX_BYTES: u64 = 8;

const METADATA_KEY: &str = "__metadata__";

pub(crate) type Metadata = BTreeMap<String, String>;

#[derive(Debug, Serialize, Deserialize)]
#[serde(expecting = "a tensor's dtype, shape and data_offsets")]
pub(crate) struct Entry {
    pub dtype: Dtype,
    pub shape: Vec<u64>,
    /// Counted from the end of the header.
    pub data_offsets: [u64; 2],
}
