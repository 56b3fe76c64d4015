//! The options of schemes, as data, so that flags and form fields can be made from them.

use serde::Serialize;
use serde_json::Value;

use crate::base::{Error, ErrorKind, Result};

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

    pub(super) const fn flag(name: &'static str, help: &'static str) -> Self {
        Self { name, help, kind: SettingKind::Flag }
    }

    pub(super) fn refuse(&self, cause: impl std::fmt::Display) -> Error {
        ErrorKind::InvalidOption.because(format!("invalid option \"{}\": {cause}", self.name))
    }
}

/// The user's values, each of its setting's kind.
#[derive(Default)]
pub(crate) struct Settings<'a>(Vec<(&'static Setting, &'a Value)>);

impl<'a> Settings<'a> {
    pub(super) fn insert(&mut self, setting: &'static Setting, value: &'a Value) -> Result<()> {
        let (fits, expected) = match setting.kind {
            SettingKind::Flag => (value.is_boolean(), "true or false"),
            SettingKind::Integer => (value.is_u64(), "a whole number that is not negative"),
            SettingKind::Table { .. } => {
                (value.is_string() || value.is_array(), "a name or an array of numbers")
            }
        };
        if !fits {
            return Err(setting.refuse(format_args!("it must be {expected}, not {:.40}", value.to_string())));
        }
        // A flag that is off counts as not given.
        if *value != Value::Bool(false) {
            self.0.push((setting, value));
        }
        Ok(())
    }

    pub(super) fn given(&self) -> impl Iterator<Item = &'static Setting> {
        self.0.iter().map(|(setting, _)| *setting)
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
