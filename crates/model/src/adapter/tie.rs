//! The keys of a head that is tied to the token embedding, and of that embedding.
//!
//! The two are one matrix in training, so a tensor that replaces either replaces both, and so do trained rows. But LoRA
//! on one of them, or a trained copy of one, leaves the other as it was, unless `ensure_weight_tying` is set.

use super::homes::plain;
use super::keys::{Key, Keys, Role, Update};
use super::updates::Updater;
use crate::base::Result;
use crate::family::{self, HEAD};
use crate::source::{Likeness, Model, Weight, Weights};

pub(super) struct Pair<'a> {
    pub embedding: &'a Weight<'a>,
    /// If the base has it a second time.
    head: Option<&'a Weight<'a>>,
}

/// What the adapter has for one of the two.
#[derive(Default)]
struct Side<'k> {
    replacement: Option<Key<'k>>,
    is_copy: bool,
    updates: Vec<Update<'k>>,
}

impl<'a> Pair<'a> {
    pub fn of(base: &Model, weights: &'a Weights<'a>) -> Option<Self> {
        let embedding = embedding_of(weights)?;
        let head = weights.tensors.values().find(|weight| plain(weight.name) == HEAD);
        (head.is_none() || base.head != Likeness::Different).then_some(Self { embedding, head })
    }

    /// Applies the keys that are for the pair, and takes them out of `keys`. Returns whether the two have come apart.
    pub fn apply(&self, keys: &mut Keys<'_>, updater: &mut Updater<'_>) -> Result<bool> {
        let embedding = Side::take(keys, self.embedding.name, updater);
        let head = Side::take(keys, HEAD, updater);
        if embedding.is_empty() && head.is_empty() {
            return Ok(false);
        }
        // Where PEFT heeds the setting, which it does not for GPT-2's names, it saves the same for both. But DoRA scales
        // the columns of the one, and the rows of the other.
        let keeps_tie =
            updater.settings.keeps_tie && !updater.settings.has_lengths && embedding.kinds() == head.kinds();
        let stays_tied = self.head.is_none() && (keeps_tie || !embedding.is_own() && !head.is_own());

        let mut sides = vec![(self.embedding.name, self.embedding, &embedding, &head)];
        if !stays_tied {
            sides.push((
                self.head.map_or(HEAD, |head| head.name),
                self.head.unwrap_or(self.embedding),
                &head,
                &embedding,
            ));
        }
        for (name, start, own, other) in sides {
            let shared = other.replacement.as_ref().filter(|_| !other.is_copy);
            match own.replacement.as_ref().or(shared) {
                Some(key) => updater.replace(name, start.shape, key)?,
                None => drop(updater.changed.insert(name.to_owned(), start.to_derived())),
            }
            let shared = other
                .updates
                .iter()
                .filter(|update| own.updates.is_empty() && !own.is_copy && !has_factors(update));
            for update in own.updates.iter().chain(shared) {
                updater.apply_to(name, start, update)?;
            }
        }
        Ok(!stays_tied)
    }
}

pub(super) fn embedding_of<'a>(weights: &'a Weights<'a>) -> Option<&'a Weight<'a>> {
    weights.tensors.values().find(|weight| weight.name != HEAD && family::may_be_tied(weight.name))
}

impl<'k> Side<'k> {
    fn take(keys: &mut Keys<'k>, weight: &str, updater: &Updater<'_>) -> Self {
        let wanted = plain(weight);
        let mut side = Self::default();
        for (name, key) in keys.replacements.extract_if(.., |(name, _)| plain(name) == wanted) {
            side.is_copy = updater.settings.has_copy_of(name.trim_end_matches(".weight"));
            side.replacement = Some(key);
        }
        side.updates.extend(
            keys.updates.extract_if(.., |update| plain(&format!("{}.weight", update.module)) == wanted),
        );
        side
    }

    fn is_empty(&self) -> bool {
        self.replacement.is_none() && self.updates.is_empty()
    }

    /// Whether it has a whole tensor, and whether it has LoRA's factors.
    fn kinds(&self) -> [bool; 2] {
        [self.replacement.is_some(), self.updates.iter().any(has_factors)]
    }

    /// Whether it was trained without the other.
    fn is_own(&self) -> bool {
        self.is_copy || self.updates.iter().any(has_factors)
    }
}

fn has_factors(update: &Update<'_>) -> bool {
    update.keys.contains_key(&Role::A)
}
