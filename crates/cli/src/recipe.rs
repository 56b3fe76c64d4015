//! The flags that make a recipe.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser};
use fewbits_files::{ChatTemplate, Format, Ids, Importance, Recipe, parse_size};

use crate::failure::{Failure, Result};
use crate::settings::SchemeSettings;

#[derive(Args)]
pub struct RecipeOptions {
    /// The model that a LoRA adapter is merged into: a folder or an id [default: the one that its config names]
    #[arg(long, value_name = "SOURCE")]
    pub base: Option<PathBuf>,
    /// The kind of output [default: by the output's extension, or by the scheme]
    #[arg(long, value_parser = formats())]
    format: Option<String>,
    /// Leave the tensors that match as they are, as in --keep '*embed*'; in ONNX a node's name matches too
    #[arg(long, value_name = "GLOB")]
    keep: Vec<String>,
    /// Use another scheme for the tensors that match, as in --set 'lm_head.*=blockwise8'
    #[arg(long, value_name = "GLOB=SCHEME", value_parser = assignment)]
    set: Vec<Assignment>,
    /// Take a model that is quantized already: in GGUF or by bitsandbytes, though the errors add up, or in ONNX for its other weights
    #[arg(long)]
    requantize: bool,
    /// A tokenizer in place of the model's: its file, a folder or an id
    #[arg(long, value_name = "SOURCE")]
    pub tokenizer: Option<PathBuf>,
    /// A chat template in Jinja, in place of the model's
    #[arg(long, value_name = "FILE")]
    chat_template: Option<PathBuf>,
    /// For vectors: an id for each, to be stored with them, as a JSON array or one on each line
    #[arg(long, value_name = "FILE")]
    ids: Option<PathBuf>,
    /// For GGUF and ONNX: write files of at most this size, such as 2GB or 512MiB, unless the model fits into one
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    split_size: Option<u64>,
    #[command(flatten)]
    gguf: GgufOptions,
    #[command(flatten)]
    settings: SchemeSettings,
}

#[derive(Args)]
#[command(next_help_heading = "GGUF options")]
struct GgufOptions {
    /// Spend precision where it matters, by the file that llama-imatrix wrote
    #[arg(long, value_name = "FILE.gguf")]
    imatrix: Option<PathBuf>,
    /// The model's name in the file [default: its folder or id]
    #[arg(long)]
    name: Option<String>,
    /// llama.cpp's name for the rule that splits text, where the tokenizer is not recognized
    #[arg(long, value_name = "NAME")]
    pre_tokenizer: Option<String>,
    /// Set a key, as in --metadata general.author=Ada; lists have commas, and no value removes the key
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    metadata: Vec<(String, String)>,
}

impl GgufOptions {
    fn apply(&self, mut recipe: Recipe) -> Result<Recipe> {
        if let Some(name) = &self.name {
            recipe = recipe.name(name);
        }
        if let Some(name) = &self.pre_tokenizer {
            recipe = recipe.pre_tokenizer(name);
        }
        if let Some(path) = &self.imatrix {
            let bytes = read_at_most(path, Importance::MAX_BYTES)?;
            recipe = recipe.importance(Importance::from_imatrix(&path.to_string_lossy(), &bytes)?);
        }
        for (key, value) in &self.metadata {
            recipe = recipe.metadata(key, value.as_str());
        }
        Ok(recipe)
    }
}

pub fn read_at_most(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // One byte past the limit is enough for a file that is too large to be refused as such.
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|cause| Failure::Job(format!("cannot read {}: {cause}", path.display())))?;
    Ok(bytes)
}

impl RecipeOptions {
    /// The files that `build` reads.
    pub fn inputs(&self) -> Vec<&Path> {
        self.settings
            .files()
            .chain(self.gguf.imatrix.as_deref())
            .chain(self.chat_template.as_deref())
            .chain(self.ids.as_deref())
            .collect()
    }

    pub fn build(&self) -> Result<Recipe> {
        let mut recipe = Recipe::new().requantize(self.requantize);
        if let Some(format) = &self.format {
            recipe = recipe.format(format.parse()?);
        }
        if let Some(path) = &self.chat_template {
            let bytes = read_at_most(path, ChatTemplate::MAX_BYTES)?;
            recipe = recipe.chat_template(ChatTemplate::from_file(&path.to_string_lossy(), &bytes)?);
        }
        if let Some(path) = &self.ids {
            recipe =
                recipe.ids(Ids::from_file(&path.to_string_lossy(), &read_at_most(path, Ids::MAX_BYTES)?)?);
        }
        if let Some(bytes) = self.split_size {
            recipe = recipe.split_size(bytes);
        }
        recipe = self.gguf.apply(recipe)?;
        recipe = self.settings.apply(recipe)?;
        for pattern in &self.keep {
            recipe = recipe.keep(pattern);
        }
        for Assignment { pattern, scheme } in &self.set {
            recipe = recipe.set(pattern, scheme);
        }
        Ok(recipe)
    }
}

fn formats() -> PossibleValuesParser {
    PossibleValuesParser::new(
        Format::all().map(|format| PossibleValue::new(format.name()).help(format.summary())),
    )
}

/// The value of `--set`.
#[derive(Clone)]
struct Assignment {
    pattern: String,
    scheme: String,
}

fn assignment(text: &str) -> std::result::Result<Assignment, &'static str> {
    let (pattern, scheme) = text.rsplit_once('=').ok_or("write a pattern, \"=\" and a scheme")?;
    Ok(Assignment { pattern: pattern.to_owned(), scheme: scheme.to_lowercase() })
}

fn key_and_value(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write a key, \"=\" and a value")?;
    Ok((key.to_owned(), value.to_owned()))
}
