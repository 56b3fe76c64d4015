//! Finds the weight of the base that a name means. An adapter has the names of transformers' memory, and a base's file
//! may have older ones, or those of a class without a head.

use std::collections::BTreeMap;

use crate::source::{Weight, Weights};

/// What one class or release has in a name, and another lacks.
const OPTIONAL_PARTS: [&str; 8] =
    ["model", "language_model", "vision_model", "transformer", "bert", "roberta", "module", "_orig_mod"];

/// Parts of names in files, and what they are in memory.
const RENAMED_PARTS: [(&str, &str); 3] = [("block_sparse_moe", "mlp"), ("gamma", "weight"), ("beta", "bias")];

pub(super) struct Homes<'a> {
    weights: &'a Weights<'a>,
    /// `None` where several have the same.
    by_plain_name: BTreeMap<String, Option<&'a Weight<'a>>>,
}

impl<'a> Homes<'a> {
    pub fn new(weights: &'a Weights<'a>) -> Self {
        let mut by_plain_name = BTreeMap::new();
        for weight in weights.tensors.values() {
            by_plain_name.entry(plain(weight.name)).and_modify(|home| *home = None).or_insert(Some(weight));
        }
        Self { weights, by_plain_name }
    }

    pub fn find(&self, name: &str) -> Option<&'a Weight<'a>> {
        self.weights.tensors.get(name).or_else(|| *self.by_plain_name.get(&plain(name))?)
    }
}

pub(super) fn plain(name: &str) -> String {
    let renamed = |part| RENAMED_PARTS.iter().find(|(old, _)| *old == part).map_or(part, |&(_, new)| new);
    name.split('.').filter(|part| !OPTIONAL_PARTS.contains(part)).map(renamed).collect::<Vec<_>>().join(".")
}
