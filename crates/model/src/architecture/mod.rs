//! What we know of each kind of model. To add one, describe it in `known.rs`.

mod config;
mod known;

pub(crate) use config::Config;

use crate::{Format, Result};

/// The output head, which no prefix precedes.
pub(crate) const HEAD: &str = "lm_head.weight";

pub(crate) struct Architecture {
    /// As in `config.json`.
    pub model_type: &'static str,
    /// What names start with in a model that has a head.
    prefix: &'static str,
    /// What follows that in a layer, before its number.
    pub layers: &'static str,
    /// The token embedding, which the head may be tied to.
    pub embedding: &'static str,
    pub tied_by_default: bool,
    /// Whether the layers' matrices are stored as inputs × outputs.
    pub transposed: bool,
    /// The ends of the names of buffers, which every runtime makes for itself.
    buffers: &'static [&'static str],
    /// The linear modules that a class of transformers may end in.
    pub heads: &'static [&'static str],
    /// The linear modules between the layers and a head, which a checkpoint may lack.
    pub necks: &'static [&'static str],
    pub gguf: Option<Export>,
}

/// How llama.cpp has an architecture.
pub(crate) struct Export {
    pub name: &'static str,
    pub family: Family,
    pub default_context: u32,
    /// Whether it rotates neighbouring rows of a head, where transformers pairs the head's halves.
    pub interleaved: bool,
    /// Settings that it does not read, with the values in JSON that it takes for granted.
    pub assumes: &'static [(&'static str, &'static [&'static str])],
    /// Besides the token embedding and the head.
    pub outer: &'static [Module],
    pub layer: &'static [&'static [Module]],
}

/// Decides the names in the config, the kind of norm and how positions are told.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Family {
    Llama,
    Gpt2,
}

pub(crate) struct Module {
    pub source: &'static str,
    pub gguf: &'static str,
    /// Of its weight, outputs first. A bias has the first size alone.
    pub shape: &'static [Size],
    pub bias: Bias,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Bias {
    Never,
    Optional,
    Always,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Size {
    Hidden,
    Inner,
    Positions,
    Head,
    Queries,
    Keys,
    Values,
    /// Queries, keys and values together.
    Fused,
}

impl Architecture {
    /// The model's architecture, if `format` can hold it.
    pub fn of(config: &Config<'_>, format: Format) -> Result<&'static Self> {
        let model_type = config.required("model_type", Config::text)?;
        let mut supported = known::ALL.iter().filter(|known| format != Format::Gguf || known.gguf.is_some());
        let names: Vec<_> = supported.clone().map(|known| known.model_type).collect();
        supported.find(|known| known.model_type == model_type).ok_or_else(|| {
            config.unsupported(format_args!(
                "the architecture \"{model_type:.60}\" cannot be written as {}, which supports {}; the format fewbits \
                 takes any model",
                format.name(),
                names.join(", ")
            ))
        })
    }

    /// Checkpoints come with the prefix and without.
    pub fn bare<'a>(&self, name: &'a str) -> &'a str {
        name.strip_prefix(self.prefix).unwrap_or(name)
    }

    pub fn is_buffer(&self, name: &str) -> bool {
        self.buffers.iter().any(|end| name.ends_with(end))
    }

    /// Whether a tensor can be one side of a tied pair, of which a checkpoint stores only one.
    pub fn may_be_tied(name: &str) -> bool {
        name == HEAD || known::ALL.iter().any(|known| known.bare(name) == known.embedding)
    }
}
