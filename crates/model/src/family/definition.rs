//! What a family is.

use super::description::Description;
use super::mapper::Mapper;
use super::tensor_names::TensorNames;
use crate::base::Result;
use crate::source::{Config, Weights};

pub(crate) struct Family {
    /// As in `config.json`.
    pub model_type: &'static str,
    pub names: TensorNames,
    /// Unless llama.cpp cannot have it from us.
    pub(super) gguf: Option<Export>,
}

pub(super) struct Export {
    /// llama.cpp's name of the family, which its own keys start with.
    pub architecture: &'static str,
    /// Sets those keys, and gives every tensor its place.
    pub describe: fn(&Config<'_>, &mut Mapper<'_>) -> Result<()>,
}

impl Family {
    /// The model as llama.cpp has it, without its tokenizer. Only for a family that was found for GGUF.
    pub fn describe<'a>(
        &'static self,
        config: &Config<'_>,
        weights: &'a Weights<'a>,
    ) -> Result<Description<'a>> {
        let Export { architecture, describe } = self.gguf.as_ref().expect("the family was found for GGUF");
        let mut mapper = Mapper::new(architecture, &self.names, weights)?;
        describe(config, &mut mapper)?;
        mapper.finish()
    }
}
