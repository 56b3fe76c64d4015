//! What every floor needs: errors, element types, buffers, places in files, and the report.

mod buffer;
mod checksum;
mod dtype;
mod error;
mod floats;
mod format;
mod json;
pub(crate) mod limits;
mod options;
mod place;
mod regions;
mod report;
mod text;

pub(crate) use buffer::Buffer;
pub(crate) use checksum::crc32;
pub use dtype::Dtype;
pub(crate) use dtype::element_count;
pub(crate) use error::Result;
pub use error::{Error, ErrorKind};
pub(crate) use floats::{Float, Floats, with_slice};
pub use format::Format;
pub(crate) use json::{check_json, parse_json};
pub use options::RunOptions;
pub use place::Extent;
pub(crate) use place::{Literal, Place};
pub(crate) use regions::Regions;
pub use report::{Accuracy, Effort, OutputFile, Report, TensorReport};
pub(crate) use report::{bits_per_weight, weight_count};
pub use text::printable;
pub(crate) use text::{list, size_of_at_least};
