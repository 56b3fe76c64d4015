//! Lays a file out before any of its data exists.

use super::header::{ALIGNMENT, MAGIC};
use super::metadata::{Metadata, Scalar};
use super::types::TensorType;
use crate::base::{ErrorKind, Literal, Place, Result};

const VERSION: u32 = 3;

pub(crate) struct Layout {
    /// The padding after each tensor, and last the header.
    pub literals: Vec<Literal>,
    /// Where each tensor starts.
    pub places: Vec<Place>,
    pub file_size: u64,
}

impl Layout {
    /// Of the output's file number `file`. Each tensor is given by its name, its type and its shape.
    pub fn new(file: usize, metadata: &Metadata, tensors: &[(&str, &TensorType, &[u64])]) -> Result<Self> {
        let mut header = MAGIC.to_vec();
        VERSION.write(&mut header);
        header.extend((tensors.len() as u64).to_le_bytes());
        header.extend((metadata.len() as u64).to_le_bytes());
        write_metadata(metadata, &mut header);

        // These count from the start of the data, which is only known once the header is whole.
        let mut spans = Vec::with_capacity(tensors.len());
        let mut start = 0_u64;
        for (name, tensor_type, shape) in tensors {
            name.write(&mut header);
            (shape.len() as u32).write(&mut header);
            header.extend(shape.iter().rev().flat_map(|extent| extent.to_le_bytes()));
            tensor_type.id.write(&mut header);
            header.extend(start.to_le_bytes());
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
