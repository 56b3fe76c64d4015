//! Times the kernels on a matrix of `f32`, into buffers that exist already.

use std::hint::black_box;

use fewbits::blockwise::{Blockwise, Codebook, Sign};
use serde::{Deserialize, Serialize};

const REPEATS: usize = 9;

/// The rate of one kernel, counting the bytes of the `f32` side.
#[derive(Clone, Serialize, Deserialize)]
pub struct Timing {
    /// Such as `nf4 encode`.
    pub kernel: String,
    /// The backend, or the peer.
    pub backend: String,
    /// The number of threads.
    pub threads: usize,
    /// GB/s of the best call.
    pub best: f64,
    /// GB/s of the median call.
    pub median: f64,
}

/// Times every kernel on every backend and, with one thread, the memory. `clock` gives seconds.
pub fn run(matrix: &[u8], threads: usize, clock: &(dyn Fn() -> f64 + Sync)) -> Vec<Timing> {
    let values: Vec<f32> = matrix.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    let mut decoded = vec![0.0; values.len()];
    let mut timings = Vec::new();
    let mut time = |kernel: &str, backend: &str, call: &mut dyn FnMut()| {
        let mut rates = [0.0; REPEATS].map(|_| {
            let start = clock();
            call();
            matrix.len() as f64 / (clock() - start) / 1e9
        });
        rates.sort_by(f64::total_cmp);
        let (kernel, backend) = (kernel.to_owned(), backend.to_owned());
        timings.push(Timing {
            kernel,
            backend,
            threads,
            best: rates[REPEATS - 1],
            median: rates[REPEATS / 2],
        });
    };
    if threads == 1 {
        time("read", "memory", &mut || {
            _ = black_box(black_box(&values).iter().fold(0, |all, x| all | x.to_bits()))
        });
        time("write", "memory", &mut || black_box(&mut decoded).fill(1.5));
        time("copy", "memory", &mut || black_box(&mut decoded).copy_from_slice(&values));
    }
    let schemes = [
        ("nf4", Codebook::nf4(), 64),
        ("fp4", Codebook::fp4(), 64),
        ("blockwise8", Codebook::dynamic(Sign::Signed), 4096),
    ];
    for executor in crate::executors(threads) {
        for (name, codebook, block_size) in &schemes {
            let scheme =
                Blockwise::new(codebook, *block_size).expect("the size is even").with_executor(executor);
            let mut codes = vec![0; scheme.codes_len(values.len())];
            let mut absmax = vec![0.0; scheme.absmax_len(values.len())];
            let backend = executor.backend().name();
            time(&format!("{name} encode"), backend, &mut || {
                scheme.encode(&values, &mut codes, &mut absmax).expect("finite weights")
            });
            time(&format!("{name} decode"), backend, &mut || {
                scheme.decode(&codes, &absmax, black_box(&mut decoded)).expect("our own codes")
            });
        }
    }
    timings
}

/// The first 4096 × 4096 values of a model's largest tensor, which must be BF16, as the bytes of `f32`s.
///
/// # Errors
/// If the model has no such tensor.
pub fn matrix(model: &[u8]) -> anyhow::Result<Vec<u8>> {
    let tensors = safetensors::SafeTensors::deserialize(model)?.tensors();
    let largest = tensors.iter().map(|(_, tensor)| tensor).max_by_key(|tensor| tensor.data().len());
    let data = largest
        .filter(|tensor| tensor.dtype() == safetensors::Dtype::BF16)
        .and_then(|tensor| tensor.data().get(..2 << 24));
    let data = data.ok_or_else(|| anyhow::anyhow!("the model has no BF16 tensor of 2^24 values"))?;
    Ok(data.as_chunks().0.iter().flat_map(|&[low, high]| [0, 0, low, high]).collect())
}
