//! A model in one file, or in several as `llama-gguf-split` makes them: the first has all keys, each has some whole
//! tensors, and llama.cpp finds the others by the first one's name.

use super::header::{ALIGNMENT, ALL_TENSORS_KEY, PART_COUNT_KEY, PART_NUMBER_KEY};
use super::metadata::Metadata;
use super::write::{Layout, Listed, preamble, write_descriptor};
use crate::base::{ErrorKind, Literal, Place, Result, size_of_at_least};

/// A writer and llama.cpp have them all open at once, and a process may often have only 1024 files.
const MAX_PARTS: usize = 500;

#[derive(Default)]
pub(crate) struct Parts {
    /// Of each file.
    pub sizes: Vec<u64>,
    /// Where each tensor starts.
    pub places: Vec<Place>,
    pub literals: Vec<Literal>,
}

/// `number` counts from 0.
pub(crate) fn part_name(stem: &str, number: usize, count: usize) -> String {
    format!("{stem}-{:05}-of-{count:05}.gguf", number + 1)
}

impl Parts {
    /// No file has more than `limit` bytes. A model that fits into one is not marked as split.
    pub fn new(metadata: &Metadata, tensors: &[Listed<'_>], limit: Option<u64>) -> Result<Self> {
        let mut parts = Self::default();
        let whole = Layout::new(0, metadata, tensors)?;
        let Some(limit) = limit.filter(|&limit| whole.file_size > limit) else {
            parts.push(whole);
            return Ok(parts);
        };
        let mut metadata = metadata.clone();
        // These keys are equally long whatever their values.
        metadata.extend(part_keys(0, 0, 0));
        let shares = share_out(&metadata, tensors, limit)?;
        for (number, share) in shares.iter().enumerate() {
            metadata.extend(part_keys(number, shares.len(), tensors.len()));
            parts.push(Layout::new(number, &std::mem::take(&mut metadata), share)?);
        }
        Ok(parts)
    }

    fn push(&mut self, layout: Layout) {
        self.sizes.push(layout.file_size);
        self.places.extend(layout.places);
        self.literals.extend(layout.literals);
    }
}

fn part_keys(number: usize, count: usize, tensors: usize) -> Metadata {
    let mut keys = Metadata::new();
    keys.insert(PART_NUMBER_KEY.to_owned(), (number as u16).into());
    keys.insert(PART_COUNT_KEY.to_owned(), (count as u16).into());
    keys.insert(ALL_TENSORS_KEY.to_owned(), (tensors as i32).into());
    keys
}

/// The two lengths that make up a file.
#[derive(Clone, Copy)]
struct Load {
    header: u64,
    data: u64,
}

impl Load {
    fn of_keys(metadata: &Metadata) -> Self {
        Self { header: preamble(metadata, 0).len() as u64, data: 0 }
    }

    fn with(self, tensor @ (_, tensor_type, shape): &Listed<'_>) -> Self {
        let mut descriptor = Vec::new();
        write_descriptor(tensor, 0, &mut descriptor);
        let size = tensor_type.size(shape).expect("the whole has been laid out");
        Self {
            header: self.header + descriptor.len() as u64,
            data: self.data + size.next_multiple_of(ALIGNMENT),
        }
    }

    fn file_size(self) -> u64 {
        self.header.next_multiple_of(ALIGNMENT) + self.data
    }
}

/// Fills each part before it starts the next. The first may be left without a tensor, which llama.cpp allows.
fn share_out<'a>(
    first_keys: &Metadata,
    tensors: &'a [Listed<'a>],
    limit: u64,
) -> Result<Vec<&'a [Listed<'a>]>> {
    let refuse =
        |cause: String| ErrorKind::InvalidOption.because(format!("invalid option \"split-size\": {cause}"));
    let mut load = Load::of_keys(first_keys);
    let empty = Load::of_keys(&part_keys(0, 0, 0));
    let alone = tensors.iter().map(|tensor| (empty.with(tensor).file_size(), Some(tensor.0)));
    let (least, largest) = alone.fold((load.file_size(), None), Ord::max);
    if least > limit {
        let largest = largest.map_or("the header".to_owned(), |name| format!("the tensor \"{name:.200}\""));
        return Err(refuse(format!(
            "{largest} cannot be cut, and needs a part of {least} bytes; allow at least {}",
            size_of_at_least(least)
        )));
    }

    let mut shares = Vec::new();
    let mut start = 0;
    for (index, tensor) in tensors.iter().enumerate() {
        if load.with(tensor).file_size() > limit {
            shares.push(&tensors[start..index]);
            (start, load) = (index, empty);
        }
        load = load.with(tensor);
    }
    shares.push(&tensors[start..]);
    if shares.len() > MAX_PARTS {
        let count = shares.len();
        return Err(refuse(format!(
            "it makes {count} parts, and the limit is {MAX_PARTS}; allow larger ones"
        )));
    }
    Ok(shares)
}
