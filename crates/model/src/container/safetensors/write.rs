//! Lays a file out before any of its data exists.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::header::{Descriptor, METADATA_KEY, Metadata};
use crate::base::limits::{MAX_HEADER_BYTES, MAX_JSON_VALUES, MAX_TENSORS};
use crate::base::{Dtype, ErrorKind, Literal, Place, Result, check_json};

/// Each tensor's type and shape, by its name.
pub(crate) type Shapes = BTreeMap<String, (Dtype, Vec<u64>)>;

pub(crate) struct Layout {
    /// All bytes before the data.
    pub header: Literal,
    pub file_size: u64,
    data: Place,
    tensors: BTreeMap<String, Descriptor>,
}

#[derive(Serialize)]
struct Header<'a> {
    #[serde(rename = "__metadata__", skip_serializing_if = "BTreeMap::is_empty")]
    metadata: &'a Metadata,
    #[serde(flatten)]
    tensors: &'a BTreeMap<String, Descriptor>,
}

impl Layout {
    /// Of the output's file number `file`. Wider types come first, so that every tensor is aligned to its elements; then names ascend.
    pub fn new(file: usize, metadata: &Metadata, shapes: Shapes) -> Result<Self> {
        let too_large = || ErrorKind::TooLarge.because("the output would take more than 2^63 bytes");
        if shapes.contains_key(METADATA_KEY) {
            let message =
                "safetensors keeps this name for itself; leave the tensor out with the option \"skip\"";
            return Err(ErrorKind::UnsupportedModel.because(message).in_tensor(METADATA_KEY));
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
            tensors.insert(name, Descriptor { dtype, shape, data_offsets: [start, end] });
            start = end;
        }

        let mut json =
            serde_json::to_vec(&Header { metadata, tensors: &tensors }).expect("all keys are strings");
        json.resize(json.len().next_multiple_of(8), b' ');
        let length = json.len() as u64;
        check_header(tensors.len().max(metadata.len()), length)?;
        // What we write, we must read.
        check_json(&json, "values in the header of its output", MAX_JSON_VALUES)?;
        let bytes = [&length.to_le_bytes()[..], &json].concat();
        let data = Place { file, offset: bytes.len() as u64 };
        let header = Literal { place: Place::start_of(file), bytes };
        Ok(Self { header, file_size: data.offset + start, data, tensors })
    }

    /// Where one of the tensors starts.
    pub fn place(&self, name: &str) -> Place {
        self.data.plus(self.tensors[name].data_offsets[0])
    }
}

/// `entries` are its tensors, or those of its metadata.
pub(super) fn check_header(entries: usize, bytes: u64) -> Result<()> {
    let cause = if entries as u64 > MAX_TENSORS {
        format!("the output would have more than {MAX_TENSORS} tensors or entries of metadata")
    } else if bytes > MAX_HEADER_BYTES {
        format!(
            "the output's header would take at least {bytes} bytes, and safetensors allows {MAX_HEADER_BYTES}"
        )
    } else {
        return Ok(());
    };
    Err(ErrorKind::TooLarge.because(format!("{cause}; convert the shards one by one")))
}
