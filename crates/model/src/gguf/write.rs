//! Lays a file out before any of its data exists.

use super::metadata::Scalar;
use super::{ALIGNMENT, MAGIC, Metadata, TensorType};
use crate::plan::Literal;
use crate::{ErrorKind, Result};

const VERSION: u32 = 3;

pub(crate) struct Descriptor<'a> {
    pub name: &'a str,
    pub stored: &'static TensorType,
    /// Slowest axis first, as everywhere outside the file.
    pub shape: &'a [u64],
}

pub(crate) struct Layout {
    /// The padding after each tensor, and last the header.
    pub literals: Vec<Literal>,
    /// Where each tensor starts in the file.
    pub offsets: Vec<u64>,
    pub file_size: u64,
}

impl Layout {
    pub fn new(metadata: &Metadata, tensors: &[Descriptor<'_>]) -> Result<Self> {
        let counts = [tensors.len(), metadata.len()].map(|count| (count as u64).to_le_bytes());
        let mut header = [MAGIC, &VERSION.to_le_bytes(), counts.as_flattened()].concat();
        // Readers that stop early look for the general keys.
        let (general, others): (Vec<_>, Vec<_>) =
            metadata.iter().partition(|(key, _)| key.starts_with("general."));
        for (key, value) in general.into_iter().chain(others) {
            key.as_str().write(&mut header);
            value.kind.write(&mut header);
            header.extend(&value.bytes);
        }

        let (mut spans, mut start) = (Vec::new(), 0_u64);
        for Descriptor { name, stored, shape } in tensors {
            name.write(&mut header);
            (shape.len() as u32).write(&mut header);
            header.extend(shape.iter().rev().flat_map(|extent| extent.to_le_bytes()));
            stored.id.write(&mut header);
            header.extend(start.to_le_bytes());
            let end = stored.size(shape).map(|size| start + size).filter(|&end| end < 1 << 62);
            let end =
                end.ok_or_else(|| ErrorKind::TooLarge.because("the output would take more than 2^62 bytes"))?;
            spans.push(start..end);
            start = end.next_multiple_of(ALIGNMENT);
        }
        header.resize(header.len().next_multiple_of(ALIGNMENT as usize), 0);

        let data_start = header.len() as u64;
        let padding = spans.iter().map(|span| {
            Literal::at(
                data_start + span.end,
                vec![0; (span.end.next_multiple_of(ALIGNMENT) - span.end) as usize],
            )
        });
        Ok(Self {
            literals: padding.chain([Literal::at(0, header)]).collect(),
            offsets: spans.iter().map(|span| data_start + span.start).collect(),
            file_size: data_start + start,
        })
    }
}
