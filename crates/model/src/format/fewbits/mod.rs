//! The `fewbits` format, which `docs/format.md` defines.

mod contents;
mod dequantize;
mod quantize;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use contents::{Contents, Stored};
pub(crate) use dequantize::dequantize;
pub(crate) use quantize::{Selection, quantize};

use crate::Dtype;

const VERSION: u32 = 1;
const VERSION_KEY: &str = "fewbits.version";
const RECORD_PREFIX: &str = "fewbits.tensor.";

/// The metadata of one quantized tensor. Only `parameters` depends on the scheme, so a tensor of an
/// unknown scheme can still be listed and skipped.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub scheme: String,
    pub dtype: Dtype,
    pub shape: Vec<u64>,
    /// The stored tensor that plays each role.
    parts: BTreeMap<String, String>,
    parameters: Value,
}

fn is_reserved(key: &str) -> bool {
    key == VERSION_KEY || key.starts_with(RECORD_PREFIX)
}
