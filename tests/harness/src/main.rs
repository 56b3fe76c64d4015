//! `harness parity VECTOR_FILE...` and `harness bench MATRIX`, each with one thread and with two, and
//! `harness matrix MODEL`, which prints the matrix for the benchmark.

use std::io::Write;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use fewbits_harness::{bench, parity};

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (command, paths) = arguments.split_first().context("name a command: parity, bench or matrix")?;
    let read = |path: &String| {
        let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok((name, std::fs::read(path).with_context(|| format!("cannot read {path}"))?))
    };
    let files: Vec<(String, Vec<u8>)> = paths.iter().map(read).collect::<Result<_>>()?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build()?;
    let start = Instant::now();
    let clock = || start.elapsed().as_secs_f64();
    let output = pool.install(|| match (command.as_str(), &files[..]) {
        ("parity", _) => {
            Ok(serde_json::to_vec(&[1, 2].map(|threads| parity::run(&files, threads)).concat())?)
        }
        ("bench", [(_, matrix)]) => Ok(serde_json::to_vec(
            &[bench::run(matrix, 1, &clock)?, bench::run(matrix, 2, &clock)?].concat(),
        )?),
        ("matrix", [(_, model)]) => bench::matrix(model),
        _ => bail!("unknown command, or wrong number of files"),
    })?;
    Ok(std::io::stdout().write_all(&output)?)
}
