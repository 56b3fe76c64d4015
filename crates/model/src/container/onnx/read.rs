//! Reads a file into a tree, and skips over the data of its large tensors.

use prost::encoding::{WireType, decode_key, decode_varint};

use super::message::{Data, Kind, Message, damaged, tag};
use crate::base::limits::{
    self, MAX_HEADER_BYTES, MAX_ONNX_DEPTH, MAX_ONNX_FIELDS, MAX_ONNX_MESSAGES, MAX_RANK,
};
use crate::base::{Error, ErrorKind, Extent, Place, Result};

/// What is read after a skip, which mostly covers all up to the next large tensor. It doubles until the next skip.
const FIRST_READ: u64 = 1 << 15;
const LONGEST_READ: u64 = 1 << 22;

const LONGEST_VARINT: u64 = 10;

/// Whether a file that is no safetensors or GGUF file starts as a model does: with its IR version, and mostly
/// then with text, the graph or the opset.
pub(crate) fn may_be_onnx(start: &[u8], is_named_so: bool) -> bool {
    match start {
        [0x08, 3..=20, 0x12 | 0x1a | 0x22 | 0x28 | 0x32 | 0x3a | 0x42 | 0x72, ..] => true,
        [0x08, ..] => is_named_so,
        _ => false,
    }
}

pub(crate) struct Skimmer {
    file: usize,
    size: u64,
    /// The messages that have begun, from the model down, each with its end.
    open: Vec<(Message, u64)>,
    /// Where the next field starts.
    position: u64,
    /// What has been read, up to `window_end`.
    window: Vec<u8>,
    window_end: u64,
    next_read: u64,
    messages: u32,
    fields: u64,
    held_bytes: u64,
}

/// The start of a field.
struct Field {
    tag: u32,
    wire_type: WireType,
    /// Where its contents start and end.
    start: u64,
    end: u64,
}

impl Skimmer {
    pub fn new(file: usize, size: u64) -> Self {
        Self {
            file,
            size,
            open: vec![(Message::new(Kind::Model, 0, 0, Vec::new()), size)],
            position: 0,
            window: Vec::new(),
            window_end: 0,
            next_read: FIRST_READ,
            messages: 1,
            fields: 0,
            held_bytes: 0,
        }
    }

    pub fn wants(&self) -> Option<Extent> {
        let len = self.next_read.min(self.size - self.window_end) as usize;
        (self.position < self.size).then_some(Extent { file: self.file, offset: self.window_end, len })
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Result<()> {
        self.window.extend_from_slice(bytes);
        self.window_end += bytes.len() as u64;
        while self.take_field()? {}

        if self.position > self.window_end {
            self.window.clear();
            self.window_end = self.position;
            self.next_read = FIRST_READ;
        } else {
            self.window.drain(..self.window.len() - self.unread().len());
            self.next_read = (2 * self.next_read).min(LONGEST_READ);
        }
        Ok(())
    }

    /// The tree, and the first id that it lacks.
    pub fn finish(mut self) -> Result<(Message, u32)> {
        let (model, _) = self.open.swap_remove(0);
        let lacking = match model.children_in(tag::MODEL_GRAPH).count() {
            0 => "graph",
            1 if model.children_in(tag::MODEL_OPERATOR_SET).next().is_none() => "opset",
            1 => return Ok((model, self.messages)),
            _ => return Err(damaged("it has several graphs")),
        };
        Err(ErrorKind::Truncated.because(format!(
            "the file is truncated, or no ONNX model: it has no {lacking}; download it again"
        )))
    }

    fn unread(&self) -> &[u8] {
        let count = self.window_end.saturating_sub(self.position) as usize;
        &self.window[self.window.len() - count..]
    }

    /// Returns false at the end, or if it must read more first.
    fn take_field(&mut self) -> Result<bool> {
        self.close_messages();
        let Some(field) = self.peek()? else { return Ok(false) };
        let kind = self.open[self.open.len() - 1].0.kind;
        let is_run = field.wire_type == WireType::LengthDelimited;
        if let Some(child) = kind.of_child(field.tag) {
            return self.begin(child, &field).map(|()| true);
        }
        match (kind, field.tag) {
            (Kind::Model, tag::MODEL_TRAINING) => {
                let message =
                    "it has graphs for training, which would not survive; export the model for inference";
                Err(ErrorKind::UnsupportedModel.because(message))
            }
            (Kind::Tensor, tag::TENSOR_DIMS) if field.end - field.start > MAX_RANK * LONGEST_VARINT => {
                Err(damaged("a tensor has too many axes"))
            }
            (Kind::Tensor, tag::TENSOR_RAW | tag::TENSOR_FLOATS | tag::TENSOR_DOUBLES)
            | (Kind::Tensor, tag::TENSOR_INT32S | tag::TENSOR_INT64S | tag::TENSOR_UINT64S)
                if is_run && field.end > field.start =>
            {
                self.take_data(&field)
            }
            _ => self.hold(&field),
        }
    }

    fn close_messages(&mut self) {
        while self.open.len() > 1
            && let Some((child, _)) = self.open.pop_if(|(_, end)| *end == self.position)
        {
            self.current().children.push(child);
        }
    }

    fn current(&mut self) -> &mut Message {
        &mut self.open.last_mut().expect("the model stays open").0
    }

    /// There is none at the end, or before enough has been read.
    fn peek(&self) -> Result<Option<Field>> {
        let message_end = self.open[self.open.len() - 1].1;
        let wanted = (message_end - self.position).min(2 * LONGEST_VARINT) as usize;
        let Some(head) = self.unread().get(..wanted).filter(|head| !head.is_empty()) else { return Ok(None) };

        let mut rest = head;
        let overrun = |end: u64| match self.open.len() {
            1 => Error::truncated(format_args!("at least {end}"), self.size),
            _ => damaged(format_args!("the field at byte {} is longer than its message", self.position)),
        };
        let invalid = |cause| damaged(format_args!("at byte {}, {cause}", self.position));
        let (tag, wire_type) = decode_key(&mut rest).map_err(invalid)?;
        let length = match wire_type {
            WireType::Varint | WireType::LengthDelimited if rest.iter().all(|byte| *byte >= 0x80) => {
                return Err(overrun(message_end + 1));
            }
            WireType::Varint => decode_varint(&mut rest).map(|_| 0).map_err(invalid)?,
            WireType::LengthDelimited => decode_varint(&mut rest).map_err(invalid)?,
            WireType::ThirtyTwoBit => 4,
            WireType::SixtyFourBit => 8,
            WireType::StartGroup | WireType::EndGroup => {
                return Err(damaged(format_args!("the field at byte {} has no type of ONNX", self.position)));
            }
        };
        let start = self.position + (head.len() - rest.len()) as u64;
        match start.saturating_add(length) {
            end if end > message_end => Err(overrun(end)),
            end => Ok(Some(Field { tag, wire_type, start, end })),
        }
    }

    fn begin(&mut self, kind: Kind, field: &Field) -> Result<()> {
        if field.wire_type != WireType::LengthDelimited {
            return Err(damaged(format_args!("the field at byte {} should be a message", self.position)));
        }
        limits::check("levels of messages", self.open.len() as u64, MAX_ONNX_DEPTH)?;
        limits::check("nodes, attributes and tensors or more", self.messages.into(), MAX_ONNX_MESSAGES)?;
        self.open.push((Message::new(kind, self.messages, field.tag, Vec::new()), field.end));
        self.messages += 1;
        self.position = field.start;
        Ok(())
    }

    fn take_data(&mut self, field: &Field) -> Result<bool> {
        if self.current().data.is_some() {
            return Err(damaged(format_args!("at byte {}, a tensor has its data twice", self.position)));
        }
        let size = field.end - field.start;
        let is_held = size < Data::LARGE;
        if is_held && !self.hold(field)? {
            return Ok(false);
        }
        let place = Place { file: self.file, offset: field.start };
        self.current().data = Some(Data { tag: field.tag, place, size, is_held });
        self.position = field.end;
        Ok(true)
    }

    /// Adds a field to the plain ones, unless more must be read first.
    fn hold(&mut self, field: &Field) -> Result<bool> {
        let length = field.end - self.position;
        limits::check(
            "bytes or more beside its weights",
            self.held_bytes.saturating_add(length),
            MAX_HEADER_BYTES,
        )?;
        limits::check("fields or more", self.fields, MAX_ONNX_FIELDS)?;
        if field.end > self.window_end {
            return Ok(false);
        }
        let start = self.window.len() - self.unread().len();
        let (message, _) = self.open.last_mut().expect("the model stays open");
        message.plain.extend_from_slice(&self.window[start..][..length as usize]);
        self.held_bytes += length;
        self.fields += 1;
        self.position = field.end;
        Ok(true)
    }
}
