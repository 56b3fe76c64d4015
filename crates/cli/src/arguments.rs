//! The command line.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use fewbits_files::{Dtype, Format, Importance, Recipe, Restore, Scheme};

use crate::failure::{Failure, Result};
use crate::settings::SchemeSettings;

const COMMON_JOB: &str = "For llama.cpp and Ollama, from a model or a LoRA adapter:\n  fewbits quantize ./my-model -o my-model.gguf";

/// Makes models smaller: quantizes their weights, in bounded memory, to the same bytes on every machine.
#[derive(Parser)]
#[command(name = "fewbits", version, before_help = COMMON_JOB)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write a smaller model
    #[command(before_help = COMMON_JOB)]
    Quantize(Quantize),
    /// Decode a fewbits file, a GGUF file, or an FP8 or bitsandbytes checkpoint into plain safetensors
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
    pub threads: Option<u16>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Args)]
pub struct Origin {
    /// A model's or a LoRA adapter's folder, a safetensors or GGUF file, a shard index, or a Hugging Face id or link, such as owner/name
    pub source: PathBuf,
    /// The branch, tag or commit of a model id [default: the link's, or main]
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
    /// How to quantize [default: q4_k_m for gguf, or q5_1_s if the model is a BERT; else nf4]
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
    pub recipe: RecipeOptions,
}

impl Quantize {
    pub fn recipe(&self) -> Result<Recipe> {
        let mut recipe = self.recipe.build()?;
        if let Some(scheme) = &self.scheme {
            recipe = recipe.scheme(scheme.to_lowercase());
        }
        Ok(recipe)
    }
}

#[derive(Args)]
pub struct Compare {
    #[command(flatten)]
    pub origin: Origin,
    /// A scheme to try, as listed by `quantize --help`; repeat it, or separate several with commas [default: all of the format]
    #[arg(long, value_parser = schemes(), ignore_case = true, value_delimiter = ',', hide_possible_values = true)]
    scheme: Vec<String>,
    #[command(flatten)]
    pub recipe: RecipeOptions,
}

impl Compare {
    pub fn schemes(&self) -> Vec<&'static Scheme> {
        self.scheme.iter().filter_map(|name| Scheme::named(&name.to_lowercase())).collect()
    }

    pub fn recipe(&self) -> Result<Recipe> {
        self.recipe.build()
    }
}

#[derive(Args)]
pub struct RecipeOptions {
    /// The model that a LoRA adapter is merged into: a folder or an id [default: the one that its config names]
    #[arg(long, value_name = "SOURCE")]
    pub base: Option<PathBuf>,
    /// The kind of output [default: by the output's extension, or by the scheme]
    #[arg(long, value_parser = formats())]
    format: Option<String>,
    /// Leave the tensors that match as they are, as in --keep '*embed*'
    #[arg(long, value_name = "GLOB")]
    keep: Vec<String>,
    /// Use another scheme for the tensors that match, as in --set 'lm_head.*=blockwise8'
    #[arg(long, value_name = "GLOB=SCHEME", value_parser = assignment)]
    set: Vec<Assignment>,
    /// Take a GGUF file or a bitsandbytes checkpoint that is quantized already, though the errors add up
    #[arg(long)]
    requantize: bool,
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
            recipe = recipe.importance(read_imatrix(path)?);
        }
        Ok(recipe)
    }
}

fn read_imatrix(path: &Path) -> Result<Importance> {
    let mut bytes = Vec::new();
    // One byte past the limit is enough for a file that is too large to be refused as such.
    File::open(path)
        .and_then(|file| file.take(Importance::MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| Failure::Job(format!("cannot read {}: {cause}", path.display())))?;
    Ok(Importance::from_imatrix(&path.to_string_lossy(), &bytes)?)
}

impl RecipeOptions {
    /// The files that `build` reads.
    pub fn inputs(&self) -> Vec<&Path> {
        self.settings.files().chain(self.gguf.imatrix.as_deref()).collect()
    }

    fn build(&self) -> Result<Recipe> {
        let mut recipe = Recipe::new().requantize(self.requantize);
        if let Some(format) = &self.format {
            recipe = recipe.format(format.parse()?);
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

#[derive(Args)]
#[command(mut_arg("source", |source| source.value_name("FILE").help("A fewbits or GGUF file, or an FP8 or bitsandbytes checkpoint")))]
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
    pub fn restore(&self) -> Restore {
        let mut restore = Restore::new();
        for pattern in &self.skip {
            restore = restore.skip(pattern);
        }
        match self.dtype {
            None => restore,
            Some(FloatType::F32) => restore.dtype(Dtype::F32),
            Some(FloatType::F16) => restore.dtype(Dtype::F16),
            Some(FloatType::Bf16) => restore.dtype(Dtype::BF16),
        }
    }
}

fn schemes() -> PossibleValuesParser {
    // Most people come for GGUF.
    let mut schemes = Vec::from_iter(Scheme::all());
    schemes.sort_by_key(|scheme| {
        [Format::Gguf, Format::Transformers].map(|format| !scheme.formats().contains(&format))
    });
    PossibleValuesParser::new(schemes.into_iter().map(|scheme| {
        let formats: Vec<_> = scheme.formats().iter().map(|format| format.name()).collect();
        let help = format!("{} [{}]", scheme.summary(), formats.join(", "));
        PossibleValue::new(scheme.name()).aliases(scheme.alias()).help(help)
    }))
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
