//! The header of NumPy's `.npy`, which is a dictionary in Python's syntax.

use std::ops::Range;

use crate::base::limits::{self, MAX_RANK};
use crate::base::{Dtype, Error, ErrorKind, Result};

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

/// So much of a file's start holds any header that NumPy writes for floats.
pub(crate) const START_BYTES: u64 = 4096;

pub(crate) struct Header {
    pub dtype: Dtype,
    pub shape: Vec<u64>,
    /// Whether the first axis is the fastest, as in Fortran.
    pub is_by_columns: bool,
    pub data: Range<u64>,
}

/// From [`START_BYTES`] of a file, or all of a shorter one.
pub(crate) fn parse_header(start: &[u8], file_size: u64) -> Result<Header> {
    let (text_start, length) = match start[MAGIC.len()..] {
        [1, _, a, b, ..] => (10, u64::from(u16::from_le_bytes([a, b]))),
        [2 | 3, _, a, b, c, d, ..] => (12, u64::from(u32::from_le_bytes([a, b, c, d]))),
        [0 | 4.., ..] => return Err(invalid("its version is unknown")),
        _ => return Err(Error::truncated("more", file_size)),
    };
    let data_start = text_start + length;
    if data_start > file_size {
        return Err(Error::truncated(format_args!("at least {data_start}"), file_size));
    }
    limits::check("bytes in its header", data_start, START_BYTES)?;
    let text = String::from_utf8_lossy(&start[text_start as usize..data_start as usize])
        .replace([' ', '\'', '"'], "");
    let value = |key: &str, end: &[char]| text.split_once(key)?.1.split(end).next();

    let dtype = match value("descr:", &[',', '}']).ok_or_else(|| invalid("it has no type"))? {
        "<f2" => Dtype::F16,
        "<f4" => Dtype::F32,
        "<f8" => Dtype::F64,
        other => {
            return Err(ErrorKind::UnsupportedModel.because(format!(
                "this NumPy array has the type \"{other:.20}\", and not little-endian floats; save \
                 `numpy.stack(vectors).astype(\"float32\")`"
            )));
        }
    };
    let extents = value("shape:(", &[')']).ok_or_else(|| invalid("it has no shape"))?.split_terminator(',');
    let shape = extents.map(|extent| extent.parse().map_err(invalid)).collect::<Result<Vec<u64>>>()?;
    limits::check("axes", shape.len() as u64, MAX_RANK)?;
    let is_by_columns = match value("fortran_order:", &[',', '}']) {
        Some("True") => shape.len() > 1,
        Some("False") => false,
        _ => return Err(invalid("it has no order")),
    };

    let end = dtype.size(&shape).and_then(|size| size.checked_add(data_start));
    match end.ok_or_else(|| invalid("its shape is too large"))? {
        end if end > file_size => Err(Error::truncated(end, file_size)),
        end if end < file_size => Err(ErrorKind::TrailingBytes.because(format!(
            "the file has {file_size} bytes, but its array ends at {end}; join all vectors into one array, and save that"
        ))),
        end => Ok(Header { dtype, shape, is_by_columns, data: data_start..end }),
    }
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    ErrorKind::InvalidHeader
        .because(format!("invalid header of a NumPy array: {cause}; save it again with `numpy.save`"))
}
