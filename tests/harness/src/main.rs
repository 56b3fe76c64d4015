//! The native side of `cargo xtask parity` and `cargo xtask bench`.
//!
//! | command | prints |
//! | --- | --- |
//! | `parity VECTOR_FILE...` | the cases' outcomes, with one thread and with two |
//! | `parity-of-best VECTOR_FILE...` | the same for the best backend alone |
//! | `bench ONLY MATRIX` | the kernels' rates, with one thread and with two |
//! | `matrix MODEL` | the matrix for that |
//! | `model FOLDER SCALE` | nothing; it generates a model of about `SCALE` × 126 MB |
//! | `job PROGRAM ARGUMENT...` | the program's time and peak memory |

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use fewbits_harness::{bench, parity};
use fewbits_tiny::{Sizes, Tiny};
use serde_json::{json, to_vec};

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let start = Instant::now();
    let clock = || start.elapsed().as_secs_f64();
    let output = rayon::ThreadPoolBuilder::new().num_threads(2).build()?.install(|| match arguments[..] {
        [verb @ ("parity" | "parity-of-best"), ref paths @ ..] => {
            let run = if verb == "parity" { parity::run } else { parity::run_best };
            let name = |path| Path::new(path).file_name().unwrap_or_default().to_string_lossy().into_owned();
            let files: Vec<_> =
                paths.iter().map(|path| Ok((name(path), read(path)?))).collect::<Result<_>>()?;
            Ok(to_vec(&[1, 2].map(|threads| run(&files, threads)).concat())?)
        }
        ["bench", only, path] => {
            let matrix = read(path)?;
            let mut timings = bench::run(&matrix, 1, only, &clock)?;
            timings.extend(bench::run(&matrix, 2, only, &clock)?);
            Ok(to_vec(&timings)?)
        }
        ["matrix", path] => bench::matrix(&read(path)?),
        ["model", folder, scale] => generate(Path::new(folder), scale.parse()?).map(|()| Vec::new()),
        ["job", program, ref arguments @ ..] => {
            let output = Command::new(program).args(arguments).output()?;
            ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr));
            Ok(to_vec(&json!({"seconds": clock(), "mebibytes": peak_of_children()}))?)
        }
        _ => bail!("unknown command, or wrong number of arguments"),
    })?;
    Ok(io::stdout().write_all(&output)?)
}

fn read(path: &str) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {path}"))
}

/// As in a family of real models, the tokenizer is the same at every scale.
fn generate(folder: &Path, scale: usize) -> Result<()> {
    let sizes = Sizes { layers: 4 * scale, hidden: 1024, inner: 4096, vocabulary: 2048 };
    let model = Tiny::sized("llama", sizes);
    fs::create_dir_all(folder)?;
    model.texts.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    let mut weights = BufWriter::new(File::create(folder.join("model.safetensors"))?);
    model.write_weights(&mut weights)?;
    // Or else the disk would still be busy with it while a job is timed.
    Ok(weights.into_inner()?.sync_all()?)
}

/// A child's peak starts at its parent's, so it takes a parent as small as this one.
fn peak_of_children() -> Option<f64> {
    #[cfg(target_os = "linux")]
    {
        use nix::sys::resource::{UsageWho, getrusage};
        getrusage(UsageWho::RUSAGE_CHILDREN).ok().map(|usage| usage.max_rss() as f64 / 1024.0)
    }
    #[cfg(not(target_os = "linux"))]
    None
}
