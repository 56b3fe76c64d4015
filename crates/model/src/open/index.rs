//! The index that says which shard holds each tensor.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use serde::Deserialize;

use super::folder::Folder;
use crate::base::limits::MAX_TENSORS;
use crate::base::{Error, ErrorKind, Result, check_json, list, parse_json};
use crate::family;
use crate::source::Model;

/// Room for the keys beside `weight_map`.
const MAX_OTHER_ENTRIES: u64 = 64;

#[derive(Deserialize)]
pub(super) struct Index {
    weight_map: BTreeMap<String, String>,
}

impl Index {
    pub fn parse(json: &[u8]) -> Result<Self> {
        check_json(json, "entries", MAX_TENSORS + MAX_OTHER_ENTRIES)?;
        let index: Self = parse_json(json).map_err(invalid)?;
        if index.weight_map.is_empty() {
            return Err(invalid("it lists no tensors"));
        }
        Ok(index)
    }

    /// The files that it names, in the order of their names.
    pub fn shards(&self, folder: &Folder) -> Result<Vec<usize>> {
        // Names are only ever matched against the caller's list, so none can lead out of the folder.
        let find = |name: &str| folder.get(name.strip_prefix("./").unwrap_or(name));
        let names: BTreeSet<&str> = self.weight_map.values().map(String::as_str).collect();
        let missing: Vec<&str> = names.iter().copied().filter(|name| find(name).is_none()).collect();
        if !missing.is_empty() {
            let message =
                format!("the index names shards that are not beside it: {}; add them", list(missing));
            return Err(ErrorKind::IncompleteModel.because(message));
        }
        Ok(names.into_iter().filter_map(find).collect())
    }

    pub fn check_complete(&self, model: &Model) -> Result<()> {
        // An index may list both of two tied tensors, of which the shards hold one.
        let has_tied = model.tensors.keys().any(|name| family::may_be_tied(name));
        let is_there = |name: &str| model.tensors.contains_key(name) || has_tied && family::may_be_tied(name);
        let missing: Vec<&String> = self.weight_map.keys().filter(|name| !is_there(name)).collect();
        if !missing.is_empty() {
            let message = format!(
                "the index lists tensors that no shard holds: {}; download the model again",
                list(missing)
            );
            return Err(ErrorKind::IncompleteModel.because(message));
        }
        Ok(())
    }
}

fn invalid(cause: impl Display) -> Error {
    ErrorKind::InvalidHeader
        .because(format!("invalid shard index: {cause}; it must be UTF-8 JSON with a weight_map"))
}
