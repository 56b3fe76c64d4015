//! Lays a file out before any of its data exists.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::{Entry, METADATA_KEY, Metadata, PREFIX_BYTES};
use crate::limits::{self, MAX_HEADER_BYTES, MAX_JSON_VALUES, MAX_TENSORS};
use crate::{Dtype, ErrorKind, Result};

pub(crate) struct Layout {
    /// All bytes before the data.
    pub header: Vec<u8>,
    pub file_size: u64,
    tensors: BTreeMap<String, Entry>,
}

#[derive(Serialize)]
struct Header<'a> {
    #[serde(rename = "__metadata__", skip_serializing_if = "BTreeMap::is_empty")]
    metadata: &'a Metadata,
    #[serde(flatten)]
    tensors: &'a BTreeMap<String, Entry>,
}

impl Layout {
    /// Wider types come first, so that every tensor is aligned to its elements; then names ascend.
    pub fn new(metadata: &Metadata, shapes: BTreeMap<String, (Dtype, Vec<u64>)>) -> Result<Self> {
        let too_large = || ErrorKind::TooLarge.because("the output would take more than 2^63 bytes");
        if shapes.contains_key(METADATA_KEY) {
            let message =
                "safetensors keeps this name for itself; leave the tensor out with the option \"skip\"";
            return Err(ErrorKind::UnsupportedModel.because(message).in_tensor(METADATA_KEY));
        }
        if shapes.len().max(metadata.len()) as u64 > MAX_TENSORS {
            return Err(ErrorKind::TooLarge.because(format!(
                "the output would have more than {MAX_TENSORS} tensors or entries of metadata; convert the shards one by one"
            )));
        }
        let mut in_order: Vec<_> = shapes.into_iter().collect();
        in_order.sort_by_key(|(_, (dtype, _))| Reverse(dtype.bits()));
        let mut tensors = BTreeMap::new();
        let mut start = 0_u64;
        for (name, (dtype, shape)) in in_order {
            let end = dtype
                .size(&shape)
                .map(|size| start + size)
                .filter(|&end| end < 1 << 63)
                .ok_or_else(too_large)?;
            tensors.insert(name, Entry { dtype, shape, data_offsets: [start, end] });
            start = end;
        }

        let mut json =
            serde_json::to_vec(&Header { metadata, tensors: &tensors }).expect("all keys are strings");
        json.resize(json.len().next_multiple_of(8), b' ');
        let length = json.len() as u64;
        if length > MAX_HEADER_BYTES {
            return Err(ErrorKind::TooLarge.because(format!(
                "the output's header would take {length} bytes, and safetensors allows {MAX_HEADER_BYTES}; convert \
                 the shards one by one"
            )));
        }
        // What we write, we must read.
        limits::check_json(&json, "values in the header of its output", MAX_JSON_VALUES)?;
        let header = [&length.to_le_bytes()[..], &json].concat();
        Ok(Self { header, file_size: PREFIX_BYTES + length + start, tensors })
    }

    /// Where one of the tensors starts in the file.
    pub fn offset(&self, name: &str) -> u64 {
        self.header.len() as u64 + self.tensors[name].data_offsets[0]
    }
}
