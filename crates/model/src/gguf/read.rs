//! Reads and validates a header, whose length is only known at its end.

use std::collections::BTreeMap;
use std::fmt;

use super::metadata::{ARRAY, STRING, width};
use super::{ALIGNMENT, ALIGNMENT_KEY, Kind, MAGIC, Metadata, TYPES, Value};
use crate::limits::{self, MAX_HEADER_BYTES, MAX_TENSORS};
use crate::source::{Place, Tensor};
use crate::{Dtype, Error, ErrorKind, Result};

const MAX_KEYS: u64 = 1 << 16;
/// The format's own limit on a key, which is far above that on a tensor's name.
const MAX_NAME_BYTES: u64 = 65_535;
/// The format's own limit.
pub(crate) const MAX_RANK: u32 = 4;

pub(crate) struct Header {
    pub metadata: Metadata,
    pub tensors: BTreeMap<String, Tensor>,
}

pub(crate) enum Parsed {
    Whole(Header),
    /// The header has at least so many bytes.
    Needs(u64),
}

/// Parses the first bytes of the source file number `file`.
pub(crate) fn parse_header(start: &[u8], file: usize, file_size: u64) -> Result<Parsed> {
    match (Cursor { bytes: start, position: 0 }).header(file, file_size) {
        Ok(header) => Ok(Parsed::Whole(header)),
        Err(Stop::Invalid(error)) => Err(error),
        Err(Stop::Short(needed)) if needed > file_size => {
            Err(Error::truncated(format!("at least {needed}"), file_size))
        }
        Err(Stop::Short(needed)) => {
            limits::check("bytes of header", needed, MAX_HEADER_BYTES).map(|()| Parsed::Needs(needed))
        }
    }
}

enum Stop {
    Short(u64),
    Invalid(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Invalid(error)
    }
}

type Reading<T> = std::result::Result<T, Stop>;

struct Cursor<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Cursor<'a> {
    fn header(mut self, file: usize, file_size: u64) -> Reading<Header> {
        if self.take(4)? != MAGIC {
            return Err(invalid("it does not start with \"GGUF\"").into());
        }
        let cause = match self.u32()? {
            2 | 3 => None,
            swapped if swapped.trailing_zeros() >= 24 && swapped > 0 => Some("is big-endian".to_owned()),
            version => Some(format!("has GGUF version {version}")),
        };
        if let Some(cause) = cause {
            let message = format!("the file {cause}, and this release reads little-endian versions 2 and 3");
            return Err(ErrorKind::UnknownVersion.because(message).into());
        }
        let (tensor_count, key_count) = (self.count("tensors", MAX_TENSORS)?, self.count("keys", MAX_KEYS)?);

        let mut metadata = Metadata::new();
        for _ in 0..key_count {
            let key = self.name()?;
            if metadata.insert(key.to_owned(), self.value()?).is_some() {
                return Err(invalid(format_args!("the key \"{key}\" is used twice")).into());
            }
        }
        let alignment = metadata.get(ALIGNMENT_KEY).map_or(Some(ALIGNMENT), Value::as_u64);
        let alignment = alignment.filter(|alignment| alignment.is_power_of_two() && *alignment < 1 << 32);
        let alignment = alignment.ok_or_else(|| invalid("its alignment is not a power of two"))?;

        let (mut tensors, mut end) = (BTreeMap::new(), 0_u64);
        for _ in 0..tensor_count {
            let name = self.name()?;
            let tensor = self.tensor(name, file, end.next_multiple_of(alignment))?;
            end = (tensor.place.offset + tensor.size).min(1 << 62);
            if tensors.insert(name.to_owned(), tensor).is_some() {
                return Err(invalid("the name is used twice").in_tensor(name).into());
            }
        }
        let data_start = (self.position as u64).next_multiple_of(alignment);
        if end > 0 && data_start + end > file_size {
            return Err(Error::truncated(data_start + end, file_size).into());
        }
        tensors.values_mut().for_each(|tensor| tensor.place.offset += data_start);
        Ok(Header { metadata, tensors })
    }

    fn tensor(&mut self, name: &str, file: usize, expected_offset: u64) -> Reading<Tensor> {
        let refuse = |error: Error| Stop::Invalid(error.in_tensor(name));
        let rank = self.u32()?;
        if rank > MAX_RANK {
            return Err(refuse(invalid(format_args!(
                "it has {rank} axes, and the format allows {MAX_RANK}"
            ))));
        }
        let mut shape = (0..rank).map(|_| self.u64()).collect::<Reading<Vec<_>>>()?;
        shape.reverse();
        let (id, offset) = (self.u32()?, self.u64()?);
        let stored = TYPES.iter().find(|known| known.id == id).ok_or_else(|| {
            refuse(
                ErrorKind::UnknownScheme
                    .because(format!("this release does not know ggml's type {id}; update fewbits")),
            )
        })?;
        let size = stored.size(&shape).ok_or_else(|| {
            refuse(invalid(format_args!("{} {shape:?} is too large, or not whole blocks", stored.name)))
        })?;
        if offset != expected_offset {
            return Err(refuse(invalid(format_args!(
                "its data starts at {offset}, but should at {expected_offset}"
            ))));
        }
        let (dtype, blocks) = match stored.kind {
            Kind::Plain(dtype) => (dtype, None),
            _ => (Dtype::F32, Some(stored)),
        };
        Ok(Tensor { dtype, blocks, shape, place: Place { file, offset }, size })
    }

    fn value(&mut self) -> Reading<Value> {
        let (kind, start) = (self.u32()?, self.position);
        let (element, count) = if kind == ARRAY { (self.u32()?, self.u64()?) } else { (kind, 1) };
        match (element, width(element)) {
            (STRING, _) => {
                // Each has a length, so a false count shows before the loop.
                self.need(count.saturating_mul(8))?;
                (0..count).try_for_each(|_| self.string().map(drop))?;
            }
            (_, Some(width)) => drop(self.take(count.saturating_mul(width))?),
            _ => return Err(invalid(format_args!("a value has the type {element}")).into()),
        }
        Ok(Value { kind, bytes: self.bytes[start..self.position].to_vec() })
    }

    fn count(&mut self, what: &str, limit: u64) -> Reading<u64> {
        let count = self.u64()?;
        limits::check(what, count, limit)?;
        Ok(count)
    }

    fn name(&mut self) -> Reading<&'a str> {
        let length = self.count("bytes in a name", MAX_NAME_BYTES)?;
        Ok(str::from_utf8(self.take(length)?).map_err(|_| invalid("a name is not UTF-8"))?)
    }

    fn string(&mut self) -> Reading<&'a [u8]> {
        let length = self.u64()?;
        self.take(length)
    }

    fn u32(&mut self) -> Reading<u32> {
        self.take(4).map(bytemuck::pod_read_unaligned)
    }

    fn u64(&mut self) -> Reading<u64> {
        self.take(8).map(bytemuck::pod_read_unaligned)
    }

    fn take(&mut self, length: u64) -> Reading<&'a [u8]> {
        let start = self.position;
        self.position = self.need(length)?;
        Ok(&self.bytes[start..self.position])
    }

    fn need(&self, length: u64) -> Reading<usize> {
        let end = length.saturating_add(self.position as u64);
        if end > self.bytes.len() as u64 { Err(Stop::Short(end)) } else { Ok(end as usize) }
    }
}

fn invalid(cause: impl fmt::Display) -> Error {
    ErrorKind::InvalidHeader.because(format!("invalid GGUF header: {cause}; download or make the file again"))
}
