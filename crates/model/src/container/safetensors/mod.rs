//! The safetensors container, with every size and offset in `u64`.
//!
//! The `safetensors` crate counts bits in a `usize`, so on wasm32 it cannot describe a tensor of 512 MiB.

mod estimate;
mod foreign;
mod header;
mod read;
mod write;

pub(crate) use estimate::Estimate;
pub(crate) use foreign::describe_name;
pub(crate) use header::{Metadata, PREFIX_BYTES};
pub(crate) use read::{header_length, parse_header};
pub(crate) use write::{Layout, Shapes};
