//! A model's `config.json`, or an object inside it. As in transformers, `null` is the same as no key.

use serde_json::{Map, Value};

use super::companions::CONFIG;
use super::model::Model;
use super::weights::Weights;
use crate::base::{Error, ErrorKind, Result};

#[derive(Clone)]
pub(crate) struct Config<'a> {
    model: &'a Model,
    pub keys: Map<String, Value>,
}

impl<'a> Config<'a> {
    /// Of a model that is not quantized, or whose FP8 has been decoded.
    pub fn of(weights: &Weights<'a>) -> Result<Self> {
        let model = weights.model;
        let config = Self { model, keys: model.required_json(CONFIG)? };
        let quantization = config.get("quantization_config").filter(|_| !weights.were_scaled);
        let Some(quantization) = quantization else { return Ok(config) };
        let method = quantization["quant_method"].as_str().unwrap_or("an unnamed method");
        let message = format!("the model is quantized already, with {method}; use the original model");
        Err(model.blame_companion(CONFIG, ErrorKind::AlreadyQuantized.because(message)))
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.keys.get(key).filter(|value| !value.is_null())
    }

    fn typed<'v, T>(
        &'v self,
        key: &str,
        expected: &str,
        read: impl Fn(&'v Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(value) = self.get(key) else { return Ok(None) };
        match read(value) {
            None => {
                Err(self
                    .invalid(format_args!("\"{key}\" is {:.40}, but must be {expected}", value.to_string())))
            }
            typed => Ok(typed),
        }
    }

    pub fn count(&self, key: &str) -> Result<Option<u32>> {
        let whole = |number: &f64| number.fract() == 0.0 && (1.0..=f64::from(i32::MAX)).contains(number);
        self.typed(key, "a whole number above 0", |value| {
            value.as_f64().filter(whole).map(|number| number as u32)
        })
    }

    pub fn positive(&self, key: &str) -> Result<Option<f64>> {
        let fits = |number: &f64| (f64::from(f32::MIN_POSITIVE)..=f64::from(f32::MAX)).contains(number);
        self.typed(key, "a number above 0", |value| value.as_f64().filter(fits))
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.typed(key, "true or false", Value::as_bool)
    }

    pub fn text(&self, key: &str) -> Result<Option<&str>> {
        self.typed(key, "a string", Value::as_str)
    }

    pub fn object(&self, key: &str) -> Result<Option<Self>> {
        self.typed(key, "an object", |value| {
            Some(Self { model: self.model, keys: value.as_object()?.clone() })
        })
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
        Err(self.unsupported(format_args!(
            "\"{key}\" is {text:.40}, but GGUF can only express {allowed}; choose another format"
        )))
    }

    pub fn invalid(&self, cause: impl std::fmt::Display) -> Error {
        self.model.invalid(CONFIG, cause)
    }

    pub fn unsupported(&self, cause: impl std::fmt::Display) -> Error {
        self.model.unsupported(CONFIG, cause)
    }
}
