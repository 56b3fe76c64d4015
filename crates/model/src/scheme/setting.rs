//! The options of schemes, as data, so that flags and form fields can be made from them.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::Scheme;
use crate::{Error, ErrorKind, Result};

/// An option of one or more schemes.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Setting {
    pub(super) name: &'static str,
    pub(super) help: &'static str,
    #[serde(flatten)]
    pub(super) kind: SettingKind,
}

/// The values that a [`Setting`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum SettingKind {
    /// True or false; false if it is not given.
    Flag,
    /// A whole number that is not negative.
    Integer,
    /// The name of a table, or an array of its entries.
    #[non_exhaustive]
    Table {
        /// The most useful names; the first is the default.
        common: &'static [&'static str],
    },
}

impl Setting {
    /// The settings of all schemes, each once.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        let mut seen = Vec::new();
        Scheme::all().flat_map(Scheme::settings).filter(move |setting| {
            let new = !seen.contains(&setting.name);
            seen.push(setting.name);
            new
        })
    }

    /// Its name, in kebab case.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// One line on what it does.
    pub fn help(&self) -> &'static str {
        self.help
    }

    /// The values that it takes.
    pub fn kind(&self) -> SettingKind {
        self.kind
    }

    /// The schemes that have it, for people: a family of widths is named by its first and its last.
    pub fn owners(&self) -> String {
        let names: Vec<_> =
            Scheme::all().filter(|scheme| scheme.settings.contains(self)).map(Scheme::name).collect();
        let stem = |name: &'static str| name.trim_end_matches(char::is_numeric);
        let families = names.chunk_by(|a, b| stem(a) == stem(b)).map(|family| match family {
            [first, .., last] => format!("{first} to {last}"),
            _ => family.concat(),
        });
        families.collect::<Vec<_>>().join(", ")
    }

    pub(super) const fn flag(name: &'static str, help: &'static str) -> Self {
        Self { name, help, kind: SettingKind::Flag }
    }

    pub(super) fn refuse(&self, cause: impl std::fmt::Display) -> Error {
        ErrorKind::InvalidOption.because(format!("invalid option \"{}\": {cause}", self.name))
    }
}

/// The user's values, each of its setting's kind.
pub(crate) struct Settings<'a>(Vec<(&'static Setting, &'a Value)>);

impl<'a> Settings<'a> {
    pub fn new(given: &'a BTreeMap<String, Value>) -> Result<Self> {
        let mut values = Vec::new();
        for (name, value) in given {
            let setting = Setting::all().find(|setting| setting.name == name);
            let setting = setting
                .ok_or_else(|| ErrorKind::InvalidOption.because(format!("there is no option \"{name}\"")))?;
            let (fits, expected) = match setting.kind {
                SettingKind::Flag => (value.is_boolean(), "true or false"),
                SettingKind::Integer => (value.is_u64(), "a whole number that is not negative"),
                SettingKind::Table { .. } => {
                    (value.is_string() || value.is_array(), "a name or an array of numbers")
                }
            };
            if !fits {
                return Err(
                    setting.refuse(format_args!("it must be {expected}, not {:.40}", value.to_string()))
                );
            }
            if *value != Value::Bool(false) {
                values.push((setting, value));
            }
        }
        Ok(Self(values))
    }

    /// A setting that would have no effect is a mistake.
    pub fn check_used_by(&self, schemes: &[&Scheme]) -> Result<()> {
        for (setting, _) in &self.0 {
            if !schemes.iter().any(|scheme| scheme.settings.contains(setting)) {
                return Err(setting.refuse(format_args!("it only goes with {}", setting.owners())));
            }
        }
        Ok(())
    }

    pub(super) fn get(&self, wanted: &Setting) -> Option<&'a Value> {
        self.0.iter().find(|(setting, _)| *setting == wanted).map(|(_, value)| *value)
    }

    pub(super) fn flag(&self, setting: &Setting) -> bool {
        self.get(setting).is_some()
    }

    pub(super) fn integer(&self, setting: &Setting) -> Option<u64> {
        self.get(setting).and_then(Value::as_u64)
    }
}
