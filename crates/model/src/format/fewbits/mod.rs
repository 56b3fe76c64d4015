//! The `fewbits` format, which `docs/format.md` defines.

mod assemble;
mod quantize;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(super) use assemble::assemble;
pub(crate) use quantize::{Selection, quantize, refuse_own};

use crate::{Dtype, Model};

const VERSION: u32 = 1;
const VERSION_KEY: &str = "fewbits.version";
const RECORD_PREFIX: &str = "fewbits.tensor.";

/// The metadata of one quantized tensor. Only `parameters` depends on the scheme, so a tensor of an
/// unknown scheme can still be listed and skipped.
#[derive(Serialize, Deserialize)]
struct Record {
    scheme: String,
    dtype: Dtype,
    shape: Vec<u64>,
    /// The stored tensor that plays each role.
    parts: BTreeMap<String, String>,
    parameters: Value,
}

pub(super) fn is_own(model: &Model) -> bool {
    model.metadata.keys().any(|key| is_reserved(key))
}

fn is_reserved(key: &str) -> bool {
    key == VERSION_KEY || key.starts_with(RECORD_PREFIX)
}
