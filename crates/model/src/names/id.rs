//! A model's id on Hugging Face.

use std::fmt;

use crate::open::Opener;

/// What stands for `/` in the names of Hugging Face's cache.
const CACHE_SEPARATOR: &str = "--";

/// A model's id on Hugging Face, such as `owner/name` or `gpt2`. Whether what a user wrote names a model is for
/// [`ModelLink`](crate::ModelLink) to say.
///
/// ```
/// use fewbits_model::ModelId;
///
/// let id = ModelId::parse("openai-community/gpt2").unwrap();
/// assert_eq!(id.cache_folder().unwrap(), "models--openai-community--gpt2");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ModelId(String);

impl ModelId {
    /// The id, if `text` has the form of one. Each of its parts is made of ASCII letters, digits, `_`, `-` and `.`,
    /// and does not start with `-` or `.`. Only the hub's oldest models have no owner, and their names have no `.`.
    pub fn parse(text: &str) -> Option<Self> {
        let is_id = match text.split_once('/') {
            Some((owner, name)) => is_part_of_id(owner) && is_part_of_id(name),
            None => is_part_of_id(text) && !text.contains('.'),
        };
        is_id.then(|| Self(text.to_owned()))
    }

    /// The id as it was written. It needs no escaping in a URL.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name of its folder in Hugging Face's cache. An id with `--` in it has none, because `a--b/c` and
    /// `a/b--c` would share one. Only a mirror can serve such an id, and only to a caller without that cache.
    pub fn cache_folder(&self) -> Option<String> {
        let is_ambiguous = self.0.contains(CACHE_SEPARATOR);
        (!is_ambiguous).then(|| self.flattened())
    }

    fn flattened(&self) -> String {
        format!("models{CACHE_SEPARATOR}{}", self.0.replace('/', CACHE_SEPARATOR))
    }
}

fn is_part_of_id(part: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    !part.is_empty() && !part.starts_with(['.', '-']) && part.bytes().all(is_allowed)
}

impl fmt::Display for ModelId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

impl Opener {
    /// Names the model after its id, just as if it had been opened in Hugging Face's cache.
    #[must_use]
    pub fn named_after(self, id: &ModelId) -> Self {
        // The revision is no part of the name, so any will do.
        self.located_in(&format!("{}/snapshots/main", id.flattened()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_has_one_or_two_plain_parts() {
        for text in ["a/b", "_a/0", "Qwen/Qwen2.5-0.5B", "a.json/b", "a/b.zip", "a--b/c", "gpt2"] {
            assert_eq!(ModelId::parse(text).unwrap().as_str(), text);
        }
        for text in ["", "a.b", "a/", "/b", "a/b/c", "./b", "a/..", "-a/b", "a/b c", "a/é", "a/b\n"] {
            assert_eq!(ModelId::parse(text), None, "{text}");
        }
    }

    #[test]
    fn an_id_with_the_separator_has_no_cache_folder() {
        assert_eq!(ModelId::parse("a-b/c").unwrap().cache_folder().unwrap(), "models--a-b--c");
        assert_eq!(ModelId::parse("gpt2").unwrap().cache_folder().unwrap(), "models--gpt2");
        assert_eq!(ModelId::parse("a--b/c").unwrap().cache_folder(), None);
    }
}
