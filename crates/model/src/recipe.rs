//! What the user asks for.

use std::collections::BTreeMap;
use std::sync::Arc;

use glob::Pattern;
use serde_json::Value;

use crate::scheme::{Method, Preset, Settings};
use crate::{Dtype, ErrorKind, Format, Importance, Result, Scheme};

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
    gguf: GgufOptions,
    scheme: Option<String>,
    settings: BTreeMap<String, Value>,
    keep: Vec<String>,
    set: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct GgufOptions {
    pub name: Option<String>,
    pub pre_tokenizer: Option<String>,
    pub importance: Option<Importance>,
    pub requantize: bool,
}

impl GgufOptions {
    fn check(&self, format: Format) -> Result<()> {
        let given = [
            ("pre-tokenizer", self.pre_tokenizer.is_some()),
            ("imatrix", self.importance.is_some()),
            ("requantize", self.requantize),
        ];
        let is_name = |name: &str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_graphic());
        let (option, cause) = match given.into_iter().find(|(_, given)| *given) {
            Some((option, _)) if format != Format::Gguf => (option, "it only goes with the format gguf"),
            _ if !self.pre_tokenizer.as_deref().is_none_or(is_name) => {
                ("pre-tokenizer", "it must be one of llama.cpp's names, such as llama-bpe")
            }
            _ => return Ok(()),
        };
        Err(ErrorKind::InvalidOption.because(format!("invalid option \"{option}\": {cause}")))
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

    /// For GGUF: whether to take a source that is quantized already, so that the errors add up.
    #[must_use]
    pub fn requantize(mut self, allowed: bool) -> Self {
        self.gguf.requantize = allowed;
        self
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

    /// Checks all that can be checked without a model.
    ///
    /// # Errors
    /// If a name is unknown, a value is out of range, or no scheme of the recipe has one of its settings.
    pub fn check(&self) -> Result<()> {
        self.resolve().map(drop)
    }

    pub(crate) fn resolve(&self) -> Result<Rules> {
        self.resolve_among(&[])
    }

    /// A setting need only apply to one of the recipe's schemes or of `others`.
    pub(crate) fn resolve_among(&self, others: &[&'static Scheme]) -> Result<Rules> {
        let (settings, format) = (Settings::new(&self.settings)?, self.output_format());
        if others.iter().all(|scheme| scheme.preset().is_none()) {
            self.gguf.check(format)?;
        }
        let choose = |name: &str| {
            let scheme = Scheme::find(name, format)?;
            Ok(Choice { scheme, method: scheme.configure(&settings)? })
        };
        let default = choose(self.scheme.as_deref().unwrap_or(format.default_scheme()))?;
        let overrides: Vec<Choice> =
            self.set.iter().map(|(_, scheme)| choose(scheme)).collect::<Result<_>>()?;
        settings.check_used_by(
            &overrides
                .iter()
                .chain([&default])
                .map(|choice| choice.scheme)
                .chain(others.iter().copied())
                .collect::<Vec<_>>(),
        )?;
        let rules = Rules {
            format,
            gguf: self.gguf.clone(),
            default,
            overrides,
            set: Patterns::new(self.set.iter().map(|(pattern, _)| pattern))?,
            keep: Patterns::new(&self.keep)?,
        };
        format.check(&rules).map(|()| rules)
    }
}

/// How to decode a `fewbits` or GGUF file.
#[derive(Clone, Debug, Default)]
pub struct Restore {
    pub(crate) dtype: Option<Dtype>,
    pub(crate) skip: Vec<String>,
}

impl Restore {
    /// Every tensor, in its original type. GGUF does not record that, so there it is F32.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives every F32, F16 and BF16 tensor this one of the three types, whether it was quantized or not.
    #[must_use]
    pub fn dtype(self, dtype: Dtype) -> Self {
        Self { dtype: Some(dtype), ..self }
    }

    /// Leaves out the tensors that match, such as those whose scheme is unknown. Patterns are as in a
    /// [`Recipe`].
    #[must_use]
    pub fn skip(mut self, pattern: impl Into<String>) -> Self {
        self.skip.push(pattern.into());
        self
    }
}

/// A recipe that has been checked.
pub(crate) struct Rules {
    pub format: Format,
    pub gguf: GgufOptions,
    pub default: Choice,
    pub overrides: Vec<Choice>,
    set: Patterns,
    keep: Patterns,
}

pub(crate) struct Choice {
    pub scheme: &'static Scheme,
    pub method: Arc<dyn Method>,
}

impl Choice {
    /// Only for the schemes of GGUF.
    pub fn preset(&self) -> Preset {
        self.scheme.preset().expect("GGUF only takes presets")
    }
}

impl Rules {
    /// `None` for a tensor that is to be kept.
    pub fn choose(&self, tensor: &str) -> Option<&Choice> {
        (!self.keeps(&[tensor])).then(|| self.override_for(&[tensor]).unwrap_or(&self.default))
    }

    /// For a tensor that goes by any of these names.
    pub fn keeps(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.keep.last_match(name).is_some())
    }

    pub fn override_for(&self, names: &[&str]) -> Option<&Choice> {
        names.iter().filter_map(|name| self.set.last_match(name)).max().map(|index| &self.overrides[index])
    }

    pub fn warnings<'a>(&self, tensors: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
        [self.keep.warnings(tensors.clone()), self.set.warnings(tensors)].concat()
    }
}

pub(crate) struct Patterns(Vec<Pattern>);

impl Patterns {
    pub fn new<'a>(patterns: impl IntoIterator<Item = &'a String>) -> Result<Self> {
        let parse = |text: &String| {
            Pattern::new(text).map_err(|error| {
                ErrorKind::InvalidOption.because(format!("invalid pattern \"{text}\": {}", error.msg))
            })
        };
        patterns.into_iter().map(parse).collect::<Result<_>>().map(Self)
    }

    pub fn last_match(&self, tensor: &str) -> Option<usize> {
        self.0.iter().rposition(|pattern| Self::matches(pattern, tensor))
    }

    /// A name always matches itself, even if it has brackets in it.
    fn matches(pattern: &Pattern, tensor: &str) -> bool {
        pattern.as_str() == tensor || pattern.matches(tensor)
    }

    pub fn warnings<'a>(&self, tensors: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
        let unused =
            self.0.iter().filter(|pattern| !tensors.clone().any(|tensor| Self::matches(pattern, tensor)));
        unused.map(|pattern| format!("the pattern \"{pattern}\" matches no tensor's whole name")).collect()
    }
}
