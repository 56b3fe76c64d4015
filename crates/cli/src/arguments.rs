//! The command line.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use fewbits_files::{Dtype, Format, Restore, Scheme, parse_size};

use crate::recipe::RecipeOptions;
use crate::sample::CalibrationOptions;

const COMMON_JOB: &str = "For llama.cpp and Ollama, from a model or a LoRA adapter:\n  fewbits quantize ./my-model -o my-model.gguf\n  fewbits quantize ./my-model --scheme q3_k_m,q4_k_m,q8_0\n  fewbits quantize ./my-model --size 2GB --calibrate\nFor transformers.js, from a model in ONNX, and for fewbits/vectors:\n  fewbits quantize Xenova/all-MiniLM-L6-v2 --format onnx -o small-minilm\n  fewbits quantize vectors.npy --ids ids.txt -o vectors.safetensors";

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
    /// Measure how far a GGUF file's answers are from those of its source
    Evaluate(Evaluate),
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
    /// A model's or a LoRA adapter's folder, a safetensors, GGUF, ONNX or .npy file, a shard index, or a Hugging Face id or link, such as owner/name
    pub source: PathBuf,
    /// The branch, tag or commit of a model id [default: the link's, or main]
    #[arg(long, display_order = 100)]
    pub revision: Option<String>,
}

#[derive(Args)]
pub struct Quantize {
    #[command(flatten)]
    pub origin: Origin,
    /// The file to write: NAME.gguf, NAME.onnx or NAME.safetensors; for transformers and transformers.js a folder, or NAME.zip. {scheme} in it stands for the scheme [default with --scheme, --format, --size or --calibrate: MODEL-{scheme}.EXT]
    #[arg(short, long, required_unless_present_any = ["dry_run", "scheme", "format", "size", "calibrate", "calibration_text", "calibration_tokens"])]
    pub output: Option<PathBuf>,
    /// How to quantize; several, with commas, give an output each from one reading [default: q4_k_m for gguf, or q5_1_s if the model is a BERT; nbits8 for onnx; embedding4 for a .npy file; else nf4]
    #[arg(long, value_parser = schemes(), ignore_case = true, value_delimiter = ',')]
    scheme: Vec<String>,
    /// In place of a scheme: the GGUF file of at most this size, such as 92MB or 4.5GiB, that loses least
    #[arg(long, value_parser = parse_size, conflicts_with = "scheme")]
    pub size: Option<u64>,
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
    pub calibration: CalibrationOptions,
    #[command(flatten)]
    pub recipe: RecipeOptions,
}

impl Quantize {
    pub fn schemes(&self) -> Vec<&'static Scheme> {
        find_schemes(&self.scheme)
    }
}

/// clap has checked the names.
fn find_schemes(names: &[String]) -> Vec<&'static Scheme> {
    names.iter().filter_map(|name| Scheme::named(&name.to_lowercase())).collect()
}

#[derive(Args)]
pub struct Evaluate {
    #[command(flatten)]
    pub origin: Origin,
    /// The GGUF file that was made from it, or its first part
    #[arg(value_name = "FILE.gguf")]
    pub file: PathBuf,
    /// The text to run both on, in UTF-8 [default: fewbits' own, which is not the one that it calibrates on]
    #[arg(long, value_name = "FILE")]
    pub text: Option<PathBuf>,
    /// How many of its first tokens to use, in whole windows of 512 [default: 4096]
    #[arg(long, value_name = "N")]
    pub tokens: Option<u64>,
    /// The model that a LoRA adapter is merged into: a folder or an id [default: the one that its config names]
    #[arg(long, value_name = "SOURCE")]
    pub base: Option<PathBuf>,
    /// A tokenizer in place of the source's: its file, a folder or an id
    #[arg(long, value_name = "SOURCE")]
    pub tokenizer: Option<PathBuf>,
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
        find_schemes(&self.scheme)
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
        [Format::Gguf, Format::Onnx, Format::Transformers].map(|format| !scheme.formats().contains(&format))
    });
    PossibleValuesParser::new(schemes.into_iter().map(|scheme| {
        let formats: Vec<_> = scheme.formats().iter().map(|format| format.name()).collect();
        let help = format!("{} [{}]", scheme.summary(), formats.join(", "));
        PossibleValue::new(scheme.name()).aliases(scheme.alias()).help(help)
    }))
}
