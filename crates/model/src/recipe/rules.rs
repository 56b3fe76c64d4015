//! A recipe that has been checked, and answers for each tensor.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::options::FormatOptions;
use super::patterns::Patterns;
use super::request::Recipe;
use crate::base::{ErrorKind, Format, Result};
use crate::scheme::{Codec, Method, Preset, Scheme, check_settings, check_settings_apply};

pub(crate) struct Rules {
    pub format: Format,
    pub options: FormatOptions,
    pub default: Choice,
    /// One for each pattern of `set`.
    pub overrides: Vec<Choice>,
    set: Patterns,
    keep: Patterns,
}

/// A scheme, with the recipe's settings.
pub(crate) struct Choice {
    pub scheme: &'static Scheme,
    pub method: Arc<dyn Method>,
}

impl Choice {
    /// Only for the schemes of GGUF.
    pub fn preset(&self) -> Preset {
        self.scheme.definition.preset().expect("GGUF only takes presets")
    }

    /// The same scheme, with this as its only setting.
    pub fn with_block_size(&self, size: u64) -> Result<Self> {
        let given = BTreeMap::from([("block-size".to_owned(), size.into())]);
        Ok(Self { scheme: self.scheme, method: self.scheme.definition.method(&check_settings(&given)?)? })
    }

    /// Built from what a file will record, which proves that a reader can build it too.
    pub fn codec(&self, shape: &[u64]) -> Result<Arc<dyn Codec>, String> {
        self.scheme.definition.codec(&self.method.parameters(), shape)
    }
}

impl Rules {
    /// An option need only apply to one of the recipe's schemes or of `others`, which it is compared with.
    pub fn new(recipe: &Recipe, others: &[&'static Scheme]) -> Result<Self> {
        let settings = check_settings(&recipe.settings)?;
        let format = recipe.output_format();
        if format == Format::Gguf || others.iter().all(|scheme| scheme.definition.preset().is_none()) {
            recipe.options.check(format)?;
        }
        if recipe.options.size.is_some() && recipe.scheme.is_some() {
            let message =
                "invalid option \"size\": it takes the place of a scheme, so give only one of the two";
            return Err(ErrorKind::InvalidOption.because(message));
        }
        let choose = |name: &str| {
            let scheme = Scheme::find(name, format)?;
            Ok(Choice { scheme, method: scheme.definition.method(&settings)? })
        };
        let default = choose(recipe.scheme.as_deref().unwrap_or(format.default_scheme()))?;
        let overrides: Vec<Choice> =
            recipe.set.iter().map(|(_, scheme)| choose(scheme)).collect::<Result<_>>()?;

        let mut schemes = others.to_vec();
        schemes.push(default.scheme);
        schemes.extend(overrides.iter().map(|choice| choice.scheme));
        check_settings_apply(&settings, &schemes)?;
        Ok(Self {
            format,
            options: recipe.options.clone(),
            default,
            overrides,
            set: Patterns::new(recipe.set.iter().map(|(pattern, _)| pattern))?,
            keep: Patterns::new(&recipe.keep)?,
        })
    }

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
