//! The formats: how each is planned, and how the quantized ones are read.

mod contents;
mod dequantize;
mod fewbits;
mod gguf;
mod transformers;

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

pub(crate) use contents::{Contents, Quantized, Stored};
pub(crate) use dequantize::{dequantize, restorable};

use crate::plan::Draft;
use crate::recipe::Rules;
use crate::{Error, ErrorKind, Model, Result};

/// The kind of output that quantizing makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// A safetensors file whose metadata says how to decode each tensor.
    #[default]
    Fewbits,
    /// A file for llama.cpp, with the tokenizer in it.
    Gguf,
    /// A folder for `from_pretrained`, with bitsandbytes.
    Transformers,
}

impl Format {
    /// Every format.
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Fewbits, Self::Gguf, Self::Transformers].into_iter()
    }

    /// The format that an output's file name calls for.
    ///
    /// # Errors
    /// If its extension belongs to no format.
    pub fn for_output(file_name: &str) -> Result<Self> {
        let (lower, files) =
            (file_name.to_ascii_lowercase(), || Self::all().filter(|format| !format.is_folder()));
        files().find(|format| lower.ends_with(format.extension())).ok_or_else(|| {
            let known: Vec<_> = files().map(Self::extension).collect();
            ErrorKind::InvalidOption.because(format!(
                "no format goes with the name \"{file_name}\"; end it in {}, or name a format, such as transformers for a folder",
                known.join(" or ")
            ))
        })
    }

    /// Its name in options.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fewbits => "fewbits",
            Self::Gguf => "gguf",
            Self::Transformers => "transformers",
        }
    }

    /// One line on who reads it.
    pub fn summary(self) -> &'static str {
        match self {
            Self::Fewbits => "A safetensors file that fewbits decodes, from any model",
            Self::Gguf => "A file for llama.cpp and the programs built on it",
            Self::Transformers => "A checkpoint that transformers loads with bitsandbytes",
        }
    }

    /// How its files' names end, with the dot. For a folder, that of its [archive](crate::Plan::zipped).
    pub fn extension(self) -> &'static str {
        match self {
            Self::Fewbits => ".safetensors",
            Self::Gguf => ".gguf",
            Self::Transformers => ".zip",
        }
    }

    /// Whether its output is several files.
    pub fn is_folder(self) -> bool {
        self == Self::Transformers
    }

    /// The scheme of a recipe that names none.
    pub fn default_scheme(self) -> &'static str {
        match self {
            Self::Fewbits | Self::Transformers => "nf4",
            Self::Gguf => "q4_k_m",
        }
    }

    /// Whether a folder holds an earlier output of this format and nothing else, so that replacing it loses
    /// nothing. `names` are all of its files, with `/` after subfolders, and `read` gives the bytes of one.
    pub fn wrote_folder(self, names: &[&str], read: impl FnOnce(&str) -> Option<Vec<u8>>) -> bool {
        self == Self::Transformers && transformers::is_output(names, read)
    }

    /// Checks what the schemes alone cannot.
    pub(crate) fn check(self, rules: &Rules) -> Result<()> {
        match self {
            Self::Transformers => transformers::check(rules),
            Self::Fewbits | Self::Gguf => Ok(()),
        }
    }

    /// The model as [`plan`](Self::plan) needs it. Our own format lets F64 pass through.
    pub(crate) fn view(self, model: &Model) -> Result<Cow<'_, Model>> {
        fewbits::refuse_own(model)?;
        model.refuse_quantized()?;
        model.decoded(self != Self::Fewbits)
    }

    pub(crate) fn plan(self, model: &Model, rules: &Rules) -> Result<Draft> {
        match self {
            Self::Fewbits => fewbits::quantize(model, rules, fewbits::Selection::Worthwhile),
            Self::Gguf => gguf::quantize(model, rules),
            Self::Transformers => transformers::quantize(model, rules),
        }
    }

    /// For a model of one tensor, which no runtime needs to load.
    pub(crate) fn plan_tensor(self, model: &Model, rules: &Rules) -> Result<Draft> {
        match self {
            Self::Fewbits | Self::Transformers => fewbits::quantize(model, rules, fewbits::Selection::All),
            Self::Gguf => gguf::quantize_tensor(model, rules),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::all().find(|format| format.name() == name).ok_or_else(|| {
            let known: Vec<_> = Self::all().map(Self::name).collect();
            ErrorKind::InvalidOption
                .because(format!("there is no format \"{name}\"; choose from {}", known.join(", ")))
        })
    }
}
