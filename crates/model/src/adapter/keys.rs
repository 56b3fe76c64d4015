//! Sorts an adapter's tensors by the modules that they change.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::{ErrorKind, Float, Result};
use crate::source::{Model, Tensor};
use crate::values::{SharedValues, Stored};

const PREFIX: &str = "base_model.model.";

/// What PEFT puts around a module that it changes.
const WRAPPERS: [&str; 3] = ["base_layer", "token_adapter", "modules_to_save"];

/// Beside a trained copy, PEFT may save the module that it has taken the place of.
const SUPERSEDED: &str = ".original_module.";

/// One of the adapter's tensors.
#[derive(Clone)]
pub(super) struct Key<'a> {
    pub name: &'a str,
    pub tensor: &'a Tensor,
    pub values: SharedValues,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// Rank × inputs.
    A,
    /// Outputs × rank.
    B,
    Bias,
    Lengths,
    Rows,
}

const ENDINGS: [(&str, Role); 8] = [
    (".lora_A.weight", Role::A),
    (".lora_B.weight", Role::B),
    (".lora_embedding_A", Role::A),
    (".lora_embedding_B", Role::B),
    (".lora_B.bias", Role::Bias),
    (".lora_magnitude_vector", Role::Lengths),
    (".lora_magnitude_vector.weight", Role::Lengths),
    (".trainable_tokens_delta", Role::Rows),
];

/// What the adapter adds to one matrix.
#[derive(Clone)]
pub(super) struct Update<'a> {
    /// Its name in transformers' memory.
    pub module: String,
    pub keys: BTreeMap<Role, Key<'a>>,
}

impl<'a> Update<'a> {
    /// The key that errors name.
    pub fn first(&self) -> &Key<'a> {
        self.keys.values().next().expect("an update is made for a key")
    }
}

pub(super) struct Keys<'a> {
    /// Whole tensors, each after the name of the one that it replaces.
    pub replacements: Vec<(String, Key<'a>)>,
    /// A module with several matrices, as experts are, has one for each.
    pub updates: Vec<Update<'a>>,
}

impl<'a> Keys<'a> {
    pub fn of(adapter: &'a Model) -> Result<Self> {
        let mut replacements = Vec::new();
        let mut updates: BTreeMap<&str, BTreeMap<Role, Key<'a>>> = BTreeMap::new();
        for (name, tensor) in adapter.tensors.iter().filter(|(name, _)| !name.contains(SUPERSEDED)) {
            let refuse = |cause: &str| adapter.blame_tensor(name, ErrorKind::UnsupportedModel.because(cause));
            let inner = name.strip_prefix(PREFIX);
            let inner = inner.ok_or_else(|| {
                refuse("its name lacks \"base_model.model.\"; save the adapter with PEFT's `save_pretrained`")
            })?;
            let float = Float::of(tensor.dtype).filter(|_| tensor.size > 0);
            let float = float.ok_or_else(|| {
                refuse("it is empty, or not F32, F16 or BF16; save the adapter in one of those")
            })?;
            let values = Arc::new(Stored { array: tensor.place, float, shape: tensor.shape.clone() });
            let key = Key { name, tensor, values };
            match ENDINGS.iter().find_map(|&(ending, role)| Some((inner.strip_suffix(ending)?, role))) {
                Some((module, role)) => drop(updates.entry(module).or_default().insert(role, key)),
                None => replacements.push((unwrapped(inner), key)),
            }
        }
        if replacements.is_empty() && updates.is_empty() {
            let message = "the adapter has no tensors, as happens when a model that is spread over devices is saved from one \
                           of them; save it again, or choose a checkpoint's folder";
            return Err(adapter.blame(ErrorKind::IncompleteModel.because(message)));
        }
        let updates = updates.into_iter().map(|(module, keys)| Update { module: unwrapped(module), keys });
        Ok(Self { replacements, updates: updates.collect() })
    }
}

fn unwrapped(name: &str) -> String {
    name.split('.').filter(|part| !WRAPPERS.contains(part)).collect::<Vec<_>>().join(".")
}
