//! What a header holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::Dtype;

/// The bytes of the header's length, with which a file starts.
pub(crate) const PREFIX_BYTES: u64 = 8;

pub(super) const METADATA_KEY: &str = "__metadata__";

pub(crate) type Metadata = BTreeMap<String, String>;

/// One tensor of a header.
#[derive(Debug, Serialize, Deserialize)]
#[serde(expecting = "a tensor's dtype, shape and data_offsets")]
pub(crate) struct Descriptor {
    pub dtype: Dtype,
    pub shape: Vec<u64>,
    /// Counted from the end of the header.
    pub data_offsets: [u64; 2],
}
