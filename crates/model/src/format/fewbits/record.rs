//! What a file of ours has in its metadata.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::Dtype;
use crate::source::Model;

pub(super) const VERSION: u32 = 1;
pub(super) const VERSION_KEY: &str = "fewbits.version";
/// It is not reserved, so the ids stay with the vectors when those are decoded.
pub(super) const IDS_KEY: &str = "fewbits.ids";
pub(super) const RECORD_PREFIX: &str = "fewbits.tensor.";

/// The metadata of one quantized tensor. Only `parameters` depends on the scheme, so a tensor of an
/// unknown scheme can still be listed and skipped.
#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub scheme: String,
    pub dtype: Dtype,
    pub shape: Vec<u64>,
    /// The stored tensor that plays each role.
    pub parts: BTreeMap<String, String>,
    pub parameters: Value,
}

pub(crate) fn is_own(model: &Model) -> bool {
    model.metadata.keys().any(|key| is_reserved(key))
}

pub(super) fn is_reserved(key: &str) -> bool {
    key == VERSION_KEY || key.starts_with(RECORD_PREFIX)
}
