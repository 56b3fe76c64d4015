//! The tensors of a checkpoint that have no place yet.

use std::collections::BTreeMap;

use super::checkpoint::Checkpoint;
use super::module::Modules;
use crate::base::{Error, ErrorKind, Result, list};
use crate::source::Weight;

/// The endings that transformers renames when it loads an old checkpoint.
const OLD_ENDINGS: [(&str, &str); 2] = [("LayerNorm.gamma", "weight"), ("LayerNorm.beta", "bias")];

pub(super) struct Stock<'a, 'c> {
    checkpoint: &'c Checkpoint<'a>,
    modules: &'c Modules,
    /// By their bare names.
    left: BTreeMap<String, &'a Weight<'a>>,
}

impl<'a, 'c> Stock<'a, 'c> {
    pub fn new(checkpoint: &'c Checkpoint<'a>, modules: &'c Modules) -> Result<Self> {
        let model = checkpoint.weights.model;
        let names = &checkpoint.names;
        let mut left = BTreeMap::new();
        for weight in checkpoint.parameters() {
            if let Some(other) = left.insert(renamed(names.bare(checkpoint.own_name(weight))), weight) {
                let message =
                    format!("it is also there as \"{}\"; use the files of one model only", other.name);
                return Err(model.blame(ErrorKind::AmbiguousSource.because(message)).in_tensor(weight.name));
            }
        }
        if !left.keys().any(|name| name.starts_with(names.layers)) {
            return Err(model.blame(ErrorKind::InvalidConfig.because(format!(
                "no tensor has the name of a layer of {}, which starts with \"{}{}\", and the names are {}; check that \
                 config.json is this model's, and save the model with `save_pretrained`",
                checkpoint.family.model_type,
                names.prefix,
                names.layers,
                list(checkpoint.weights.names())
            ))));
        }
        Ok(Self { checkpoint, modules, left })
    }

    pub fn take_if_there(&mut self, name: &str) -> Option<&'a Weight<'a>> {
        self.left.remove(name)
    }

    pub fn take(&mut self, name: &str) -> Result<&'a Weight<'a>> {
        self.take_if_there(name).ok_or_else(|| self.missing(name))
    }

    pub fn into_left_over(self) -> Vec<&'a Weight<'a>> {
        self.left.into_values().collect()
    }

    /// A tensor may be absent, or be there under a name that the family does not have.
    pub fn missing(&self, tensor: &str) -> Error {
        let strangers = self.left.iter().filter(|(name, _)| !self.is_known(name));
        let strangers: Vec<&str> = strangers.map(|(_, weight)| weight.name).collect();
        let advice = if strangers.is_empty() {
            "check that the config is this model's, and that every shard of the model is there".to_owned()
        } else {
            format!(
                "the model has {}, which {} does not; check that the config is this model's, or rename the tensors",
                list(strangers),
                self.checkpoint.family.model_type
            )
        };
        let error = ErrorKind::IncompleteModel
            .because(format!("config.json calls for it, but it is missing; {advice}"));
        self.checkpoint.weights.model.blame(error).in_tensor(tensor)
    }

    fn is_known(&self, bare_name: &str) -> bool {
        let names = &self.checkpoint.names;
        let Some((layer, in_layer)) =
            bare_name.strip_prefix(names.layers).and_then(|rest| rest.split_once('.'))
        else {
            return self.modules.outer.iter().any(|module| module.owns(bare_name))
                || names.is_optional(bare_name);
        };
        let layer = layer.parse().unwrap_or(0).min(self.modules.layers - 1);
        (self.modules.layer)(layer).iter().any(|module| module.owns(in_layer))
    }
}

/// A weight must be floats of the shape that the config calls for.
pub(super) fn check_shape(weight: &Weight<'_>, shape: &[u64]) -> Result<()> {
    weight.float()?;
    if weight.shape == shape {
        return Ok(());
    }
    let message = format!(
        "its shape is {:?}, but config.json calls for {shape:?}; check that the config is this model's",
        weight.shape
    );
    Err(weight.model().blame(ErrorKind::InvalidConfig.because(message)).in_tensor(weight.name))
}

fn renamed(name: &str) -> String {
    for (old, new) in OLD_ENDINGS {
        if let Some(start) = name.strip_suffix(old) {
            return format!("{start}LayerNorm.{new}");
        }
    }
    name.to_owned()
}
