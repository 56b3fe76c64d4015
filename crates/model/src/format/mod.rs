//! The output formats.

pub(crate) mod fewbits;

use std::str::FromStr;

use crate::{Error, ErrorKind, Result};

/// The kind of file that quantizing makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A safetensors file whose metadata says how to decode each tensor.
    #[default]
    Fewbits,
}

impl Format {
    /// Every format.
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Fewbits].into_iter()
    }

    /// The format that an output's file name calls for.
    ///
    /// # Errors
    /// If its extension belongs to no format.
    pub fn for_output(file_name: &str) -> Result<Self> {
        let lower = file_name.to_ascii_lowercase();
        Self::all().find(|format| lower.ends_with(format.extension())).ok_or_else(|| {
            let known: Vec<_> = Self::all().map(Self::extension).collect();
            ErrorKind::InvalidOption.because(format!(
                "no format goes with the name \"{file_name}\"; end it in {}, or name a format",
                known.join(" or ")
            ))
        })
    }

    /// Its name in options.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fewbits => "fewbits",
        }
    }

    /// How its files' names end, with the dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Fewbits => ".safetensors",
        }
    }

    /// The scheme of a recipe that names none.
    pub fn default_scheme(self) -> &'static str {
        match self {
            Self::Fewbits => "nf4",
        }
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
