//! Runs the targets of `tests/fuzz` with cargo-fuzz, under AddressSanitizer and with overflow checks.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::setup::{self, Rust};
use crate::shell::{announce, root};
use crate::table;

const TARGETS: &str = "safetensors,fewbits,gguf,onnx,npy,tokenizer,card,sentencepiece,adapter,bitsandbytes,network,affine,blockwise,embedding,feedback,ggml,nbits,search,rowwise";

/// An input has at most 4 kB, or 32 kB where it is a whole model, so each of these is a fault.
const GUARDS: [&str; 3] = ["-timeout=10", "-malloc_limit_mb=64", "-print_final_stats=1"];

#[derive(clap::Args)]
pub struct Options {
    /// The parsers and layouts to fuzz
    #[arg(value_delimiter = ',', default_value = TARGETS)]
    targets: Vec<String>,
    /// For each target
    #[arg(long, default_value_t = 300)]
    seconds: u32,
}

pub fn run(rust: &Rust, options: &Options) -> Result<()> {
    let folder = rust.target_dir.join("fuzz");
    let mut rows = vec![table::row(["target", "runs"])];
    for target in &options.targets {
        let mut fuzz = setup::cargo_fuzz(rust)?;
        announce(format_args!("Fuzzing {target} for {} seconds", options.seconds));
        let corpus = folder.join("corpus").join(target);
        fs::create_dir_all(&corpus)?;
        // Sanitizers are not stable yet.
        fuzz.env("RUSTC_BOOTSTRAP", "1")
            .env("CARGO_PROFILE_RELEASE_LTO", "off")
            .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "1")
            .env("FEWBITS_TARGET", target)
            .env("FEWBITS_CORPUS", &corpus)
            .args(["run", "--features=libfuzzer", "--codegen-units=16", "--fuzz-dir"])
            .arg(root().join("tests/fuzz"))
            .arg("--target-dir")
            .arg(&folder)
            .arg("fuzz")
            .arg(&corpus)
            .arg("--")
            .args(GUARDS)
            .arg(if ["network", "onnx"].contains(&target.as_str()) {
                "-max_len=32768"
            } else {
                "-max_len=4096"
            })
            .arg("-dict=tests/fuzz/words.dict")
            .arg(format!("-max_total_time={}", options.seconds));
        let output = fuzz.output().context("cannot start cargo-fuzz")?;
        let log = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "fuzzing {target} failed:\n{log}");
        let runs = log.lines().find_map(|line| line.strip_prefix("stat::number_of_executed_units:"));
        let runs = runs.context("the fuzzer gave no count")?;
        rows.push(table::row([target, runs.trim()]));
    }
    table::print(&rows);
    Ok(())
}
