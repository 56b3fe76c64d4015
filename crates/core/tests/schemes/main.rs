//! Seeded properties of every scheme, on every backend of this CPU. Upstream's vectors are run by parity.

mod affine;
mod blockwise;
mod dense;
mod fake;
mod feedback;
mod gemm;
mod ggml;
mod int8;
mod low_rank;
mod nbits;
mod q3_k;
mod rows;
mod search;
mod streaming;

use fewbits::{Backend, Executor};
use proptest::test_runner::{Config, RngSeed};

fn executors() -> impl Iterator<Item = Executor> {
    Backend::available().map(|backend| Executor::new().with_backend(backend))
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Enough values to be split over threads, in rows of 500.
fn large() -> Vec<f32> {
    (0..400 * 500).map(|i| (i as f32 * 12.9898).sin() * (i as f32 * 0.001).cos()).collect()
}

/// The error's text, for a NaN at `index` of [`large`], which must be the same with and without threads.
fn refusal<T>(index: usize, call: impl Fn(&[f32], Executor) -> fewbits::Result<T>) -> String {
    let mut values = large();
    values[index] = f32::NAN;
    values[199_999] = f32::INFINITY;
    let mut texts: Vec<_> = executors()
        .flat_map(|one| [one, one.parallel()])
        .map(|executor| call(&values, executor).err().unwrap().to_string())
        .collect();
    texts.dedup();
    texts.concat()
}

const NAN_AT_70001: &str = "value 70001 is NaN, and only finite values can be quantized";
