//! The command line.

use std::fs::File;
use std::io::Read;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use fewbits_model::{Dtype, Format, Importance, Recipe, Restore, Scheme};

use crate::settings::{SchemeSettings, WrongCall};

/// Makes models smaller: quantizes their weights, in bounded memory, to the same bytes on every machine.
#[derive(Parser)]
#[command(name = "fewbits", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write a smaller model
    Quantize(Quantize),
    /// Decode a fewbits file, a GGUF file or an FP8 checkpoint into plain safetensors
    Dequantize(Dequantize),
    /// List a model's tensors
    Inspect(Origin),
    /// Measure the size and the error of each scheme on a model, and write nothing
    Compare(Compare),
    /// Print the script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
#[command(next_help_heading = "General options")]
pub struct Common {
    /// Threads that encode or decode [default: one per core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Common {
    pub fn threads(&self) -> usize {
        self.threads.map_or_else(|| std::thread::available_parallelism().map_or(1, NonZero::get), usize::from)
    }
}

#[derive(Args)]
pub struct Origin {
    /// A model's folder, a safetensors or GGUF file, a shard index, or a Hugging Face id such as owner/name
    pub source: PathBuf,
    /// The branch, tag or commit of a model id [default: main]
    #[arg(long, display_order = 100)]
    pub revision: Option<String>,
}

#[derive(Args)]
pub struct Quantize {
    #[command(flatten)]
    pub origin: Origin,
    /// The file to write: NAME.gguf or NAME.safetensors; for transformers a folder, or NAME.zip
    #[arg(short, long, required_unless_present = "dry_run")]
    pub output: Option<PathBuf>,
    /// How to quantize [default: q4_k_m for gguf, else nf4]
    #[arg(long, value_parser = schemes(), ignore_case = true)]
    scheme: Option<String>,
    /// Show each tensor's treatment and the exact size, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Measure and show each tensor's error
    #[arg(long)]
    pub report: bool,
    /// Replace the output if it exists
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    recipe: RecipeOptions,
}

impl Quantize {
    pub fn recipe(&self) -> Result<Recipe> {
        let mut recipe =
            self.scheme.iter().map(|name| name.to_lowercase()).fold(self.recipe.build()?, Recipe::scheme);
        if let (None, Some(path)) = (&self.recipe.format, &self.output) {
            recipe = recipe.format(Format::for_output(&path.to_string_lossy())?);
        }
        recipe.check()?;
        Ok(recipe)
    }

    pub fn wants_archive(&self) -> bool {
        self.output.as_deref().is_some_and(|path| has_extension(path, "zip"))
    }
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

#[derive(Args)]
pub struct Compare {
    #[command(flatten)]
    pub origin: Origin,
    /// A scheme to try, as listed by `quantize --help`; repeat it, or separate several with commas [default: all of the format]
    #[arg(long, value_parser = schemes(), ignore_case = true, value_delimiter = ',', hide_possible_values = true)]
    scheme: Vec<String>,
    #[command(flatten)]
    recipe: RecipeOptions,
}

impl Compare {
    pub fn schemes(&self, recipe: &Recipe) -> Vec<&'static Scheme> {
        match self.scheme.is_empty() {
            true => recipe.output_format().schemes().collect(),
            false => self.scheme.iter().filter_map(|name| Scheme::named(&name.to_lowercase())).collect(),
        }
    }

    pub fn recipe(&self) -> Result<Recipe> {
        self.recipe.build()
    }
}

#[derive(Args)]
struct RecipeOptions {
    /// The kind of output [default: by the output's extension, or by the scheme]
    #[arg(long, value_parser = formats())]
    format: Option<String>,
    /// Leave the tensors that match as they are, as in --keep '*embed*'
    #[arg(long, value_name = "GLOB")]
    keep: Vec<String>,
    /// Use another scheme for the tensors that match, as in --set 'lm_head.*=blockwise8'
    #[arg(long, value_name = "GLOB=SCHEME", value_parser = assignment)]
    set: Vec<(String, String)>,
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
    /// Take a GGUF file that is quantized already, though the errors add up
    #[arg(long)]
    requantize: bool,
}

impl GgufOptions {
    fn apply(&self, recipe: Recipe) -> Result<Recipe> {
        let recipe = self.name.iter().fold(recipe.requantize(self.requantize), Recipe::name);
        let recipe = self.pre_tokenizer.iter().fold(recipe, Recipe::pre_tokenizer);
        let Some(path) = &self.imatrix else { return Ok(recipe) };
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(Importance::MAX_BYTES + 1).read_to_end(&mut bytes))
            .with_context(|| format!("cannot read {}", path.display()))?;
        Ok(recipe.importance(Importance::from_imatrix(&path.to_string_lossy(), &bytes)?))
    }
}

impl RecipeOptions {
    fn build(&self) -> Result<Recipe> {
        let format = self.format.as_deref().map(str::parse).transpose()?;
        let recipe = self.gguf.apply(format.into_iter().fold(Recipe::new(), Recipe::format))?;
        let recipe = self.keep.iter().fold(self.settings.apply(recipe)?, Recipe::keep);
        Ok(self.set.iter().fold(recipe, |recipe, (pattern, scheme)| recipe.set(pattern, scheme)))
    }
}

#[derive(Args)]
#[command(mut_arg("source", |source| source.value_name("FILE").help("A fewbits or GGUF file, or an FP8 checkpoint")))]
pub struct Dequantize {
    #[command(flatten)]
    pub origin: Origin,
    /// The safetensors file to write
    #[arg(short, long)]
    pub output: PathBuf,
    /// The type of every F32, F16 and BF16 tensor [default: each tensor's original type, or f32 from GGUF's blocks]
    #[arg(long, ignore_case = true)]
    dtype: Option<FloatType>,
    /// Leave out the tensors that match
    #[arg(long, value_name = "GLOB")]
    skip: Vec<String>,
    /// Replace the output if it exists
    #[arg(long)]
    pub force: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum FloatType {
    F32,
    F16,
    Bf16,
}

impl Dequantize {
    pub fn restore(&self) -> Result<Restore> {
        if !has_extension(&self.output, "safetensors") {
            let name = self.output.display();
            return Err(WrongCall(format!(
                "dequantize writes safetensors; end the name \"{name}\" in .safetensors"
            ))
            .into());
        }
        let restore = self.skip.iter().fold(Restore::new(), Restore::skip);
        Ok(match self.dtype {
            None => restore,
            Some(FloatType::F32) => restore.dtype(Dtype::F32),
            Some(FloatType::F16) => restore.dtype(Dtype::F16),
            Some(FloatType::Bf16) => restore.dtype(Dtype::BF16),
        })
    }
}

fn schemes() -> PossibleValuesParser {
    PossibleValuesParser::new(Scheme::all().map(|scheme| {
        let formats: Vec<_> = scheme.formats().iter().map(|format| format.name()).collect();
        let help = format!("{} [{}]", scheme.summary(), formats.join(", "));
        PossibleValue::new(scheme.name()).aliases(scheme.name().strip_suffix("_m")).help(help)
    }))
}

fn formats() -> PossibleValuesParser {
    PossibleValuesParser::new(
        Format::all().map(|format| PossibleValue::new(format.name()).help(format.summary())),
    )
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (pattern, scheme) = text.rsplit_once('=').ok_or("write a pattern, \"=\" and a scheme")?;
    Ok((pattern.to_owned(), scheme.to_lowercase()))
}
