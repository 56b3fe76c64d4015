//! Lays a tree out, with a hole for the data of each large tensor.
//!
//! A model that is too large for one file gets its large initializers into files beside it. Those within a branch stay,
//! because onnxruntime-web does not find them elsewhere.

use std::collections::BTreeMap;

use prost::Message as _;
use prost::encoding::{WireType, encode_key, encode_varint, encoded_len_varint, key_len};

use super::message::{Data, Message, tag};
use super::protos::TensorHead;
use crate::base::{Error, ErrorKind, Literal, Place, Result, size_of_at_least};

/// Below both protobuf's limit of 2 GiB and the largest buffer that a browser gives.
const MAX_FILE_BYTES: u64 = 2_000_000_000;
/// A writer has them all open at once.
const MAX_DATA_FILES: usize = 500;
const ALIGNMENT: u64 = 64;

/// As transformers.js names them. `number` counts from 0.
pub(crate) fn data_file_name(model_file: &str, number: usize) -> String {
    if number == 0 { format!("{model_file}_data") } else { format!("{model_file}_data_{number}") }
}

#[derive(Default)]
pub(crate) struct Layout {
    /// Of the model's own file, and then of each that has its data.
    pub sizes: Vec<u64>,
    /// Where a tensor's data goes, by its message's id.
    pub holes: BTreeMap<u32, Place>,
    pub literals: Vec<Literal>,
    first_file: usize,
}

impl Layout {
    /// `name` is that of the model's file, which has the number `first_file`. No file has more than `limit` bytes.
    pub fn new(mut model: Message, name: &str, first_file: usize, limit: Option<u64>) -> Result<Self> {
        let mut layout = Self { sizes: vec![0], first_file, ..Self::default() };
        let most = limit.map_or(MAX_FILE_BYTES, |limit| limit.min(MAX_FILE_BYTES));
        if size_of(&model) > most {
            layout.move_data_out(&mut model, name, most)?;
        }
        layout.sizes[0] = size_of(&model);
        if layout.sizes[0] > MAX_FILE_BYTES {
            return Err(ErrorKind::TooLarge.because(format!(
                "its nodes and branches would take {} bytes, and the limit is {MAX_FILE_BYTES}; export the weights as \
                 initializers of the main graph",
                layout.sizes[0]
            )));
        }
        let largest = layout.sizes.iter().copied().max().unwrap_or_default();
        if limit.is_some_and(|limit| largest > limit) {
            let least = size_of_at_least(largest);
            return Err(unfit_limit(format!(
                "the graph and each tensor must be in one file; allow at least {least}"
            )));
        }

        let mut open = Literal { place: Place::start_of(first_file), bytes: Vec::new() };
        layout.write(&model, &mut open);
        layout.literals.push(open);
        // The start of the model is written last, so that no unfinished file is valid.
        layout.literals.reverse();
        Ok(layout)
    }

    fn move_data_out(&mut self, model: &mut Message, name: &str, most: u64) -> Result<()> {
        let graphs = model.children.iter_mut().filter(|child| child.tag == tag::MODEL_GRAPH);
        let initializers =
            graphs.flat_map(|graph| &mut graph.children).filter(|child| child.tag == tag::GRAPH_INITIALIZER);
        for tensor in initializers {
            // Shapes are inferred before other files are read, so small tensors stay.
            let Some(Data { size, .. }) =
                tensor.data.take_if(|data| data.is_raw() && data.size >= Data::LARGE)
            else {
                continue;
            };
            let place = self.reserve(size, most)?;
            let location = data_file_name(name, place.file - self.first_file - 1);
            tensor.plain.extend(TensorHead::pointing_to(&location, place.offset, size).encode_to_vec());
            self.holes.insert(tensor.id, place);
        }
        Ok(())
    }

    /// Fills each file before it starts the next.
    fn reserve(&mut self, size: u64, most: u64) -> Result<Place> {
        let has_room = |used: &u64| used.next_multiple_of(ALIGNMENT) + size <= most;
        if !self.sizes[1..].last().is_some_and(has_room) {
            self.sizes.push(0);
        }
        let last = self.sizes.len() - 1;
        if last > MAX_DATA_FILES {
            return Err(unfit_limit(format!("it makes more than {MAX_DATA_FILES} files; allow larger ones")));
        }
        let end = Place { file: self.first_file + last, offset: self.sizes[last] };
        let padding = end.offset.next_multiple_of(ALIGNMENT) - end.offset;
        self.literals.push(Literal { place: end, bytes: vec![0; padding as usize] });
        self.sizes[last] += padding + size;
        Ok(end.plus(padding))
    }

    /// Adds to `open`, which each hole ends and starts anew.
    fn write(&mut self, message: &Message, open: &mut Literal) {
        open.bytes.extend_from_slice(&message.plain);
        for child in &message.children {
            begin_field(child.tag, size_of(child), &mut open.bytes);
            self.write(child, open);
        }
        if let Some(Data { tag, size, is_held: false, .. }) = message.data {
            begin_field(tag, size, &mut open.bytes);
            let hole = open.place.plus(open.bytes.len() as u64);
            self.holes.insert(message.id, hole);
            self.literals
                .push(std::mem::replace(open, Literal { place: hole.plus(size), bytes: Vec::new() }));
        }
    }
}

fn unfit_limit(cause: String) -> Error {
    ErrorKind::InvalidOption.because(format!("invalid option \"split-size\": {cause}"))
}

fn begin_field(tag: u32, length: u64, bytes: &mut Vec<u8>) {
    encode_key(tag, WireType::LengthDelimited, bytes);
    encode_varint(length, bytes);
}

fn size_of(message: &Message) -> u64 {
    let field = |tag, length: u64| length.saturating_add((key_len(tag) + encoded_len_varint(length)) as u64);
    let data = message.data.filter(|data| !data.is_held).map(|data| field(data.tag, data.size));
    let children = message.children.iter().map(|child| field(child.tag, size_of(child)));
    children.chain(data).fold(message.plain.len() as u64, u64::saturating_add)
}
