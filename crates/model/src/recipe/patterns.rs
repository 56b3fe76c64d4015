//! Patterns for the names of tensors.

use glob::Pattern;

use crate::base::{ErrorKind, Result};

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
