//! Reads and validates a header, without the data.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::foreign;
use super::header::{Descriptor, METADATA_KEY, Metadata, PREFIX_BYTES};
use crate::base::limits::{self, MAX_HEADER_BYTES, MAX_JSON_VALUES, MAX_RANK, MAX_TENSORS};
use crate::base::{Error, ErrorKind, Result, check_json};

#[derive(Default)]
pub(crate) struct Header {
    pub metadata: Metadata,
    pub tensors: BTreeMap<String, Descriptor>,
    /// The limit that it has passed.
    excess: Option<Error>,
}

/// The header's length, from the file's first eight bytes, or all of a shorter file.
pub(crate) fn header_length(name: &str, start: &[u8], file_size: u64) -> Result<u64> {
    let length = start.try_into().map(u64::from_le_bytes).ok();
    if let Some(length @ 2..=MAX_HEADER_BYTES) = length {
        if PREFIX_BYTES + length > file_size {
            return Err(Error::truncated(format_args!("at least {}", PREFIX_BYTES + length), file_size));
        }
        return Ok(length);
    }
    if let Some(description) = foreign::describe(start).or_else(|| foreign::describe_name(name)) {
        return Err(ErrorKind::ForeignFile.because(description));
    }
    Err(match length {
        None => Error::truncated(format_args!("more than {PREFIX_BYTES}"), file_size),
        Some(0) => ErrorKind::ForeignFile.because(
            "this is not a safetensors file: it starts with a header length of 0, as an unfinished download does; download or save it again",
        ),
        // Few other files start with four bytes of anything and then four of zeros.
        Some(length @ ..=0xffff_ffff) => ErrorKind::ForeignFile.because(format!(
            "this is not a safetensors file that can be read: it starts with a header length of {length}, which must be \
             from 2 to {MAX_HEADER_BYTES}; download or save it again"
        )),
        Some(_) => ErrorKind::ForeignFile.because(foreign::UNKNOWN),
    })
}

pub(crate) fn parse_header(json: &[u8], file_size: u64) -> Result<Header> {
    check_json(json, "values in its header", MAX_JSON_VALUES)?;
    let header: Header = serde_json::from_slice(json).map_err(invalid)?;
    if let Some(error) = header.excess {
        return Err(error);
    }
    let mut by_offset: Vec<_> = header.tensors.iter().collect();
    by_offset.sort_by_key(|(_, tensor)| tensor.data_offsets);
    let mut position = 0;
    for (name, tensor) in by_offset {
        position = check_tensor(tensor, position).map_err(|error| error.in_tensor(name))?;
    }
    let expected = u128::from(PREFIX_BYTES) + json.len() as u128 + u128::from(position);
    match u128::from(file_size).checked_sub(expected) {
        Some(0) => Ok(header),
        None => Err(Error::truncated(expected, file_size)),
        Some(extra) => Err(ErrorKind::TrailingBytes.because(format!(
            "the file has extra bytes after its last tensor: it has {file_size} bytes, {extra} more than the \
             {expected} that its header describes; download or save it again"
        ))),
    }
}

/// Returns where the next tensor must start.
fn check_tensor(tensor: &Descriptor, position: u64) -> Result<u64> {
    let Descriptor { dtype, shape, data_offsets: [start, end] } = tensor;
    limits::check("axes", shape.len() as u64, MAX_RANK)?;
    if *start != position {
        return Err(invalid(format_args!(
            "its data starts at {start}, but the data before it ends at {position}"
        )));
    }
    match dtype.size(shape) {
        Some(size) if end.checked_sub(*start) == Some(size) => Ok(*end),
        Some(size) => {
            Err(invalid(format_args!("{dtype} {shape:?} takes {size} bytes, but lies from {start} to {end}")))
        }
        None => Err(invalid(format_args!("{dtype} {shape:?} is too large, or not a whole number of bytes"))),
    }
}

fn invalid(cause: impl fmt::Display) -> Error {
    ErrorKind::InvalidHeader
        .because(format!("invalid safetensors header: {cause}; download or save the file again"))
}

// Written by hand because a map would let the second of two equal names silently replace the first.
impl<'de> Deserialize<'de> for Header {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Header {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object of tensors")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> std::result::Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            let within =
                |cause: &dyn fmt::Display| de::Error::custom(format_args!("\"{key:.200}\": {cause}"));
            if key == METADATA_KEY {
                let json = map.next_value::<&RawValue>()?.get().as_bytes();
                self.excess = check_json(json, "entries of metadata", MAX_TENSORS).err();
                if self.excess.is_some() {
                    break;
                }
                let metadata: Option<Metadata> =
                    serde_json::from_slice(json).map_err(|error| within(&error))?;
                self.metadata.extend(metadata.into_iter().flatten());
                continue;
            }
            let tensor = map.next_value().map_err(|error| within(&error))?;
            if self.tensors.insert(key.clone(), tensor).is_some() {
                return Err(within(&"the name is used twice"));
            }
            if self.tensors.len() as u64 > MAX_TENSORS {
                break;
            }
        }
        // Past a limit, the rest is only counted.
        let mut tensors = self.tensors.len() as u64;
        while map.next_entry::<IgnoredAny, IgnoredAny>()?.is_some() {
            tensors += 1;
        }
        self.excess = self.excess.or(limits::check("tensors", tensors, MAX_TENSORS).err());
        Ok(self)
    }
}
