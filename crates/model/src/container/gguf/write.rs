//! Lays a file out before any of its data exists.

use super::header::{ALIGNMENT, MAGIC};
use super::metadata::{Metadata, Scalar};
use super::types::TensorType;
use crate::base::{ErrorKind, Literal, Place, Result};

const VERSION: u32 = 3;

/// A tensor's name, type and shape.
pub(super) type Listed<'a> = (&'a str, &'a TensorType, &'a [u64]);

pub(super) struct Layout {
    /// The padding after each tensor, and last the header.
    pub literals: Vec<Literal>,
    /// Where each tensor starts.
    pub places: Vec<Place>,
    pub file_size: u64,
}

impl Layout {
    /// Of the output's file number `file`.
    pub fn new(file: usize, metadata: &Metadata, tensors: &[Listed<'_>]) -> Result<Self> {
        let mut header = preamble(metadata, tensors.len());

        // These count from the start of the data, which is only known once the header is whole.
        let mut spans = Vec::with_capacity(tensors.len());
        let mut start = 0_u64;
        for tensor @ (_, tensor_type, shape) in tensors {
            write_descriptor(tensor, start, &mut header);
            let Some(end) = tensor_type.size(shape).map(|size| start + size).filter(|&end| end < 1 << 62)
            else {
                return Err(ErrorKind::TooLarge.because("the output would take more than 2^62 bytes"));
            };
            spans.push(start..end);
            start = end.next_multiple_of(ALIGNMENT);
        }
        header.resize(header.len().next_multiple_of(ALIGNMENT as usize), 0);

        let data = Place { file, offset: header.len() as u64 };
        let mut literals = Vec::new();
        for span in spans.iter().filter(|span| !span.end.is_multiple_of(ALIGNMENT)) {
            let padding = span.end.next_multiple_of(ALIGNMENT) - span.end;
            literals.push(Literal { place: data.plus(span.end), bytes: vec![0; padding as usize] });
        }
        literals.push(Literal { place: Place::start_of(file), bytes: header });
        let places = spans.iter().map(|span| data.plus(span.start)).collect();
        Ok(Self { literals, places, file_size: data.offset + start })
    }
}

/// All of a header that comes before its list of tensors.
pub(super) fn preamble(metadata: &Metadata, tensors: usize) -> Vec<u8> {
    let mut header = MAGIC.to_vec();
    VERSION.write(&mut header);
    header.extend((tensors as u64).to_le_bytes());
    header.extend((metadata.len() as u64).to_le_bytes());
    write_metadata(metadata, &mut header);
    header
}

pub(super) fn write_descriptor((name, tensor_type, shape): &Listed<'_>, start: u64, header: &mut Vec<u8>) {
    name.write(header);
    (shape.len() as u32).write(header);
    header.extend(shape.iter().rev().flat_map(|extent| extent.to_le_bytes()));
    tensor_type.id.write(header);
    header.extend(start.to_le_bytes());
}

fn write_metadata(metadata: &Metadata, header: &mut Vec<u8>) {
    // Readers that stop early look for the general keys.
    let (general, others): (Vec<_>, Vec<_>) =
        metadata.iter().partition(|(key, _)| key.starts_with("general."));
    for (key, value) in general.into_iter().chain(others) {
        key.as_str().write(header);
        value.kind.write(header);
        header.extend(&value.bytes);
    }
}
