//! What names mean: that of an output, a model's id, and a scheme's short name. The command and the npm package
//! both ask here, so that they agree.

use std::fmt;
use std::path::Path;

use crate::base::{Format, Result};
use crate::open::Opener;
use crate::recipe::Recipe;
use crate::scheme::Scheme;

/// An output's name, whose ending tells its format, and whether a folder is wanted as an archive. Case does not
/// matter.
///
/// ```
/// use fewbits_model::{Format, OutputName, Recipe};
///
/// let name = OutputName::new("small.GGUF");
/// assert_eq!(name.complete(Recipe::new()).output_format(), Format::Gguf);
/// assert!(OutputName::new("checkpoint.zip").is_archive());
/// assert!(OutputName::new("small.bin").require(Recipe::new()).is_err());
/// ```
#[derive(Clone, Debug)]
pub struct OutputName {
    text: String,
    format: Option<Format>,
    is_archive: bool,
}

impl OutputName {
    /// Reads the ending of a name as it is written.
    pub fn new(name: &str) -> Self {
        let lower = name.to_ascii_lowercase();
        let format = Format::all().find(|format| lower.ends_with(format.extension()));
        // The extension of a folder's format is that of its archive.
        let is_archive = format.is_some_and(Format::is_folder);
        Self { text: name.to_owned(), format, is_archive }
    }

    /// Reads the ending of a path's last part. As for [`Path::extension`], `a.zip/` is an archive and the
    /// hidden name `.zip` is not.
    pub fn of_path(path: &Path) -> Self {
        let last = Self::new(&path.file_name().unwrap_or_default().to_string_lossy());
        Self {
            text: path.to_string_lossy().into_owned(),
            format: last.format,
            is_archive: last.is_archive && path.extension().is_some(),
        }
    }

    /// The format whose [extension](Format::extension) it ends in.
    pub fn format(&self) -> Option<Format> {
        self.format
    }

    /// Whether a plan for this output should be [zipped](crate::Plan::zipped).
    pub fn is_archive(&self) -> bool {
        self.is_archive
    }

    /// Settles a recipe's format. The recipe's own goes first, then that of this name, then that of its scheme.
    #[must_use]
    pub fn complete(&self, recipe: Recipe) -> Recipe {
        match recipe.named_format().or(self.format) {
            Some(format) => recipe.format(format),
            None => recipe,
        }
    }

    /// As [`complete`](Self::complete), but does not go by the scheme, so that a mistyped name is noticed.
    ///
    /// # Errors
    /// If neither the recipe nor this name tells a format.
    pub fn require(&self, recipe: Recipe) -> Result<Recipe> {
        let format = match recipe.named_format().or(self.format) {
            Some(format) => format,
            // Its error lists the endings to choose from.
            None => Format::for_output(&self.text)?,
        };
        Ok(recipe.format(format))
    }
}

/// A model's id on Hugging Face, such as `owner/name`.
///
/// A relative path can have the same form. A caller that has files looks for one first.
///
/// ```
/// use fewbits_model::ModelId;
///
/// let id = ModelId::parse("openai-community/gpt2").unwrap();
/// assert_eq!(id.cache_folder().unwrap(), "models--openai-community--gpt2");
/// assert!(ModelId::parse("models/gpt2.safetensors").is_none());
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ModelId(String);

/// The endings of what can be a source by itself: weights, or a shard index.
const SOURCE_ENDINGS: [&str; 3] = [".safetensors", ".gguf", ".json"];

/// What stands for `/` in the names of Hugging Face's cache.
const CACHE_SEPARATOR: &str = "--";

impl ModelId {
    /// The id, if `text` has the form of one and does not end like a model's file. Each of its two parts is
    /// made of ASCII letters, digits, `_`, `-` and `.`, and does not start with `-` or `.`.
    pub fn parse(text: &str) -> Option<Self> {
        let (owner, name) = text.split_once('/')?;
        let lower = name.to_ascii_lowercase();
        let is_file = SOURCE_ENDINGS.iter().any(|ending| lower.ends_with(ending));
        let is_id = is_part_of_id(owner) && is_part_of_id(name) && !is_file;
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

impl Scheme {
    /// The shorter name by which [`named`](Self::named) also finds it.
    ///
    /// ```
    /// use fewbits_model::Scheme;
    ///
    /// assert_eq!(Scheme::named("q4_k_m").unwrap().alias(), Some("q4_k"));
    /// assert_eq!(Scheme::named("q4_k_s").unwrap().alias(), None);
    /// ```
    pub fn alias(&self) -> Option<&'static str> {
        let (shorter, _) = self.name().rsplit_once('_')?;
        let found = Self::named(shorter)?;
        (found.name() == self.name()).then_some(shorter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::ErrorKind;

    #[test]
    fn an_ending_tells_the_format() {
        for (name, format, is_archive) in [
            ("a.safetensors", Some(Format::Fewbits), false),
            ("a.zip.GGUF", Some(Format::Gguf), false),
            (".gguf", Some(Format::Gguf), false),
            ("folder/a.Zip", Some(Format::Transformers), true),
            ("a.gguf/b", None, false),
            ("zip", None, false),
            ("", None, false),
        ] {
            for output in [OutputName::new(name), OutputName::of_path(Path::new(name))] {
                assert_eq!(output.format(), format, "{name}");
                assert_eq!(output.is_archive(), is_archive, "{name}");
            }
        }
    }

    #[test]
    fn a_path_is_an_archive_by_its_extension() {
        assert!(OutputName::of_path(Path::new("a.zip/")).is_archive());
        assert!(!OutputName::of_path(Path::new(".zip")).is_archive());
        assert!(!OutputName::new("a.zip/").is_archive());
        assert!(OutputName::new(".zip").is_archive());
    }

    #[test]
    fn the_recipe_goes_before_the_name_and_the_name_before_the_scheme() {
        let named = Recipe::new().format(Format::Fewbits);
        let by_scheme = Recipe::new().scheme("q4_k");
        for (name, recipe, format) in [
            ("a.gguf", &named, Format::Fewbits),
            ("a.bin", &named, Format::Fewbits),
            ("a.zip", &by_scheme, Format::Transformers),
        ] {
            let name = OutputName::new(name);
            assert_eq!(name.complete(recipe.clone()).output_format(), format);
            assert_eq!(name.require(recipe.clone()).unwrap().output_format(), format);
        }

        let unknown = OutputName::new("a.bin");
        assert_eq!(unknown.complete(by_scheme.clone()).output_format(), Format::Gguf);
        let error = unknown.require(by_scheme).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidOption);
        assert!(error.to_string().contains("\"a.bin\""), "{error}");
    }

    #[test]
    fn an_id_has_two_plain_parts() {
        for text in ["a/b", "_a/0", "Qwen/Qwen2.5-0.5B", "a.json/b", "a/b.zip", "a--b/c"] {
            assert_eq!(ModelId::parse(text).unwrap().as_str(), text);
        }
        let malformed = ["", "a", "a/", "/b", "a/b/c", "./b", "a/..", "-a/b", "a/b c", "a/é", "a/b\n"];
        let files = ["a/b.safetensors", "a/b.GGUF", "a/b.index.json"];
        for text in malformed.into_iter().chain(files) {
            assert_eq!(ModelId::parse(text), None, "{text}");
        }
    }

    #[test]
    fn an_id_with_the_separator_has_no_cache_folder() {
        assert_eq!(ModelId::parse("a-b/c").unwrap().cache_folder().unwrap(), "models--a-b--c");
        assert_eq!(ModelId::parse("a--b/c").unwrap().cache_folder(), None);
    }

    #[test]
    fn the_medium_presets_and_no_others_have_an_alias() {
        for scheme in Scheme::all() {
            assert_eq!(scheme.alias(), scheme.name().strip_suffix("_m"));
        }
    }
}
