//! Errors on their way to JavaScript.

use std::fmt::Display;

use fewbits_model::ErrorKind;
use serde_json::{Value, json};
use wasm_bindgen::JsValue;

/// Thrown as a plain object with `code`, `message`, `file` and `tensor`.
pub struct Failure(Value);

impl From<fewbits_model::Error> for Failure {
    fn from(error: fewbits_model::Error) -> Self {
        Self(json!({
            "code": error.kind(),
            "message": error.to_string(),
            "file": error.file(),
            "tensor": error.tensor(),
        }))
    }
}

impl Failure {
    pub fn invalid(cause: impl Display) -> Self {
        Self(json!({ "code": ErrorKind::InvalidOption, "message": format!("invalid options: {cause}") }))
    }
}

/// The JSON that this crate parses is made of the caller's options.
impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self::invalid(error)
    }
}

impl From<fewbits::Error> for Failure {
    fn from(error: fewbits::Error) -> Self {
        let kind = match error {
            fewbits::Error::NonFinite { .. } => ErrorKind::NonFinite,
            fewbits::Error::Overflow { .. } => ErrorKind::Overflow,
            fewbits::Error::Corrupt { .. } => ErrorKind::Corrupt,
            _ => ErrorKind::InvalidOption,
        };
        Self(json!({ "code": kind, "message": error.to_string() }))
    }
}

impl From<Failure> for JsValue {
    fn from(failure: Failure) -> Self {
        // Should the parser itself throw, as it may without memory, that is thrown in its place.
        js_sys::JSON::parse(&failure.0.to_string()).unwrap_or_else(|error| error)
    }
}
