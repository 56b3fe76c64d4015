//! The formats by name. What they hold is planned in `format`, further up.

use std::fmt;
use std::str::FromStr;

use super::error::{Error, ErrorKind, Result};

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
    /// A file for ONNX Runtime, or a folder for transformers.js. It is made from ONNX.
    Onnx,
}

impl Format {
    /// Every format.
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Fewbits, Self::Gguf, Self::Transformers, Self::Onnx].into_iter()
    }

    /// The format that an output's file name calls for.
    ///
    /// # Errors
    /// If its extension belongs to no format.
    pub fn for_output(file_name: &str) -> Result<Self> {
        let lower = file_name.to_ascii_lowercase();
        let files = || Self::all().filter(|format| !format.is_folder());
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
            Self::Onnx => "onnx",
        }
    }

    /// One line on who reads it.
    pub fn summary(self) -> &'static str {
        match self {
            Self::Fewbits => "A safetensors file that fewbits decodes, from any model",
            Self::Gguf => "A file for llama.cpp and the programs built on it",
            Self::Transformers => "A checkpoint that transformers loads with bitsandbytes",
            Self::Onnx => "A model for transformers.js and ONNX Runtime, from one in ONNX",
        }
    }

    /// How its files' names end, with the dot. For a folder, that of its [archive](crate::Plan::zipped).
    pub fn extension(self) -> &'static str {
        match self {
            Self::Fewbits => ".safetensors",
            Self::Gguf => ".gguf",
            Self::Transformers => ".zip",
            Self::Onnx => ".onnx",
        }
    }

    /// Whether its output is always a folder. That of ONNX is one unless its name ends in `.onnx`.
    pub fn is_folder(self) -> bool {
        self == Self::Transformers
    }

    /// The scheme of a recipe that names none.
    pub fn default_scheme(self) -> &'static str {
        match self {
            Self::Fewbits | Self::Transformers => "nf4",
            Self::Gguf => "q4_k_m",
            Self::Onnx => "nbits8",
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
