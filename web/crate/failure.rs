//! Errors on their way to JavaScript.

use fewbits_model::ErrorKind;
use serde_json::{Value, json};
use wasm_bindgen::JsValue;

/// Thrown as a plain object with `code`, `message`, `file` and `tensor`.
pub struct Failure(Value);

impl From<fewbits_model::Error> for Failure {
    fn from(error: fewbits_model::Error) -> Self {
        Self(
            json!({ "code": error.kind(), "message": error.to_string(), "file": error.file(), "tensor": error.tensor() }),
        )
    }
}

/// The JSON that this crate parses is made of the caller's options.
impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self(json!({ "code": ErrorKind::InvalidOption, "message": format!("invalid options: {error}") }))
    }
}

impl From<Failure> for JsValue {
    fn from(failure: Failure) -> Self {
        js_sys::JSON::parse(&failure.0.to_string()).unwrap_or_else(|error| error)
    }
}
