//! The options of a recipe that only some formats take.

use std::sync::Arc;

use serde_json::Value;

use super::ids::Ids;
use super::importance::Importance;
use super::sensitivities::Sensitivities;
use super::template::ChatTemplate;
use crate::base::{Error, ErrorKind, Format, Result};
use crate::source::Model;

const MAX_KEY_BYTES: usize = 256;

#[derive(Clone, Debug, Default)]
pub(crate) struct FormatOptions {
    pub name: Option<String>,
    pub pre_tokenizer: Option<String>,
    pub importance: Option<Importance>,
    pub requantize: bool,
    pub size: Option<u64>,
    pub is_calibrated: bool,
    pub sensitivities: Option<Sensitivities>,
    pub split_size: Option<u64>,
    /// In the order given.
    pub metadata: Vec<(String, Given)>,
    pub chat_template: Option<ChatTemplate>,
    pub tokenizer: Option<Arc<Model>>,
    pub ids: Option<Ids>,
    /// The output's name sets it.
    pub onnx_output: OnnxOutput,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum OnnxOutput {
    /// A file for one graph, and a folder for several.
    #[default]
    Unnamed,
    /// With its name, after which those of its external data are called.
    File(String),
    Folder,
}

/// A key's value, before its type is known.
#[derive(Clone, Debug)]
pub(crate) enum Given {
    Text(String),
    List(Vec<String>),
}

impl From<Value> for Given {
    fn from(value: Value) -> Self {
        let text_of = |value| match value {
            Value::Null => String::new(),
            Value::String(text) => text,
            other => other.to_string(),
        };
        match value {
            Value::Array(values) => Self::List(values.into_iter().map(text_of).collect()),
            value => Self::Text(text_of(value)),
        }
    }
}

impl FormatOptions {
    pub(super) fn check(&self, format: Format) -> Result<()> {
        let for_gguf = [
            ("pre-tokenizer", self.pre_tokenizer.is_some()),
            ("imatrix", self.importance.is_some()),
            ("size", self.size.is_some()),
            ("calibrate", self.is_calibrated),
            ("metadata", !self.metadata.is_empty()),
        ];
        let for_runtimes =
            [("chat-template", self.chat_template.is_some()), ("tokenizer", self.tokenizer.is_some())];
        let first_given =
            |options: &[(&'static str, bool)]| options.iter().find(|option| option.1).map(|option| option.0);
        if let Some(option) = first_given(&for_gguf).filter(|_| format != Format::Gguf) {
            return Err(invalid(option, "it only goes with the format gguf"));
        }
        if let Some(option) = first_given(&for_runtimes).filter(|_| format == Format::Fewbits) {
            return Err(invalid(option, "it only goes with the formats gguf, transformers and onnx"));
        }
        if self.split_size.is_some() && !matches!(format, Format::Gguf | Format::Onnx) {
            return Err(invalid("split-size", "it only goes with the formats gguf and onnx"));
        }
        if self.ids.is_some() && format != Format::Fewbits {
            return Err(invalid("ids", "it only goes with the format fewbits"));
        }

        let is_name = |name: &str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_graphic());
        if !self.pre_tokenizer.as_deref().is_none_or(is_name) {
            return Err(invalid("pre-tokenizer", "it must be one of llama.cpp's names, such as llama-bpe"));
        }
        match self.metadata.iter().find(|(key, _)| !is_name(key) || key.len() > MAX_KEY_BYTES) {
            None => Ok(()),
            Some((key, _)) => Err(invalid(
                "metadata",
                &format!("\"{key:.40}\" is no key; one is ASCII without spaces, such as general.license"),
            )),
        }
    }
}

fn invalid(option: &str, cause: &str) -> Error {
    ErrorKind::InvalidOption.because(format!("invalid option \"{option}\": {cause}"))
}
