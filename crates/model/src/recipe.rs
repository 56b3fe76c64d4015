//! What the user asks for.

use std::collections::BTreeMap;
use std::sync::Arc;

use glob::Pattern;
use serde_json::Value;

use crate::scheme::{Method, Settings};
use crate::{Dtype, ErrorKind, Format, Result, Scheme};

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
    format: Format,
    scheme: Option<String>,
    settings: BTreeMap<String, Value>,
    keep: Vec<String>,
    set: Vec<(String, String)>,
}

impl Recipe {
    /// The `fewbits` format, with its default scheme.
    pub fn new() -> Self {
        Self::default()
    }

    /// The output's format.
    #[must_use]
    pub fn format(self, format: Format) -> Self {
        Self { format, ..self }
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
        let settings = Settings::new(&self.settings)?;
        let choose = |name: &str| {
            let scheme = Scheme::find(name)?;
            Ok(Choice { scheme, method: scheme.configure(&settings)? })
        };
        let default = choose(self.scheme.as_deref().unwrap_or(self.format.default_scheme()))?;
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
        Ok(Rules {
            format: self.format,
            default,
            overrides,
            set: Patterns::new(self.set.iter().map(|(pattern, _)| pattern))?,
            keep: Patterns::new(&self.keep)?,
        })
    }
}

/// How to decode a `fewbits` file.
#[derive(Clone, Debug, Default)]
pub struct Restore {
    pub(crate) dtype: Option<Dtype>,
    pub(crate) skip: Vec<String>,
}

impl Restore {
    /// Every tensor, in its original type.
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
    default: Choice,
    overrides: Vec<Choice>,
    set: Patterns,
    keep: Patterns,
}

pub(crate) struct Choice {
    pub scheme: &'static Scheme,
    pub method: Arc<dyn Method>,
}

impl Rules {
    /// `None` for a tensor that is to be kept.
    pub fn choose(&self, tensor: &str) -> Option<&Choice> {
        let choice = self.set.last_match(tensor).map_or(&self.default, |index| &self.overrides[index]);
        self.keep.last_match(tensor).is_none().then_some(choice)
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
