//! Reads and validates a header, whose length is only known at its end.

use std::collections::BTreeMap;
use std::fmt;

use super::header::{ALIGNMENT, ALIGNMENT_KEY, Descriptor, Header, MAGIC, MAX_RANK};
use super::metadata::{ARRAY, Metadata, STRING, Value, width};
use super::types::TensorType;
use crate::base::limits::{self, MAX_HEADER_BYTES, MAX_TENSORS};
use crate::base::{Error, ErrorKind, Result};

const MAX_KEYS: u64 = 1 << 16;
/// The format's own limit on a key, which is far above that on a tensor's name.
const MAX_NAME_BYTES: u64 = 65_535;

pub(crate) enum Parsed {
    Whole(Header),
    /// The header has at least so many bytes.
    Needs(u64),
}

/// Parses the first bytes of a file.
pub(crate) fn parse_header(start: &[u8], file_size: u64) -> Result<Parsed> {
    let cursor = Cursor { bytes: start, position: 0 };
    match cursor.header(file_size) {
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

/// Why parsing has stopped.
enum Stop {
    /// It needs so many bytes.
    Short(u64),
    Invalid(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Invalid(error)
    }
}

type Parsing<T> = std::result::Result<T, Stop>;

struct Cursor<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Cursor<'a> {
    fn header(mut self, file_size: u64) -> Parsing<Header> {
        self.check_version()?;
        let tensor_count = self.count("tensors", MAX_TENSORS)?;
        let key_count = self.count("keys", MAX_KEYS)?;
        let metadata = self.metadata(key_count)?;
        let alignment = alignment_of(&metadata)?;

        let mut tensors = BTreeMap::new();
        let mut data_size = 0_u64;
        for _ in 0..tensor_count {
            let name = self.name()?;
            let tensor = self.descriptor(name, data_size.next_multiple_of(alignment))?;
            // No file is this long, and the next sum cannot overflow.
            data_size = (tensor.offset + tensor.size).min(1 << 62);
            if tensors.insert(name.to_owned(), tensor).is_some() {
                return Err(invalid("the name is used twice").in_tensor(name).into());
            }
        }
        let data_start = (self.position as u64).next_multiple_of(alignment);
        if data_size > 0 && data_start + data_size > file_size {
            return Err(Error::truncated(data_start + data_size, file_size).into());
        }
        for tensor in tensors.values_mut() {
            tensor.offset += data_start;
        }
        Ok(Header { metadata, tensors })
    }

    fn check_version(&mut self) -> Parsing<()> {
        if self.take(4)? != MAGIC {
            return Err(invalid("it does not start with \"GGUF\"").into());
        }
        let cause = match self.u32()? {
            2 | 3 => return Ok(()),
            swapped if (1..256).contains(&swapped.swap_bytes()) => "is big-endian".to_owned(),
            version => format!("has GGUF version {version}"),
        };
        let message = format!("the file {cause}, and this release reads little-endian versions 2 and 3");
        Err(ErrorKind::UnknownVersion.because(message).into())
    }

    fn metadata(&mut self, key_count: u64) -> Parsing<Metadata> {
        let mut metadata = Metadata::new();
        for _ in 0..key_count {
            let key = self.name()?;
            if metadata.insert(key.to_owned(), self.value()?).is_some() {
                return Err(invalid(format_args!("the key \"{key}\" is used twice")).into());
            }
        }
        Ok(metadata)
    }

    /// Its offset still counts from the start of the data.
    fn descriptor(&mut self, name: &str, expected_offset: u64) -> Parsing<Descriptor> {
        let refuse = |error: Error| Err(Stop::Invalid(error.in_tensor(name)));
        let rank = self.u32()?;
        if rank > MAX_RANK {
            return refuse(invalid(format_args!("it has {rank} axes, and the format allows {MAX_RANK}")));
        }
        let mut shape = (0..rank).map(|_| self.u64()).collect::<Parsing<Vec<_>>>()?;
        shape.reverse();
        let id = self.u32()?;
        let offset = self.u64()?;
        let Some(tensor_type) = TensorType::with_id(id) else {
            let message = format!("this release does not know ggml's type {id}; update fewbits");
            return refuse(ErrorKind::UnknownScheme.because(message));
        };
        let Some(size) = tensor_type.size(&shape) else {
            let type_name = tensor_type.name;
            return refuse(invalid(format_args!("{type_name} {shape:?} is too large, or not whole blocks")));
        };
        if offset != expected_offset {
            return refuse(invalid(format_args!(
                "its data starts at {offset}, but should at {expected_offset}"
            )));
        }
        Ok(Descriptor { tensor_type, shape, offset, size })
    }

    fn value(&mut self) -> Parsing<Value> {
        let kind = self.u32()?;
        let start = self.position;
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

    fn count(&mut self, what: &str, limit: u64) -> Parsing<u64> {
        let count = self.u64()?;
        limits::check(what, count, limit)?;
        Ok(count)
    }

    fn name(&mut self) -> Parsing<&'a str> {
        let length = self.count("bytes in a name", MAX_NAME_BYTES)?;
        Ok(str::from_utf8(self.take(length)?).map_err(|_| invalid("a name is not UTF-8"))?)
    }

    fn string(&mut self) -> Parsing<&'a [u8]> {
        let length = self.u64()?;
        self.take(length)
    }

    fn u32(&mut self) -> Parsing<u32> {
        self.take(4).map(bytemuck::pod_read_unaligned)
    }

    fn u64(&mut self) -> Parsing<u64> {
        self.take(8).map(bytemuck::pod_read_unaligned)
    }

    fn take(&mut self, length: u64) -> Parsing<&'a [u8]> {
        let start = self.position;
        self.position = self.need(length)?;
        Ok(&self.bytes[start..self.position])
    }

    /// Where the next `length` bytes end, if they are there.
    fn need(&self, length: u64) -> Parsing<usize> {
        let end = length.saturating_add(self.position as u64);
        if end > self.bytes.len() as u64 { Err(Stop::Short(end)) } else { Ok(end as usize) }
    }
}

fn alignment_of(metadata: &Metadata) -> Result<u64> {
    let Some(value) = metadata.get(ALIGNMENT_KEY) else { return Ok(ALIGNMENT) };
    let is_valid = |alignment: &u64| alignment.is_power_of_two() && *alignment < 1 << 32;
    value.as_u64().filter(is_valid).ok_or_else(|| invalid("its alignment is not a power of two"))
}

fn invalid(cause: impl fmt::Display) -> Error {
    ErrorKind::InvalidHeader.because(format!("invalid GGUF header: {cause}; download or make the file again"))
}
