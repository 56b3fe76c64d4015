//! Adds what a file's header says to a model.

use std::collections::btree_map::Entry;
use std::sync::Arc;

use super::folder::split;
use crate::base::limits::{self, MAX_TENSORS};
use crate::base::{Dtype, ErrorKind, Float, Place, Result};
use crate::container::gguf::{self, Descriptor, Kind, PART_COUNT_KEY, PART_NUMBER_KEY};
use crate::container::npy;
use crate::container::safetensors::{self, PREFIX_BYTES};
use crate::source::{Derived, LONE_TENSOR, Model, Tensor};
use crate::values::{Doubles, SharedValues, Stored, Transpose};

pub(super) fn add_shard(model: &mut Model, file: usize, json: &[u8]) -> Result<()> {
    let header = safetensors::parse_header(json, model.files[file].size)?;
    let count = model.tensors.len() + header.tensors.len();
    limits::check("tensors with the shards before it", count as u64, MAX_TENSORS)?;
    let data = Place { file, offset: PREFIX_BYTES + json.len() as u64 };
    for (name, descriptor) in header.tensors {
        let [start, end] = descriptor.data_offsets;
        let tensor = Tensor {
            dtype: descriptor.dtype,
            blocks: None,
            shape: descriptor.shape,
            place: data.plus(start),
            size: end - start,
        };
        add_tensor(model, name, tensor)?;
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

/// `shard` is the file's place among the model's. The first has the keys.
pub(super) fn add_gguf(model: &mut Model, shard: usize, header: gguf::Header) -> Result<()> {
    check_part(model, shard, &header.metadata)?;
    limits::check(
        "tensors with the parts before it",
        (model.tensors.len() + header.tensors.len()) as u64,
        MAX_TENSORS,
    )?;
    let file = model.shards[shard];
    for (name, Descriptor { tensor_type, shape, offset, size }) in header.tensors {
        let (dtype, blocks) = match tensor_type.kind {
            Kind::Plain(dtype) => (dtype, None),
            Kind::Blocks { .. } | Kind::Opaque { .. } => (Dtype::F32, Some(tensor_type)),
        };
        add_tensor(model, name, Tensor { dtype, blocks, shape, place: Place { file, offset }, size })?;
    }
    if shard == 0 {
        model.metadata =
            header.metadata.iter().map(|(key, value)| (key.clone(), value.to_string())).collect();
        model.gguf = Some(header.metadata);
    }
    let is_last_of_several = shard > 0 && shard + 1 == model.shards.len();
    let listed = model.gguf.as_ref().and_then(|keys| keys.get(gguf::ALL_TENSORS_KEY)?.as_u64());
    match listed.filter(|&listed| is_last_of_several && listed != model.tensors.len() as u64) {
        None => Ok(()),
        Some(listed) => Err(ErrorKind::IncompleteModel.because(format!(
            "the parts have {} tensors, and the first says {listed}; use the parts of one model only",
            model.tensors.len()
        ))),
    }
}

/// `start` has the header.
pub(super) fn add_array(model: &mut Model, file: usize, start: &[u8]) -> Result<()> {
    let npy::Header { dtype, shape, is_by_columns, data } = npy::parse_header(start, model.files[file].size)?;
    let array = Place { file, offset: data.start };
    let mut stored_shape = shape.clone();
    if is_by_columns {
        stored_shape.reverse();
    }
    let mut values: SharedValues = match Float::of(dtype) {
        Some(float) => Arc::new(Stored { array, float, shape: stored_shape }),
        None => Arc::new(Doubles { array, shape: stored_shape }),
    };
    if is_by_columns {
        let by_rows = (shape.len() == 2).then(|| Transpose::of(values).ok()).flatten();
        let message = "this array lies column by column, and is too large to be turned; save `numpy.ascontiguousarray` of it";
        values = by_rows.ok_or_else(|| ErrorKind::TooLarge.because(message))?;
    }

    let tensor = Tensor { dtype, blocks: None, shape, place: array, size: data.end - data.start };
    let is_converted = (is_by_columns || dtype == Dtype::F64) && tensor.size > 0;
    let derived = is_converted
        .then(|| (LONE_TENSOR.to_owned(), Derived { tensor: tensor.clone(), values: Some(values) }));
    model.array = Some(derived.into_iter().collect());
    add_tensor(model, LONE_TENSOR.to_owned(), tensor)
}

/// A part must be the one that its name says.
fn check_part(model: &Model, shard: usize, keys: &gguf::Metadata) -> Result<()> {
    let count = model.shards.len() as u64;
    let said = [PART_NUMBER_KEY, PART_COUNT_KEY].map(|key| keys.get(key)?.as_u64());
    if count == 1 || said == [Some(shard as u64), Some(count)] {
        return Ok(());
    }
    Err(ErrorKind::AmbiguousSource.because(format!(
        "by its name it is part {} of {count}, and by its header it is not; use the parts of one model only",
        shard + 1
    )))
}

fn add_tensor(model: &mut Model, name: String, tensor: Tensor) -> Result<()> {
    if let Some(earlier) = model.tensors.get(&name) {
        let other = &model.files[earlier.place.file].name;
        let message = format!("it is also in \"{other}\"; use the shards of one model only");
        return Err(ErrorKind::AmbiguousSource.because(message).in_tensor(&name));
    }
    model.tensors.insert(name, tensor);
    Ok(())
}
