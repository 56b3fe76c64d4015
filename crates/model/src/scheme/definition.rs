//! What a scheme is.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::codec::Codec;
use super::method::Method;
use super::preset::Preset;
use super::setting::{Setting, Settings};
use crate::base::Result;

/// A way to quantize a tensor.
#[derive(Serialize)]
pub struct Scheme {
    pub(super) name: &'static str,
    pub(super) origin: &'static str,
    pub(super) summary: &'static str,
    pub(super) settings: &'static [Setting],
    #[serde(skip)]
    pub(crate) definition: &'static dyn Definition,
}

/// The code behind one scheme's name.
pub(crate) trait Definition: Sync {
    fn method(&self, settings: &Settings<'_>) -> Result<Arc<dyn Method>>;

    /// Fails with why the parameters do not fit the shape. They may come from a damaged file. The product of `shape`
    /// is below 2^60.
    fn codec(&self, parameters: &Value, shape: &[u64]) -> Result<Arc<dyn Codec>, String>;

    /// For the schemes of GGUF.
    fn preset(&self) -> Option<Preset> {
        None
    }
}

impl Scheme {
    /// Its name in options and files.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The library that defines it.
    pub fn origin(&self) -> &'static str {
        self.origin
    }

    /// One line that helps to choose it.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// The settings that it has.
    pub fn settings(&self) -> &'static [Setting] {
        self.settings
    }
}

impl fmt::Debug for Scheme {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}
