//! Adds what a file's header says to a model.

use std::collections::btree_map::Entry;

use super::folder::split;
use crate::base::limits::{self, MAX_TENSORS};
use crate::base::{Dtype, ErrorKind, Place, Result};
use crate::container::gguf::{self, Descriptor, Kind};
use crate::container::safetensors::{self, PREFIX_BYTES};
use crate::source::{Model, Tensor};

pub(super) fn add_shard(model: &mut Model, file: usize, json: &[u8]) -> Result<()> {
    let header = safetensors::parse_header(json, model.files[file].size)?;
    let count = model.tensors.len() + header.tensors.len();
    limits::check("tensors with the shards before it", count as u64, MAX_TENSORS)?;
    let data = Place { file, offset: PREFIX_BYTES + json.len() as u64 };
    for (name, descriptor) in header.tensors {
        if let Some(earlier) = model.tensors.get(&name) {
            let other = &model.files[earlier.place.file].name;
            let message = format!("it is also in \"{other}\"; use the shards of one model only");
            return Err(ErrorKind::AmbiguousSource.because(message).in_tensor(&name));
        }
        let [start, end] = descriptor.data_offsets;
        let tensor = Tensor {
            dtype: descriptor.dtype,
            blocks: None,
            shape: descriptor.shape,
            place: data.plus(start),
            size: end - start,
        };
        model.tensors.insert(name, tensor);
    }
    let (_, file_name) = split(&model.files[file].name);
    for (key, value) in header.metadata {
        match model.metadata.entry(key) {
            Entry::Vacant(slot) => drop(slot.insert(value)),
            Entry::Occupied(slot) if *slot.get() == value => {}
            Entry::Occupied(slot) => model.warnings.push(format!(
                "\"{file_name}\" has another value for the metadata \"{}\" than an earlier shard, whose value is used",
                slot.key()
            )),
        }
    }
    Ok(())
}

pub(super) fn add_gguf(model: &mut Model, file: usize, header: gguf::Header) {
    for (name, Descriptor { tensor_type, shape, offset, size }) in header.tensors {
        let (dtype, blocks) = match tensor_type.kind {
            Kind::Plain(dtype) => (dtype, None),
            Kind::Blocks { .. } | Kind::Opaque { .. } => (Dtype::F32, Some(tensor_type)),
        };
        model.tensors.insert(name, Tensor { dtype, blocks, shape, place: Place { file, offset }, size });
    }
    model.metadata = header.metadata.iter().map(|(key, value)| (key.clone(), value.to_string())).collect();
    model.gguf = Some(header.metadata);
}
