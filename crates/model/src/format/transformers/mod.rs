//! A folder that transformers loads with bitsandbytes: the weights, the config and the other small files.

mod copies;
mod folder;
mod linear;
mod quantize;

pub(super) use folder::is_output;
pub(super) use quantize::{check, quantize};
