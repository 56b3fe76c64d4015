//! The native side of `cargo xtask parity` and `cargo xtask bench`.
//!
//! | command | prints |
//! | --- | --- |
//! | `parity VECTOR_FILE...` | the cases' outcomes, with one thread and with two |
//! | `parity-of-best VECTOR_FILE...` | the same for the best backend alone |
//! | `bench ONLY MATRIX` | the kernels' rates, with one thread and with two |
//! | `matrix MODEL` | the matrix for that |
//! | `model FOLDER KIND COUNT` | nothing; it generates a model of about so many `megabytes`, `tensors`, `shards`, `tokens`, `wide layers` or `megabytes in ONNX` |
//! | `read FILE`, `write FILE BYTES` | nothing; it reads a file, or writes and syncs one, as plainly as can be |
//! | `job PROGRAM ARGUMENT...` | the program's time and peak memory |

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use fewbits_harness::{bench, parity};
use fewbits_tiny::onnx::Onnx;
use fewbits_tiny::{Sizes, Tiny};
use serde_json::{json, to_vec};

const IO_BYTES: usize = 1 << 20;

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
        ["model", folder, kind, count] => {
            generate(Path::new(folder), kind, count.parse()?)?;
            Ok(Vec::new())
        }
        ["read", path] => {
            let (mut file, mut buffer) = (File::open(path)?, vec![0; IO_BYTES]);
            while file.read(&mut buffer)? > 0 {}
            Ok(Vec::new())
        }
        ["write", path, count] => {
            let (mut file, count) = (File::create_new(path)?, count.parse::<usize>()?);
            let buffer: Vec<u8> = (0..IO_BYTES).map(|index| (index % 251) as u8).collect();
            for start in (0..count).step_by(IO_BYTES) {
                file.write_all(&buffer[..IO_BYTES.min(count - start)])?;
            }
            file.sync_all()?;
            Ok(Vec::new())
        }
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

/// Only the one thing grows. As in a family of real models, the tokenizer is otherwise the same.
fn generate(folder: &Path, kind: &str, count: usize) -> Result<()> {
    const TENSORS_IN_A_LAYER: usize = 9;
    if kind == "megabytes in ONNX" {
        return generate_graph(folder, count);
    }
    let thin = Sizes { layers: 1, hidden: 32, inner: 32, vocabulary: 2048, experts: 128 };
    let (sizes, shards) = match kind {
        // A layer of these sizes takes about 31 MB.
        "megabytes" | "megabytes with an adapter" => {
            (Sizes { layers: count * 4 / 125, hidden: 1024, inner: 4096, ..thin }, 1)
        }
        // And one of these about 208 MB.
        "megabytes of experts" => (Sizes { layers: count / 208, hidden: 1024, inner: 256, ..thin }, 1),
        "tensors" => (Sizes { layers: count / TENSORS_IN_A_LAYER, ..thin }, 1),
        "shards" => (Sizes { layers: count, ..thin }, count),
        "tokens" => (Sizes { vocabulary: count, ..thin }, 1),
        "wide layers" => (Sizes { layers: count, hidden: 4096, inner: 14336, ..thin }, 1),
        _ => bail!("unknown kind of model"),
    };
    let mut model = Tiny::sized(if kind.ends_with("experts") { "qwen3_moe" } else { "llama" }, sizes);
    if kind == "megabytes with an adapter" {
        let base = folder.join("base");
        generate(&base, "megabytes", count)?;
        let named = model.adapter(16).with("adapter_config.json", "/base_model_name_or_path", base.to_str());
        return Ok(named
            .files()
            .into_iter()
            .try_for_each(|(name, bytes)| fs::write(folder.join(name), bytes))?);
    }
    fs::create_dir_all(folder)?;
    for (name, text) in &model.texts {
        fs::write(folder.join(name), text)?;
    }
    let tensors = std::mem::take(&mut model.tensors);
    let mut index = json!({});
    for shard in 0..shards {
        let name = format!("model-{shard:05}.safetensors");
        model.tensors = tensors
            .iter()
            .skip(shard)
            .step_by(shards)
            .map(|(name, shape)| (name.clone(), shape.clone()))
            .collect();
        for tensor in model.tensors.keys() {
            index[tensor] = name.as_str().into();
        }
        let mut weights = BufWriter::new(File::create(folder.join(name))?);
        model.write_weights(&mut weights)?;
        // Or else the disk would still be busy with it while a job is timed.
        weights.into_inner()?.sync_all()?;
    }
    Ok(fs::write(folder.join("model.safetensors.index.json"), to_vec(&json!({"weight_map": index}))?)?)
}

/// With the matrices of a model of 7 billion weights, whose layer takes 810 MB.
fn generate_graph(folder: &Path, megabytes: usize) -> Result<()> {
    let layer = [[4096, 4096], [4096, 4096], [4096, 4096], [4096, 4096], [4096, 16_512], [16_512, 4096]];
    let graph = Onnx::of_products(&layer.repeat(megabytes.div_ceil(810)));
    fs::create_dir_all(folder)?;
    fs::write(folder.join("model.onnx"), graph.bytes())?;
    let mut data = File::create(folder.join(Onnx::DATA))?;
    graph.write_data(&mut data)?;
    Ok(data.sync_all()?)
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
