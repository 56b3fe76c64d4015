//! What a family is.

use super::description::Description;
use super::module::{Module, Modules};
use super::tensor_names::TensorNames;
use crate::base::{Format, Result};
use crate::source::Config;

pub(crate) struct Family {
    /// As in `config.json`.
    pub model_type: &'static str,
    /// That of the model which has one of this family inside it, and also takes pictures.
    pub(super) vision_type: Option<&'static str>,
    pub(super) names: TensorNames,
    /// What its config class in transformers takes for a missing key, as JSON objects. The first that has a key counts.
    pub(super) defaults: &'static [&'static str],
    /// The tensors that a model with this config has. Every format holds a checkpoint against them.
    pub(super) modules: fn(&Config<'_>) -> Result<Modules>,
    /// transformers keeps experts in floats, so a checkpoint for it would hardly be smaller.
    pub(super) has_experts: bool,
    pub(super) gguf: Export,
}

pub(super) struct Export {
    /// llama.cpp's name of the family, which its own keys start with.
    pub architecture: &'static str,
    /// Sets those keys, and refuses the settings that they cannot express. A setting that neither this nor `modules`
    /// asks the config for is named in a warning.
    pub keys: Keys,
    pub head: Head,
}

type Keys = fn(&Config<'_>, &mut Description<'_>) -> Result<()>;

/// What an architecture ends in.
#[derive(Clone, Copy)]
pub(super) enum Head {
    /// A tensor for the output head, or without one the token embedding.
    Optional,
    Required,
    /// It always takes the token embedding.
    Absent,
    /// It is an encoder, and predicts no tokens. These modules follow it, if the config calls for any.
    Classifier(fn(&Config<'_>) -> Result<Vec<Module>>),
}

impl Family {
    pub(super) fn goes_into(&self, format: Format) -> bool {
        format != Format::Transformers || !self.has_experts
    }

    pub fn is_encoder(&self) -> bool {
        matches!(self.gguf.head, Head::Classifier(_))
    }
}

impl Export {
    pub const fn new(architecture: &'static str, keys: Keys) -> Self {
        Self { architecture, keys, head: Head::Optional }
    }
}
