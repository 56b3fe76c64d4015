//! Times the kernels on a matrix of real weights, into buffers that exist already.

mod kernels;
mod stopwatch;

use std::hint::black_box;
use std::iter::repeat_n;

use fewbits::{Backend, Executor, Result, bf16, min_max};

use kernels::Bench;
use stopwatch::Stopwatch;
pub use stopwatch::Timing;

const SIDE: usize = 4096;

/// Everything is timed in each, so that a busy moment of the machine spoils no row.
const ROUNDS: usize = 24;

/// Times the kernels whose name contains `only` on every backend and, with one thread, the memory. `clock` gives
/// seconds.
///
/// # Errors
/// If `matrix` is not 4096 × 4096 finite values.
pub fn run(
    matrix: &[u8],
    threads: usize,
    only: &str,
    clock: &(dyn Fn() -> f64 + Sync),
) -> Result<Vec<Timing>> {
    let values = || matrix.as_chunks().0.iter().copied().map(f32::from_le_bytes);
    let mut x = Aligned::new(values());
    let mut narrow = Aligned::new(values().map(bf16::from_f32));
    let mut y = Aligned::new(values());
    // Q8_0 takes the most room: 17 bytes for 16 values.
    let mut bytes = Aligned::new(repeat_n(1, SIDE * SIDE / 16 * 17));
    let x = &*x.slice();
    let narrow = &*narrow.slice();
    let y = y.slice();
    let bytes = bytes.slice();
    let mut watch = Stopwatch::new(clock, threads, only);
    for round in 0..ROUNDS {
        if threads == 1 {
            limits(&mut watch, x, y)?;
        }
        for executor in crate::executors(threads) {
            // The scalar backend is slow, and only a baseline.
            let is_baseline = executor.backend() == Backend::SCALAR && Backend::available().count() > 1;
            if is_baseline && (threads > 1 || round > 0) {
                continue;
            }
            watch.backend = executor.backend().name();
            let mut bench = Bench { watch: &mut watch, y: black_box(y), bytes: black_box(bytes), executor };
            bench.linear(x)?;
            // In all else, this backend runs the code of `avx512`.
            if executor.backend().name() != "avx512vnni" {
                bench.product(x)?;
                bench.schemes(x)?;
                if !is_baseline {
                    bench.schemes(narrow)?;
                }
            }
        }
    }
    Ok(watch.timings())
}

/// Values that start on a cache line, as PyTorch's do.
struct Aligned<T> {
    buffer: Vec<T>,
    start: usize,
}

impl<T: Copy + Default> Aligned<T> {
    fn new(values: impl ExactSizeIterator<Item = T>) -> Self {
        let mut buffer = Vec::<T>::with_capacity(values.len() + 64);
        let start = buffer.as_ptr().align_offset(64);
        buffer.extend(repeat_n(T::default(), start).chain(values));
        Self { buffer, start }
    }

    fn slice(&mut self) -> &mut [T] {
        &mut self.buffer[self.start..]
    }
}

fn limits(watch: &mut Stopwatch<'_>, x: &[f32], y: &mut [f32]) -> Result<()> {
    watch.limit("read", || min_max(black_box(x), Executor::new()).map(drop))?;
    watch.limit("write", || {
        black_box(&mut *y).fill(1.5);
        Ok(())
    })?;
    watch.limit("copy", || {
        black_box(&mut *y).copy_from_slice(x);
        Ok(())
    })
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
        .and_then(|tensor| tensor.data().get(..size_of::<bf16>() * SIDE * SIDE));
    let data = data.ok_or_else(|| anyhow::anyhow!("the model has no BF16 tensor of 2^24 values"))?;
    // A BF16 is the high half of an `f32`.
    Ok(data.as_chunks().0.iter().flat_map(|&[low, high]| [0, 0, low, high]).collect())
}
