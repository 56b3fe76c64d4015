//! The list of schemes. The command, the npm package and the page all take their schemes and settings from here.

use std::collections::BTreeMap;

use serde_json::Value;

use super::definition::Scheme;
use super::setting::{Setting, Settings};
use super::{affine, blockwise, embedding, fake, feedback, int8, nbits, presets, rowwise};
use crate::base::{ErrorKind, Format, Result};

/// In groups, each with the formats that take it.
const SCHEMES: &[(&[Scheme], &[Format])] = &[
    (blockwise::NF4, &[Format::Fewbits, Format::Transformers, Format::Onnx]),
    (blockwise::FP4, &[Format::Fewbits, Format::Transformers]),
    (blockwise::EIGHT_BITS, &[Format::Fewbits]),
    (int8::SCHEMES, &[Format::Transformers, Format::Onnx]),
    (rowwise::SCHEMES, &[Format::Fewbits]),
    (embedding::SCHEMES, &[Format::Fewbits]),
    (affine::SCHEMES, &[Format::Fewbits]),
    (feedback::SCHEMES, &[Format::Fewbits]),
    (fake::SCHEMES, &[Format::Fewbits]),
    (presets::SCHEMES, &[Format::Gguf]),
    (nbits::SCHEMES, &[Format::Onnx]),
];

impl Format {
    /// The schemes that it takes.
    pub fn schemes(self) -> impl Iterator<Item = &'static Scheme> {
        SCHEMES.iter().filter(move |(_, formats)| formats.contains(&self)).flat_map(|(schemes, _)| *schemes)
    }
}

impl Scheme {
    /// Every scheme.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        SCHEMES.iter().flat_map(|(schemes, _)| *schemes)
    }

    /// The scheme of this name. As in llama.cpp, `q4_k` and `q5_k` stand for `q4_k_m` and `q5_k_m`.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().find(|scheme| scheme.name == name || scheme.name.strip_suffix("_m") == Some(name))
    }

    pub(crate) fn find(name: &str, format: Format) -> Result<&'static Self> {
        let known = || format.schemes().map(Self::name).collect::<Vec<_>>().join(", ");
        let message = match Self::named(name) {
            Some(scheme) if scheme.formats().contains(&format) => return Ok(scheme),
            Some(scheme) => format!(
                "the scheme \"{name}\" needs the format {}; for the format {}, choose from {}",
                scheme.formats()[0].name(),
                format.name(),
                known()
            ),
            None => format!("there is no scheme \"{name}\"; choose from {}", known()),
        };
        Err(ErrorKind::InvalidOption.because(message))
    }

    /// The formats that take it: at least one.
    pub fn formats(&self) -> &'static [Format] {
        let group = SCHEMES.iter().find(|(schemes, _)| schemes.iter().any(|scheme| scheme.name == self.name));
        let (_, formats) = group.expect("every scheme is listed");
        formats
    }
}

impl Setting {
    /// The settings of all schemes, each once.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        let mut seen = Vec::new();
        Scheme::all().flat_map(Scheme::settings).filter(move |setting| {
            let is_new = !seen.contains(&setting.name);
            seen.push(setting.name);
            is_new
        })
    }

    /// The schemes that have it, for people: a series of widths is named by its first and its last.
    pub fn owners(&self) -> String {
        let owners = Scheme::all().filter(|scheme| scheme.settings.contains(self));
        let names: Vec<_> = owners.map(Scheme::name).collect();
        let stem = |name: &'static str| name.trim_end_matches(char::is_numeric);
        let series = names.chunk_by(|a, b| stem(a) == stem(b)).map(|series| match series {
            [first, _, .., last] => format!("{first} to {last}"),
            _ => series.join(", "),
        });
        series.collect::<Vec<_>>().join(", ")
    }
}

/// Checks that each name is a setting's, and each value of that setting's kind.
pub(crate) fn check_settings(given: &BTreeMap<String, Value>) -> Result<Settings<'_>> {
    let mut settings = Settings::default();
    for (name, value) in given {
        let Some(setting) = Setting::all().find(|setting| setting.name == name) else {
            return Err(ErrorKind::InvalidOption.because(format!("there is no option \"{name}\"")));
        };
        settings.insert(setting, value)?;
    }
    Ok(settings)
}

/// A setting that none of the schemes has would have no effect, so it is a mistake.
pub(crate) fn check_settings_apply(settings: &Settings<'_>, schemes: &[&Scheme]) -> Result<()> {
    for setting in settings.given() {
        if !schemes.iter().any(|scheme| scheme.settings.contains(setting)) {
            return Err(setting.refuse(format_args!("it only goes with {}", setting.owners())));
        }
    }
    Ok(())
}
