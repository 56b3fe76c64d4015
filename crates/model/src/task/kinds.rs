//! The four kinds of task, behind one face.

use std::ops::Range;

use super::chunk::{Chunk, Pass, Scratch};
use super::concern::{Concern, NonFinite};
use super::convert::Convert;
use super::copy::CopyBytes;
use super::encode::{Encode, Encoding, Measurement};
use super::verify::Verify;
use crate::base::{Float, Place, Regions, Result, RunOptions};
use crate::scheme::whole_units;
use crate::source::Weight;
use crate::values::{Input, Needs, SharedValues};

/// Nothing here depends on the data, so a task's reads can be made ahead of its work.
#[derive(Clone)]
pub(crate) enum Task {
    Copy(CopyBytes),
    Convert(Convert),
    Encode(Encode),
    Verify(Box<Verify>),
}

impl Task {
    /// Writes a tensor as it is: its bytes or, if the file does not hold it in that form, its values.
    pub fn keep(weight: &Weight<'_>, target: Place, non_finite: NonFinite) -> Self {
        match weight.computed() {
            Some(values) => Self::convert(values.clone(), values.float(), target, non_finite),
            None => Self::Copy(CopyBytes {
                array: weight.place(),
                size: weight.source_bytes(),
                target,
                float: Float::of(weight.dtype).filter(|_| weight.blocks().is_none()),
                non_finite,
            }),
        }
    }

    pub fn convert(values: SharedValues, float: Float, target: Place, non_finite: NonFinite) -> Self {
        Self::Convert(Convert { values, float, target, non_finite })
    }

    /// The number of its values or, if it copies, of its bytes. A survey never has fewer than the pass that writes.
    pub fn len(&self, pass: Pass) -> u64 {
        match self {
            Self::Copy(copy) => copy.size,
            Self::Convert(convert) => convert.values.count(),
            Self::Encode(encode) if pass == Pass::Survey => encode.surveyed,
            Self::Encode(encode) => encode.count,
            Self::Verify(verify) => verify.len(),
        }
    }

    /// Whether it first looks at all of its values, and then reads them again.
    pub fn surveys(&self) -> bool {
        matches!(self, Self::Encode(encode) if encode.method.surveys())
    }

    /// The chunk of about `size` from `start`, unless that is the end.
    pub fn chunk_from(&self, pass: Pass, start: u64, size: u64) -> Option<Range<u64>> {
        if start >= self.len(pass) {
            return None;
        }
        let end = match self {
            Self::Copy(copy) => start + whole_units(size, copy.unit()),
            Self::Convert(convert) => start + whole_units(size, convert.values.grain()),
            Self::Encode(encode) => encode.chunk_end(start, size),
            Self::Verify(verify) => verify.chunk_end(start, size),
        };
        Some(start..end.min(self.len(pass)))
    }

    pub fn needs(&self, range: &Range<u64>, needs: &mut Needs) {
        match self {
            Self::Copy(copy) => needs.add(copy.array, range.clone()),
            Self::Convert(convert) => convert.values.needs(range, needs),
            Self::Encode(encode) => encode.values.needs(range, needs),
            Self::Verify(verify) => verify.needs(range, needs),
        }
    }

    pub fn start(&self, options: RunOptions) -> Worker {
        match self.clone() {
            Self::Copy(copy) => Worker::Copy(copy),
            Self::Convert(convert) => Worker::Convert(convert),
            Self::Encode(encode) => Worker::Encode(Box::new(Encoding::new(encode, options))),
            Self::Verify(verify) => Worker::Verify(verify),
        }
    }
}

/// A task under way.
pub(crate) enum Worker {
    Copy(CopyBytes),
    Convert(Convert),
    Encode(Box<Encoding>),
    Verify(Box<Verify>),
}

impl Worker {
    pub fn run(
        &mut self,
        chunk: &Chunk,
        input: &Input<'_>,
        scratch: &mut Scratch,
        output: &mut Regions,
    ) -> Result<Option<Concern>> {
        match self {
            Self::Copy(copy) => copy.run(chunk, input, output),
            Self::Convert(convert) => convert.run(chunk, input, scratch, output),
            Self::Encode(encoding) => encoding.run(chunk, input, scratch, output),
            Self::Verify(verify) => verify.run(chunk, input, scratch).map(|()| None),
        }
    }

    pub fn finish(self) -> Measurement {
        match self {
            Self::Copy(_) | Self::Convert(_) | Self::Verify(_) => Ok(None),
            Self::Encode(encoding) => encoding.measurement,
        }
    }
}
