//! What the user asks for.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::ids::Ids;
use super::importance::Importance;
use super::options::FormatOptions;
use super::sensitivities::Sensitivities;
use super::template::ChatTemplate;
use crate::base::Format;
use crate::scheme::Scheme;
use crate::source::Model;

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
/// for one of a set. In ONNX it may also match the name of a node that uses the tensor.
#[derive(Clone, Debug, Default)]
pub struct Recipe {
    format: Option<Format>,
    pub(super) options: FormatOptions,
    pub(super) scheme: Option<String>,
    pub(super) settings: BTreeMap<String, Value>,
    pub(super) keep: Vec<String>,
    /// Each a pattern and a scheme.
    pub(super) set: Vec<(String, String)>,
}

impl Recipe {
    /// The `fewbits` format, with its default scheme.
    pub fn new() -> Self {
        Self::default()
    }

    /// The output's format. Without one, it is ONNX for a model in ONNX, and else the first that takes the scheme.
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
        self.options.name = Some(name.into());
        self
    }

    /// For GGUF: llama.cpp's name of the rule that splits text, for a tokenizer that is not recognized.
    #[must_use]
    pub fn pre_tokenizer(mut self, name: impl Into<String>) -> Self {
        self.options.pre_tokenizer = Some(name.into());
        self
    }

    /// For GGUF: spends precision on the columns that matter.
    #[must_use]
    pub fn importance(mut self, importance: Importance) -> Self {
        self.options.importance = Some(importance);
        self
    }

    /// Whether to take a GGUF file that is quantized already, or a checkpoint of bitsandbytes, so that the errors add up.
    /// Of such a model in ONNX, only the weights that are still floats are quantized.
    #[must_use]
    pub fn requantize(mut self, allowed: bool) -> Self {
        self.options.requantize = allowed;
        self
    }

    /// In place of a scheme: the GGUF file of at most so many bytes that loses least.
    #[must_use]
    pub fn size(mut self, bytes: u64) -> Self {
        self.options.size = Some(bytes);
        self
    }

    /// Marks it as that of a job which `fewbits-run` calibrates, and so calls for GGUF.
    #[doc(hidden)]
    #[must_use]
    pub fn calibrated(mut self) -> Self {
        self.options.is_calibrated = true;
        self
    }

    /// Has [`size`](Self::size) go by what was measured, and not by what is usual for each kind of matrix.
    #[must_use]
    pub fn sensitivities(mut self, measured: Sensitivities) -> Self {
        self.options.sensitivities = Some(measured);
        self
    }

    /// For GGUF and ONNX: writes the model in files of at most so many bytes, unless it fits into one.
    #[must_use]
    pub fn split_size(mut self, bytes: u64) -> Self {
        self.options.split_size = Some(bytes);
        self
    }

    /// For GGUF: sets a key, which keeps the type that it has. A list may be given as text with commas. An empty
    /// value removes the key.
    #[must_use]
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.options.metadata.push((key.into(), value.into().into()));
        self
    }

    /// For all formats but `fewbits`: takes the place of all chat templates of the source.
    #[must_use]
    pub fn chat_template(mut self, template: ChatTemplate) -> Self {
        self.options.chat_template = Some(template);
        self
    }

    /// For all formats but `fewbits`: takes the tokenizer of this model, and its chat templates if it has any. One without
    /// weights comes from [`Opener::tokenizer`](crate::Opener::tokenizer).
    #[must_use]
    pub fn tokenizer(mut self, donor: Model) -> Self {
        self.options.tokenizer = Some(Arc::new(donor));
        self
    }

    /// For the format `fewbits` and a source with one matrix: stores an id with each of its rows.
    #[must_use]
    pub fn ids(mut self, ids: Ids) -> Self {
        self.options.ids = Some(ids);
        self
    }

    /// The model with the tokenizer and the template that this has for it.
    pub(crate) fn applied_to<'a>(&self, model: &'a Model) -> Cow<'a, Model> {
        let mut model = Cow::Borrowed(model);
        if let Some(donor) = &self.options.tokenizer {
            model.to_mut().take_tokenizer_of(donor);
        }
        if let Some(template) = &self.options.chat_template {
            model.to_mut().replace_templates(template.text());
        }
        model
    }

    pub(crate) fn size_limit(&self) -> Option<u64> {
        self.options.size
    }

    pub(crate) fn given_name(&self) -> Option<&str> {
        self.options.name.as_deref()
    }

    pub(crate) fn requantizes(&self) -> bool {
        self.options.requantize
    }

    /// By its full name, if it is known.
    pub(crate) fn named_scheme(&self) -> Option<&str> {
        self.scheme.as_deref().map(|name| Scheme::named(name).map_or(name, |scheme| scheme.name()))
    }

    /// The format that it names, or that its scheme calls for.
    pub fn output_format(&self) -> Format {
        let of_scheme = || Some(Scheme::named(self.scheme.as_ref()?)?.formats()[0]);
        let needs_gguf = self.options.size.is_some() || self.options.is_calibrated;
        self.format.or_else(of_scheme).or(needs_gguf.then_some(Format::Gguf)).unwrap_or_default()
    }

    /// The format that it names, if it names one.
    pub(crate) fn named_format(&self) -> Option<Format> {
        self.format
    }
}
