//! What the user asks for.

use std::collections::BTreeMap;

use serde_json::Value;

use super::importance::Importance;
use crate::base::{ErrorKind, Format, Result};
use crate::scheme::Scheme;

/// How to quantize a model.
///
/// ```
/// use fewbits_model::Recipe;
///
/// let recipe = Recipe::new().scheme("nf4").setting("nested", true).set("*embed*", "blockwise8").keep("lm_head.*");
/// assert!(recipe.check().is_ok());
/// assert!(recipe.setting("block-size", 63).check().is_err());
/// ```
///
/// A pattern matches a whole tensor name: `*` stands for any text, `?` for one character, and `[0-3]`
/// for one of a set.
#[derive(Clone, Debug, Default)]
pub struct Recipe {
    format: Option<Format>,
    pub(super) gguf: GgufOptions,
    pub(super) scheme: Option<String>,
    pub(super) settings: BTreeMap<String, Value>,
    pub(super) keep: Vec<String>,
    /// Each a pattern and a scheme.
    pub(super) set: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct GgufOptions {
    pub name: Option<String>,
    pub pre_tokenizer: Option<String>,
    pub importance: Option<Importance>,
    pub requantize: bool,
}

impl GgufOptions {
    pub(super) fn check(&self, format: Format) -> Result<()> {
        let given = [("pre-tokenizer", self.pre_tokenizer.is_some()), ("imatrix", self.importance.is_some())];
        let refuse = |option: &str, cause: &str| {
            Err(ErrorKind::InvalidOption.because(format!("invalid option \"{option}\": {cause}")))
        };
        if format != Format::Gguf
            && let Some((option, _)) = given.into_iter().find(|&(_, is_given)| is_given)
        {
            return refuse(option, "it only goes with the format gguf");
        }
        let is_name = |name: &str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_graphic());
        if !self.pre_tokenizer.as_deref().is_none_or(is_name) {
            return refuse("pre-tokenizer", "it must be one of llama.cpp's names, such as llama-bpe");
        }
        Ok(())
    }
}

impl Recipe {
    /// The `fewbits` format, with its default scheme.
    pub fn new() -> Self {
        Self::default()
    }

    /// The output's format. Without one, it is the first that takes the scheme.
    #[must_use]
    pub fn format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// The name of one of [`Scheme::all`].
    #[must_use]
    pub fn scheme(self, name: impl Into<String>) -> Self {
        Self { scheme: Some(name.into()), ..self }
    }

    /// One of [`Setting::all`](crate::Setting::all). It applies to each of the recipe's schemes that has it.
    #[must_use]
    pub fn setting(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.settings.insert(name.into(), value.into());
        self
    }

    /// Leaves the tensors that match as they are. This goes before [`set`](Self::set).
    #[must_use]
    pub fn keep(mut self, pattern: impl Into<String>) -> Self {
        self.keep.push(pattern.into());
        self
    }

    /// Gives the tensors that match another scheme. Of several patterns that match, the last counts.
    #[must_use]
    pub fn set(mut self, pattern: impl Into<String>, scheme: impl Into<String>) -> Self {
        self.set.push((pattern.into(), scheme.into()));
        self
    }

    /// The model's name, for a format that records one. By default it is that of the model's folder.
    #[must_use]
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.gguf.name = Some(name.into());
        self
    }

    /// For GGUF: llama.cpp's name of the rule that splits text, for a tokenizer that is not recognized.
    #[must_use]
    pub fn pre_tokenizer(mut self, name: impl Into<String>) -> Self {
        self.gguf.pre_tokenizer = Some(name.into());
        self
    }

    /// For GGUF: spends precision on the columns that matter.
    #[must_use]
    pub fn importance(mut self, importance: Importance) -> Self {
        self.gguf.importance = Some(importance);
        self
    }

    /// Whether to take a GGUF file that is quantized already, or a checkpoint of bitsandbytes, so that the errors add up.
    #[must_use]
    pub fn requantize(mut self, allowed: bool) -> Self {
        self.gguf.requantize = allowed;
        self
    }

    pub(crate) fn requantizes(&self) -> bool {
        self.gguf.requantize
    }

    pub(crate) fn names_scheme(&self) -> bool {
        self.scheme.is_some()
    }

    /// The format that it names, or that its scheme calls for.
    pub fn output_format(&self) -> Format {
        let of_scheme = || Some(Scheme::named(self.scheme.as_ref()?)?.formats()[0]);
        self.format.or_else(of_scheme).unwrap_or_default()
    }

    /// The format that it names, if it names one.
    pub(crate) fn named_format(&self) -> Option<Format> {
        self.format
    }
}
