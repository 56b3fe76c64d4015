//! What a family is.

use super::description::Description;
use super::module::Modules;
use super::tensor_names::TensorNames;
use crate::base::Result;
use crate::source::Config;

pub(crate) struct Family {
    /// As in `config.json`.
    pub model_type: &'static str,
    pub names: TensorNames,
    /// The tensors that a model with this config has. Every format holds a checkpoint against them.
    pub(super) modules: fn(&Config<'_>) -> Result<Modules>,
    /// Unless llama.cpp cannot have it from us.
    pub(super) gguf: Option<Export>,
}

pub(super) struct Export {
    /// llama.cpp's name of the family, which its own keys start with.
    pub architecture: &'static str,
    /// Sets those keys, and refuses the settings that they cannot express. A setting that neither this nor `modules`
    /// asks the config for is named in a warning.
    pub keys: fn(&Config<'_>, &mut Description<'_>) -> Result<()>,
}
