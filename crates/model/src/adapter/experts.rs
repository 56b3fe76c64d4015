//! Updates of stacked experts, which a base's file may have stacked too, or one by one.

use std::sync::Arc;

use super::keys::{Key, Update};
use super::updates::Updater;
use crate::base::{Float, Result};
use crate::source::Weight;
use crate::values::{Factor, Merged, Stored};

/// The stacks of a layer's experts, each with what a file may call its matrices one by one.
const STACKS: [(&str, &[[&str; 2]]); 2] =
    [("gate_up_proj", &[["gate_proj", "w1"], ["up_proj", "w3"]]), ("down_proj", &[["down_proj", "w2"]])];

/// Where the base has a stack of experts.
struct StackHome<'a> {
    shape: [u64; 3],
    /// Each weight, with the expert and the row of the stack at which it starts.
    pieces: Vec<(&'a Weight<'a>, u64, u64)>,
}

impl<'a> Updater<'a> {
    /// The keys do not say which stack they are for, and the shapes do. With E experts, expert e has the rows of A from
    /// e · rank on, and every E-th column of B from e on.
    pub(super) fn apply_to_experts(&mut self, update: &Update<'_>) -> Result<()> {
        let homes = STACKS.map(|(stack, matrices)| self.homes_of_stack(&update.module, stack, matrices));
        if homes.iter().all(Option::is_none) {
            return Err(self.homeless(update.first()));
        }
        let [a, b] = self.factors(update)?;
        let [all_ranks, inputs, outputs] = [a.tensor.shape[0], a.tensor.shape[1], b.tensor.shape[0]];
        let fits = |home: &StackHome<'_>| {
            home.shape[1..] == [outputs, inputs] && all_ranks.is_multiple_of(home.shape[0])
        };
        let found = STACKS.iter().zip(homes).find_map(|((stack, _), home)| Some((stack, home.filter(fits)?)));
        let Some((stack, home)) = found.filter(|_| update.keys.len() == 2) else {
            return Err(self.refuse(a, "it is no plain update of the experts as the base model has them"));
        };
        self.check(b, &[outputs, all_ranks])?;

        let experts = home.shape[0];
        let rank = all_ranks / experts;
        let scale = self.settings.scale(&format!("{}.{stack}", update.module), rank);
        let left =
            Factor { columns: rank, column_step: experts, matrix_step: 1, ..Factor::of(b.values.clone()) };
        let right = Factor { matrix_step: rank * inputs, ..Factor::of(a.values.clone()) };
        let neighbours = if home.pieces.len() > 1 { self.factors_of_experts(a) } else { Vec::new() };
        for (weight, expert, row) in home.pieces {
            let base = self.current(weight.name, weight)?;
            let [left, right] = [left.at(expert, row), right.at(expert, 0)];
            let merged = Merged { base, left, right, scale, lengths: None, neighbours: neighbours.clone() };
            self.set(weight.name, weight, Arc::new(merged));
        }
        Ok(())
    }

    /// Those of all stacks of the layer that `key` is of.
    fn factors_of_experts(&self, key: &Key<'_>) -> Vec<Factor> {
        let module = key.name.trim_end_matches("lora_A.weight").trim_end_matches("base_layer.");
        let names = ["lora_A", "lora_B", "base_layer.lora_A", "base_layer.lora_B"];
        let factor = |name| {
            let tensor = self
                .adapter
                .tensors
                .get(&format!("{module}{name}.weight"))
                .filter(|tensor| tensor.shape.len() == 2)?;
            let stored =
                Stored { array: tensor.place, float: Float::of(tensor.dtype)?, shape: tensor.shape.clone() };
            Some(Factor::of(Arc::new(stored)))
        };
        names.into_iter().filter_map(factor).collect()
    }

    fn homes_of_stack(&self, module: &str, stack: &str, matrices: &[[&str; 2]]) -> Option<StackHome<'a>> {
        let whole =
            ["", ".weight"].iter().find_map(|ending| self.homes.find(&format!("{module}.{stack}{ending}")));
        if let Some(weight) = whole {
            let shape = weight.shape.try_into().ok().filter(|_| weight.count() > 0)?;
            return Some(StackHome { shape, pieces: vec![(weight, 0, 0)] });
        }
        let find = |expert: u64, names: &[&str; 2]| {
            names.iter().find_map(|name| self.homes.find(&format!("{module}.{expert}.{name}.weight")))
        };
        let first = find(0, &matrices[0]).filter(|first| first.count() > 0)?;
        let [rows, columns] = first.shape.try_into().ok()?;
        let experts = (0..).take_while(|&expert| find(expert, &matrices[0]).is_some()).count() as u64;
        let mut pieces = Vec::new();
        for expert in 0..experts {
            for (names, place) in matrices.iter().zip(0..) {
                pieces.push((
                    find(expert, names).filter(|weight| weight.shape == first.shape)?,
                    expert,
                    place * rows,
                ));
            }
        }
        Some(StackHome { shape: [experts, matrices.len() as u64 * rows, columns], pieces })
    }
}
