//! What an output's name promises.

use std::fmt;
use std::path::Path;

use crate::base::{Error, ErrorKind, Format, Result};
use crate::recipe::Recipe;

const PLACEHOLDER: &str = "{scheme}";

/// The endings of formats that we do not write, and whose they are. `.bin` promises nothing.
const FOREIGN_ENDINGS: [(&str, &str); 15] = [
    (".ckpt", "PyTorch"),
    (".ggml", "GGML"),
    (".gz", "gzip"),
    (".h5", "HDF5"),
    (".keras", "Keras"),
    (".llamafile", "llamafile"),
    (".mlmodel", "Core ML"),
    (".mlpackage", "Core ML"),
    (".npy", "NumPy"),
    (".npz", "NumPy"),
    (".pb", "TensorFlow"),
    (".pt", "PyTorch"),
    (".pth", "PyTorch"),
    (".tar", "tar"),
    (".tflite", "LiteRT"),
];

/// An output's name, whose ending tells its format, and whether a folder is wanted as an archive. Case does not
/// matter.
///
/// ```
/// use fewbits_model::{Format, OutputName, Recipe};
///
/// let name = OutputName::new("small.GGUF");
/// assert_eq!(name.complete(Recipe::new()).output_format(), Format::Gguf);
/// assert!(OutputName::new("checkpoint.zip").is_archive());
/// assert!(OutputName::new("small.tflite").check(&Recipe::new()).is_err());
/// assert!(OutputName::new("small.bin").require(Recipe::new()).is_err());
/// ```
#[derive(Clone, Debug)]
pub struct OutputName {
    text: String,
    format: Option<Format>,
    /// Whose format the ending is, if it is none of ours.
    foreign: Option<&'static str>,
    is_archive: bool,
}

impl OutputName {
    /// Reads the ending of a name as it is written.
    pub fn new(name: &str) -> Self {
        let lower = name.to_ascii_lowercase();
        let format = Format::all().find(|format| lower.ends_with(format.extension()));
        // The extension of a folder's format is that of its archive.
        let is_archive = format.is_some_and(Format::is_folder);
        let foreign = FOREIGN_ENDINGS.iter().find(|(ending, _)| lower.ends_with(ending));
        Self { text: name.to_owned(), format, foreign: foreign.map(|&(_, owner)| owner), is_archive }
    }

    /// Reads the ending of a path's last part. As for [`Path::extension`], `a.zip/` is an archive and the
    /// hidden name `.zip` is not.
    pub fn of_path(path: &Path) -> Self {
        let last = Self::new(&path.file_name().unwrap_or_default().to_string_lossy());
        Self {
            text: path.to_string_lossy().into_owned(),
            is_archive: last.is_archive && path.extension().is_some(),
            ..last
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
        match recipe.named_format().or_else(|| self.format_for(&recipe)) {
            Some(format) => recipe.format(format),
            None => recipe,
        }
    }

    /// An archive holds a checkpoint, unless only ONNX has the recipe's scheme.
    fn format_for(&self, recipe: &Recipe) -> Option<Format> {
        if self.is_archive && recipe.output_format() == Format::Onnx {
            Some(Format::Onnx)
        } else {
            self.format
        }
    }

    /// Holds this name against the recipe as the user gave it, before [`complete`](Self::complete). Returns a warning
    /// if the recipe names another format than the ending does, or if neither tells one. The empty name, of an
    /// output that has none, always passes.
    ///
    /// # Errors
    /// If the ending is that of a format that we do not write, and the recipe names no format.
    pub fn check(&self, recipe: &Recipe) -> Result<Option<String>> {
        let name = &self.text;
        match (recipe.named_format(), self.promise()) {
            (Some(format), Some(promise)) if self.format_for(recipe) != Some(format) => Ok(Some(format!(
                "the name \"{name}\" promises {promise}, but the output has the format {format}, as asked"
            ))),
            (None, _) if self.foreign.is_some() => Err(self.no_format()),
            (None, None) if !name.is_empty() => {
                let format = recipe.output_format();
                Ok(Some(format!(
                    "the name \"{name}\" tells no format, so the output has the format {format}; end it in {}, or \
                     name the format",
                    format.extension()
                )))
            }
            _ => Ok(None),
        }
    }

    /// As [`complete`](Self::complete), but does not go by the scheme, so that a mistyped name is noticed.
    ///
    /// # Errors
    /// If neither the recipe nor this name tells a format.
    pub fn require(&self, recipe: Recipe) -> Result<Recipe> {
        let format =
            recipe.named_format().or_else(|| self.format_for(&recipe)).ok_or_else(|| self.no_format())?;
        Ok(recipe.format(format))
    }

    /// As [`check`](Self::check), for the output of dequantizing, which is always safetensors.
    ///
    /// # Errors
    /// If the ending promises anything else.
    pub fn check_dequantized(&self) -> Result<Option<String>> {
        match self.require_dequantized() {
            Err(_) if self.text.is_empty() => Ok(None),
            Err(error) if self.promise().is_none() => Ok(Some(error.to_string())),
            outcome => outcome.map(|()| None),
        }
    }

    /// As [`require`](Self::require), for the output of dequantizing.
    ///
    /// # Errors
    /// If the name does not end in `.safetensors`.
    pub fn require_dequantized(&self) -> Result<()> {
        let other_way = match self.format {
            Some(Format::Fewbits) => return Ok(()),
            Some(Format::Gguf) => ", or for GGUF of plain floats quantize with the scheme f16, bf16 or f32",
            _ => "",
        };
        let name = &self.text;
        Err(ErrorKind::InvalidOption.because(format!(
            "dequantize writes safetensors; end the name \"{name}\" in .safetensors{other_way}"
        )))
    }

    /// With the scheme in place of `{scheme}`. There is none for the empty name, or without a scheme that it needs.
    pub(crate) fn for_scheme(&self, scheme: Option<&str>) -> Option<String> {
        let is_known = !self.text.is_empty() && (scheme.is_some() || !self.text.contains(PLACEHOLDER));
        is_known.then(|| self.text.replace(PLACEHOLDER, scheme.unwrap_or_default()))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub(crate) fn tells_schemes_apart(&self) -> bool {
        self.text.is_empty() || self.text.contains(PLACEHOLDER)
    }

    /// What a reader takes a file of this name for.
    fn promise(&self) -> Option<&'static str> {
        match self.format {
            Some(Format::Fewbits) => Some("safetensors"),
            Some(Format::Gguf) => Some("GGUF"),
            Some(Format::Transformers) => Some("a zip archive"),
            Some(Format::Onnx) => Some("ONNX"),
            None => self.foreign,
        }
    }

    fn no_format(&self) -> Error {
        let name = &self.text;
        let cause = match self.foreign {
            Some(foreign) => format!("the name \"{name}\" promises {foreign}, which fewbits does not write"),
            None => format!("no format goes with the name \"{name}\""),
        };
        ErrorKind::InvalidOption.because(format!(
            "{cause}; end it in .gguf, .onnx, .safetensors or .zip, or name a format, such as transformers or onnx for a folder"
        ))
    }
}

impl fmt::Display for OutputName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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

    #[track_caller]
    fn assert_verdict(outcome: Result<Option<String>>, expected: &str) {
        let verdict = match outcome {
            Ok(None) => "passes".to_owned(),
            Ok(Some(warning)) => format!("warning: {warning}"),
            Err(error) => format!("error: {error}"),
        };
        assert!(verdict.starts_with(expected), "{verdict}");
    }

    #[test]
    fn a_false_promise_is_refused_unless_the_format_was_asked_for() {
        let unnamed = Recipe::new();
        let gguf = Recipe::new().format(Format::Gguf);
        for (name, recipe, expected) in [
            ("x.H5", &unnamed, "error: the name \"x.H5\" promises HDF5, which fewbits does not write"),
            ("x.zip", &Recipe::new().format(Format::Onnx), "passes"),
            ("x.onnx", &gguf, "warning: the name \"x.onnx\" promises ONNX, but"),
            ("x.zip", &gguf, "warning: the name \"x.zip\" promises a zip archive, but"),
            ("x.ggfu", &unnamed, "warning: the name \"x.ggfu\" tells no format"),
            ("x.bin", &gguf, "passes"),
            ("x.gguf", &gguf, "passes"),
            ("x.gguf", &unnamed, "passes"),
            ("", &unnamed, "passes"),
        ] {
            assert_verdict(OutputName::new(name).check(recipe), expected);
        }
    }

    #[test]
    fn what_is_dequantized_is_named_as_safetensors() {
        for (name, expected) in [
            ("z.gguf", "error: dequantize writes safetensors"),
            ("z.pt", "error: dequantize writes safetensors"),
            ("z", "warning: dequantize writes safetensors"),
            ("z.safetensors", "passes"),
            ("", "passes"),
        ] {
            assert_verdict(OutputName::new(name).check_dequantized(), expected);
        }
    }
}
