//! A file of settings, such as `config.json`, or an object inside one. As in transformers, `null` is the same as no key.
//!
//! It remembers which keys were asked for. So a format that cannot copy the file can ask at the end for those that
//! nobody has looked at, and a setting that is new to us is named without anyone having thought of it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::Display;

use serde_json::{Map, Value};

use super::model::Model;
use crate::base::{Error, Result, list};

pub(crate) struct Config<'a> {
    model: &'a Model,
    file: String,
    keys: Map<String, Value>,
    /// For the keys that are not there at all.
    defaults: Map<String, Value>,
    asked: RefCell<BTreeSet<String>>,
}

impl Model {
    /// The settings in a companion that a format cannot do without.
    pub(crate) fn required_config(&self, file: &str) -> Result<Config<'_>> {
        Ok(Config::new(self, file, self.required_json(file)?))
    }

    /// The settings in a companion. One that is not there has none.
    pub(crate) fn config(&self, file: &str) -> Result<Config<'_>> {
        Ok(Config::new(self, file, self.json(file)?.unwrap_or_default()))
    }
}

impl<'a> Config<'a> {
    fn new(model: &'a Model, file: &str, keys: Map<String, Value>) -> Self {
        Self { model, file: file.to_owned(), keys, defaults: Map::new(), asked: RefCell::default() }
    }

    /// Other settings, for which messages name this file.
    pub fn with_keys(&self, keys: Map<String, Value>) -> Self {
        Self::new(self.model, &self.file, keys)
    }

    /// `defaults` are JSON objects, of which the first that has a key counts. A `null` in the file stays one.
    pub fn with_defaults(mut self, defaults: &[&str]) -> Self {
        for json in defaults.iter().rev() {
            self.defaults.append(&mut serde_json::from_str(json).expect("a family's defaults are an object"));
        }
        self
    }

    /// All of it, to be copied or searched. This does not count as asking.
    pub fn keys(&self) -> &Map<String, Value> {
        &self.keys
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.asked.borrow_mut().insert(key.to_owned());
        self.keys.get(key).or(self.defaults.get(key)).filter(|value| !value.is_null())
    }

    /// For settings that are known not to matter. Their names are as for [`unread`](Self::unread).
    pub fn pass_over(&self, harmless: &str) {
        let is_harmless = |key: &&String| harmless.split_whitespace().any(|name| matches(name, key));
        self.asked.borrow_mut().extend(self.keys.keys().filter(is_harmless).cloned());
    }

    /// What `read` makes of a setting. If that is nothing, the setting stays [`unread`](Self::unread).
    pub fn take_if<T>(&self, key: &str, read: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
        let taken = read(self.keys.get(key)?)?;
        self.get(key);
        Some(taken)
    }

    fn typed<'v, T>(
        &'v self,
        key: &str,
        expected: &str,
        read: impl Fn(&'v Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(value) = self.get(key) else { return Ok(None) };
        let wrong =
            || self.invalid(format_args!("\"{key}\" is {:.40}, but must be {expected}", value.to_string()));
        read(value).map(Some).ok_or_else(wrong)
    }

    pub fn count(&self, key: &str) -> Result<Option<u32>> {
        self.typed(key, "a whole number above 0", |value| whole(value).filter(|&count| count > 0))
    }

    /// A count that may be 0, and is if the key is not there.
    pub fn count_or_zero(&self, key: &str) -> Result<u32> {
        Ok(self.typed(key, "a whole number", whole)?.unwrap_or(0))
    }

    pub fn counts(&self, key: &str) -> Result<Option<Vec<u32>>> {
        self.typed(key, "a list of whole numbers", |value| value.as_array()?.iter().map(whole).collect())
    }

    pub fn positive(&self, key: &str) -> Result<Option<f64>> {
        self.typed(key, "a number above 0", positive)
    }

    pub fn positives(&self, key: &str) -> Result<Option<Vec<f64>>> {
        self.typed(key, "a list of numbers above 0", |value| value.as_array()?.iter().map(positive).collect())
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.typed(key, "true or false", Value::as_bool)
    }

    pub fn text(&self, key: &str) -> Result<Option<&str>> {
        self.typed(key, "a string", Value::as_str)
    }

    pub fn texts(&self, key: &str) -> Result<Option<Vec<&str>>> {
        self.typed(key, "a list of strings", |value| value.as_array()?.iter().map(Value::as_str).collect())
    }

    pub fn object(&self, key: &str) -> Result<Option<Self>> {
        self.typed(key, "an object", |value| Some(self.with_keys(value.as_object()?.clone())))
    }

    /// As in `config.required("vocab_size", Config::count)`.
    pub fn required<'v, T>(&'v self, key: &str, read: fn(&'v Self, &str) -> Result<Option<T>>) -> Result<T> {
        read(self, key)?.ok_or_else(|| self.invalid(format_args!("\"{key}\" is missing; add it")))
    }

    /// Refuses a setting that llama.cpp would ignore, so that the model would load and be wrong. Each of the
    /// `allowed` values is JSON.
    pub fn insist(&self, key: &str, allowed: &[&str]) -> Result<()> {
        let Some(value) = self.get(key) else { return Ok(()) };
        let text = value.as_f64().map_or_else(|| value.to_string(), |number| number.to_string());
        if allowed.contains(&text.as_str()) {
            return Ok(());
        }
        let allowed = if allowed.is_empty() { "its default".to_owned() } else { allowed.join(" or ") };
        Err(self.beyond_gguf(format_args!("\"{key}\" is {text:.40}, but GGUF can only express {allowed}")))
    }

    /// The keys that nobody has asked for, and that are not switched off. Each of the `harmless` is names with spaces
    /// between them, in which a `*` stands for any text.
    pub fn unread(&self, harmless: &[&str]) -> Vec<&str> {
        let asked = self.asked.borrow();
        let patterns: Vec<&str> = harmless.iter().flat_map(|names| names.split_whitespace()).collect();
        let matters = |key: &str| !asked.contains(key) && !patterns.iter().any(|name| matches(name, key));
        let in_effect = self.keys.iter().filter(|(_, value)| !is_off(value));
        let mut unread: Vec<&str> =
            in_effect.map(|(key, _)| key.as_str()).filter(|key| matters(key)).collect();
        // Any crate in a program can switch serde_json to the order of insertion.
        unread.sort_unstable();
        unread
    }

    /// Names the [`unread`](Self::unread) keys, if there are any.
    pub fn unread_warning(&self, harmless: &[&str]) -> Option<String> {
        self.lost_warning(self.unread(harmless))
    }

    pub fn lost_warning(&self, keys: Vec<&str>) -> Option<String> {
        (!keys.is_empty()).then(|| {
            format!(
                "{} has settings that the GGUF file does not carry, so llama.cpp runs the model without them: {}",
                self.file,
                list(keys)
            )
        })
    }

    /// The shape of the first tensor whose name ends so, for a size that the config leaves out.
    pub fn shape_of(&self, ending: &str) -> Option<&[u64]> {
        let Model { adapted, unpacked, tensors, .. } = self.model;
        let derived =
            adapted.iter().chain(unpacked.iter().flatten()).map(|(name, derived)| (name, &derived.tensor));
        derived
            .chain(tensors)
            .find(|(name, _)| name.ends_with(ending))
            .map(|(_, tensor)| tensor.shape.as_slice())
    }

    pub fn invalid(&self, cause: impl Display) -> Error {
        self.model.invalid(&self.file, cause)
    }

    pub fn unsupported(&self, cause: impl Display) -> Error {
        self.model.unsupported(&self.file, cause)
    }

    /// For a model that transformers runs, and llama.cpp would not.
    pub fn beyond_gguf(&self, cause: impl Display) -> Error {
        self.unsupported(format_args!("{cause}; the format transformers keeps the model as it is"))
    }
}

fn whole(value: &Value) -> Option<u32> {
    let number = value.as_f64()?;
    (number.fract() == 0.0 && (0.0..=f64::from(i32::MAX)).contains(&number)).then_some(number as u32)
}

/// One that stays above 0 and finite in F32.
fn positive(value: &Value) -> Option<f64> {
    value.as_f64().filter(|number| (f64::from(f32::MIN_POSITIVE)..=f64::from(f32::MAX)).contains(number))
}

fn matches(pattern: &str, key: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => key.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => key == pattern,
    }
}

fn is_off(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(list) => list.is_empty(),
        Value::Object(keys) => keys.is_empty(),
    }
}
