//! The command line.

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use fewbits_model::{Dtype, Format, Recipe, Restore, Scheme};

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
    /// Decode a fewbits file into plain safetensors
    Dequantize(Dequantize),
    /// List a model's tensors
    Inspect {
        /// A safetensors file, a shard index or a model folder
        source: PathBuf,
    },
    /// Measure the size and the error of each scheme on a model, and write nothing
    Compare(Compare),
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
pub struct Quantize {
    /// A safetensors file, a shard index or a model folder
    pub source: PathBuf,
    /// The file to write
    #[arg(short, long, required_unless_present = "dry_run")]
    pub output: Option<PathBuf>,
    /// How to quantize [default: nf4]
    #[arg(long, value_parser = schemes())]
    scheme: Option<String>,
    /// The kind of file to write [default: by the output's extension]
    #[arg(long, value_parser = PossibleValuesParser::new(Format::all().map(Format::name)))]
    format: Option<String>,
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
        let format = match (&self.format, &self.output) {
            (Some(name), _) => name.parse()?,
            (None, Some(path)) => Format::for_output(&path.to_string_lossy())?,
            (None, None) => Format::default(),
        };
        let recipe = self.scheme.iter().fold(self.recipe.build()?.format(format), Recipe::scheme);
        recipe.check()?;
        Ok(recipe)
    }
}

#[derive(Args)]
pub struct Compare {
    /// A safetensors file, a shard index or a model folder
    pub source: PathBuf,
    /// A scheme to try, as listed by `quantize --help`; repeat it, or separate several with commas [default: all]
    #[arg(long, value_parser = schemes(), value_delimiter = ',', hide_possible_values = true)]
    scheme: Vec<String>,
    #[command(flatten)]
    recipe: RecipeOptions,
}

impl Compare {
    pub fn schemes(&self) -> Vec<&'static Scheme> {
        match self.scheme.is_empty() {
            true => Scheme::all().collect(),
            false => self.scheme.iter().filter_map(|name| Scheme::named(name)).collect(),
        }
    }

    pub fn recipe(&self) -> Result<Recipe> {
        self.recipe.build()
    }
}

#[derive(Args)]
struct RecipeOptions {
    /// Leave the tensors that match as they are, as in --keep '*embed*'
    #[arg(long, value_name = "GLOB")]
    keep: Vec<String>,
    /// Use another scheme for the tensors that match, as in --set 'lm_head.*=blockwise8'
    #[arg(long, value_name = "GLOB=SCHEME", value_parser = assignment)]
    set: Vec<(String, String)>,
    #[command(flatten)]
    settings: SchemeSettings,
}

impl RecipeOptions {
    fn build(&self) -> Result<Recipe> {
        let recipe = self.keep.iter().fold(self.settings.apply(Recipe::new())?, Recipe::keep);
        Ok(self.set.iter().fold(recipe, |recipe, (pattern, scheme)| recipe.set(pattern, scheme)))
    }
}

#[derive(Args)]
pub struct Dequantize {
    /// A file that `fewbits quantize` wrote
    pub file: PathBuf,
    /// The safetensors file to write
    #[arg(short, long)]
    pub output: PathBuf,
    /// The type of every F32, F16 and BF16 tensor [default: each tensor's original type]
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
        if !self.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("safetensors")) {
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
    PossibleValuesParser::new(
        Scheme::all().map(|scheme| PossibleValue::new(scheme.name()).help(scheme.summary())),
    )
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (pattern, scheme) = text.rsplit_once('=').ok_or("write a pattern, \"=\" and a scheme")?;
    Ok((pattern.to_owned(), scheme.to_owned()))
}
