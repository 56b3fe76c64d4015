//! An adapter and its base as one model.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::config::changed_config;
use super::homes::Homes;
use super::keys::Keys;
use super::settings::Settings;
use super::tie::{Pair, embedding_of};
use super::updates::Updater;
use crate::base::{ErrorKind, Result};
use crate::source::file_names::{ADAPTER_CONFIG, CONFIG};
use crate::source::{Derived, Model, refuse_quantized, weights_of};

impl Model {
    /// The model that this [adapter](Self::adapter) makes of `base`, under the adapter's name. No weight is read: a job
    /// merges each as it passes. The files of that job are those that `base` was opened among, and after them those
    /// that the adapter was. Open both for the same formats.
    ///
    /// # Errors
    /// If this is no adapter, is a variant that is not known, or does not fit `base`.
    pub fn merged_into(&self, base: &Self) -> Result<Self> {
        self.check_adapter()?;
        let mut merged = self.after_files(base.files.len()).merged_beside(base)?;
        merged.files.extend(self.files.iter().cloned());
        Ok(merged)
    }

    /// Checks all that can be checked of an adapter without its base.
    ///
    /// # Errors
    /// If this is no adapter, or a variant that is not known.
    pub fn check_adapter(&self) -> Result<()> {
        if !self.is_adapter {
            let message = "a base model is given, but the source is no folder with only a LoRA adapter; give the folder \
                           that has adapter_config.json, or no base";
            return Err(self.blame(ErrorKind::InvalidOption.because(message)));
        }
        Settings::of(self).and(Keys::of(self)).map(drop)
    }

    /// Merges an adapter that numbers its files as the result does.
    pub(crate) fn merged_beside(&self, base: &Self) -> Result<Self> {
        if base.is_adapter || base.gguf.is_some() {
            let message = "a base model must be whole and in safetensors; give the model that the adapter was trained on";
            return Err(base.blame(ErrorKind::UnsupportedModel.because(message)));
        }
        refuse_quantized(base, true)?;
        let Changes { weights, settings } = changes(self, base)?;

        let mut merged = base.clone();
        merged.shards.extend(&self.shards);
        merged.adapted.extend(weights);
        merged.take_companions(self, 0, |name| ![ADAPTER_CONFIG, CONFIG].contains(&name));
        if let Some(config) = changed_config(base, &settings)? {
            Arc::make_mut(&mut merged.companions).insert(CONFIG.to_owned(), config);
        }
        merged.card = self.card.clone().over(&base.card, self.adapter().and_then(|adapter| adapter.base));
        merged.name.clone_from(&self.name);
        merged.warnings.extend(self.warnings.iter().cloned());
        Ok(merged)
    }

    /// As if so many other files had been listed first.
    fn after_files(&self, count: usize) -> Self {
        let mut moved = self.clone();
        moved.files.splice(..0, std::iter::repeat_n(self.files[0].clone(), count));
        moved.shards.iter_mut().for_each(|shard| *shard += count);
        moved.tensors.values_mut().for_each(|tensor| tensor.place.file += count);
        Arc::make_mut(&mut moved.companions).values_mut().for_each(|companion| companion.file += count);
        moved
    }
}

/// What an adapter changes of its base.
struct Changes {
    weights: BTreeMap<String, Derived>,
    /// In its config.
    settings: Vec<(&'static str, Value)>,
}

fn changes(adapter: &Model, base: &Model) -> Result<Changes> {
    let settings = Settings::of(adapter)?;
    let mut keys = Keys::of(adapter)?;
    let weights = weights_of(base, true)?;
    let is_conv1d = base.conv1d_test();
    let mut updater = Updater {
        adapter,
        settings: &settings,
        homes: Homes::new(&weights),
        is_conv1d: &is_conv1d,
        changed: BTreeMap::new(),
    };

    let is_untied = Pair::of(base, &weights).map_or(Ok(false), |pair| pair.apply(&mut keys, &mut updater))?;
    for (name, key) in &keys.replacements {
        let home = updater.homes.find(name).ok_or_else(|| updater.homeless(key))?;
        updater.replace(home.name, home.shape, key)?;
    }
    for update in &keys.updates {
        match updater.homes.find(&format!("{}.weight", update.module)) {
            Some(home) => updater.apply_to(home.name, home, update)?,
            None => updater.apply_to_experts(update)?,
        }
    }

    let mut settings = Vec::new();
    if is_untied {
        settings.push(("tie_word_embeddings", false.into()));
    }
    if let Some(embedding) = embedding_of(&weights)
        && let Some(changed) =
            updater.changed.get(embedding.name).filter(|changed| changed.tensor.shape != embedding.shape)
    {
        settings.push(("vocab_size", changed.tensor.shape[0].into()));
    }
    Ok(Changes { weights: updater.changed, settings })
}

/// For a plan, which needs whole weights.
pub(crate) fn refuse_unmerged(model: &Model) -> Result<()> {
    let Some(adapter) = model.adapter() else { return Ok(()) };
    let named = match adapter.base {
        Some(base) => format!("\"{base:.200}\" is neither a model's id nor a path here"),
        None => "its config names none".to_owned(),
    };
    Err(model.blame(ErrorKind::NoModel.because(format!(
        "this is a LoRA adapter without its base model, and {named}; give the base's id or folder with the option \"base\""
    ))))
}
