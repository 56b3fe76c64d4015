//! Applies an adapter's keys to the weights of its base, and holds each against the shape of its home.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::homes::Homes;
use super::keys::{Key, Role, Update};
use super::settings::Settings;
use crate::base::{Error, ErrorKind, Float, Result};
use crate::source::{Derived, Model, Weight};
use crate::values::{Factor, Merged, Patched, SharedValues, Stored, Sum, Transpose};

pub(super) struct Updater<'a> {
    pub adapter: &'a Model,
    pub settings: &'a Settings<'a>,
    pub homes: Homes<'a>,
    pub is_conv1d: &'a dyn Fn(&str) -> bool,
    /// By their names in the base.
    pub changed: BTreeMap<String, Derived>,
}

impl Updater<'_> {
    /// Only a table of tokens may have grown or shrunk.
    pub fn replace(&mut self, home: &str, shape: &[u64], key: &Key<'_>) -> Result<()> {
        let is_of_tokens = ["embed", "wte", "lm_head"].iter().any(|part| home.contains(part));
        let from = usize::from(is_of_tokens);
        if key.tensor.shape.len() != shape.len() || key.tensor.shape.get(from..) != shape.get(from..) {
            return Err(self.misfit(key, shape));
        }
        self.changed.insert(home.to_owned(), Derived { tensor: key.tensor.clone(), values: None });
        Ok(())
    }

    /// To the weight of this `name`, which unless it has been changed is the same as `start`.
    pub fn apply_to(&mut self, name: &str, start: &Weight<'_>, update: &Update<'_>) -> Result<()> {
        let mut values = self.current(name, start)?;
        if values.shape().len() != 2 || values.count() == 0 {
            return Err(
                self.refuse(update.first(), "only the updates of linear layers and embeddings are merged")
            );
        }
        if let Some(patches) = update.keys.get(&Role::Rows) {
            values = self.patched(values, patches, update)?;
        }
        if update.keys.keys().any(|&role| role != Role::Rows) {
            values = self.merged(name, values, update)?;
        }
        self.set(name, start, values);
        update.keys.get(&Role::Bias).map_or(Ok(()), |bias| self.add_bias(bias, update))
    }

    pub fn homeless(&self, key: &Key<'_>) -> Error {
        let message = "the base model has no place for it; check that the base is the model that the adapter was trained on";
        self.adapter.blame_tensor(key.name, ErrorKind::InvalidConfig.because(message))
    }

    fn patched(&self, base: SharedValues, patches: &Key<'_>, update: &Update<'_>) -> Result<SharedValues> {
        let trained = self.settings.trained_rows(&update.module)?;
        self.check(patches, &[trained.len() as u64, base.shape()[1]])?;
        if let Some(row) = trained.iter().find(|&&row| u64::from(row) >= base.shape()[0]) {
            let cause = format!("it has token {row}, and the embedding has only {} rows", base.shape()[0]);
            return Err(self.refuse(patches, &cause));
        }
        let rows = trained.into_iter().map(u64::from).zip(0..).collect();
        Ok(Arc::new(Patched { base, patches: patches.values.clone(), rows }))
    }

    fn merged(&self, name: &str, base: SharedValues, update: &Update<'_>) -> Result<SharedValues> {
        let [a, b] = self.factors(update)?;
        let is_embedding = a.name.ends_with("embedding_A");
        let has_inputs_first = is_embedding || (self.is_conv1d)(name);
        let [inputs, outputs] = if has_inputs_first { [0, 1] } else { [1, 0] }.map(|axis| base.shape()[axis]);
        let rank = a.tensor.shape[0];
        self.check(a, &[rank, inputs])?;
        self.check(b, &[outputs, rank])?;
        let lengths = self.lengths(update, outputs)?;
        let scale = self.settings.scale(&update.module, rank);
        let [a, b] = [a, b].map(|key| key.values.clone());

        // An embedding is too large to turn, unless its columns must be scaled.
        if is_embedding && lengths.is_none() {
            let [left, right] = [a, b].map(Factor::transpose_of);
            return Ok(Arc::new(Merged { base, left, right, scale, lengths, neighbours: Vec::new() }));
        }
        let turn = |values| match has_inputs_first {
            true => {
                Transpose::of(values).map_err(|error| self.adapter.blame_tensor(update.first().name, error))
            }
            false => Ok(values),
        };
        let [left, right] = [b, a].map(Factor::of);
        turn(Arc::new(Merged { base: turn(base)?, left, right, scale, lengths, neighbours: Vec::new() }))
    }

    fn add_bias(&mut self, bias: &Key<'_>, update: &Update<'_>) -> Result<()> {
        let home = self.homes.find(&format!("{}.bias", update.module));
        let home =
            home.ok_or_else(|| self.refuse(bias, "the layer has no bias in the base model to add it to"))?;
        let base = self.current(home.name, home)?;
        self.check(bias, base.shape())?;
        let scale = self.settings.scale(&update.module, self.factors(update)?[0].tensor.shape[0]);
        self.set(home.name, home, Arc::new(Sum { base, addend: bias.values.clone(), scale }));
        Ok(())
    }

    /// A and B, each with two axes.
    pub fn factors<'k>(&self, update: &'k Update<'k>) -> Result<[&'k Key<'k>; 2]> {
        let find = |role| update.keys.get(&role).filter(|key| key.tensor.shape.len() == 2);
        let lacking =
            || self.refuse(update.first(), "its module does not have both lora_A and lora_B as matrices");
        find(Role::A).zip(find(Role::B)).map(Into::into).ok_or_else(lacking)
    }

    fn lengths(&self, update: &Update<'_>, outputs: u64) -> Result<Option<SharedValues>> {
        match (update.keys.get(&Role::Lengths), self.settings.has_lengths) {
            (Some(lengths), true) => self.check(lengths, &[outputs]).map(|()| Some(lengths.values.clone())),
            (None, false) => Ok(None),
            _ => Err(self
                .refuse(update.first(), "\"use_dora\" and the module's lora_magnitude_vector do not agree")),
        }
    }

    pub fn current(&self, name: &str, start: &Weight<'_>) -> Result<SharedValues> {
        let Some(Derived { tensor, values }) = self.changed.get(name) else { return start.values() };
        let float = Float::of(tensor.dtype).unwrap_or(Float::F32);
        let stored = || -> SharedValues {
            Arc::new(Stored { array: tensor.place, float, shape: tensor.shape.clone() })
        };
        Ok(values.clone().unwrap_or_else(stored))
    }

    pub fn set(&mut self, name: &str, start: &Weight<'_>, values: SharedValues) {
        self.changed.entry(name.to_owned()).or_insert_with(|| start.to_derived()).values = Some(values);
    }

    pub fn check(&self, key: &Key<'_>, shape: &[u64]) -> Result<()> {
        if key.tensor.shape == shape { Ok(()) } else { Err(self.misfit(key, shape)) }
    }

    fn misfit(&self, key: &Key<'_>, shape: &[u64]) -> Error {
        let message = format!(
            "its shape is {:?}, where the base model needs {shape:?}; check that the base is the model that the adapter was \
             trained on",
            key.tensor.shape
        );
        self.adapter.blame_tensor(key.name, ErrorKind::InvalidConfig.because(message))
    }

    pub fn refuse(&self, key: &Key<'_>, cause: &str) -> Error {
        let message =
            format!("{cause}; check the base model, or merge the adapter with PEFT's `merge_and_unload`");
        self.adapter.blame_tensor(key.name, ErrorKind::UnsupportedModel.because(message))
    }
}
