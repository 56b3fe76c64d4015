//! Times the kernels on a matrix of `f32`, into buffers that exist already.

use std::hint::black_box;

use fewbits::affine::{Affine, Calibration, Matrix, Packing, TileShape};
use fewbits::blockwise::{Blockwise, Codebook, Sign};
use fewbits::embedding::Embedding;
use fewbits::fake::{Fake, View};
use fewbits::feedback::Feedback;
use fewbits::gemm::Linear;
use fewbits::ggml::{BlockType, Ggml};
use fewbits::rowwise::{Noise, Rounding, Rowwise};
use fewbits::{Backend, Executor, Result, min_max};
use serde::{Deserialize, Serialize};

const SIDE: usize = 4096;

/// The rate of one kernel, counting the bytes of the `f32` side, or for a product its operations.
#[derive(Clone, Serialize, Deserialize)]
pub struct Timing {
    /// Such as `nf4 encode`.
    pub kernel: String,
    /// The backend, or the peer.
    pub backend: String,
    /// The number of threads.
    pub threads: usize,
    /// Billions a second, in the best call.
    pub best: f64,
    /// Billions a second, in the median call.
    pub median: f64,
}

struct Stopwatch<'a> {
    clock: &'a (dyn Fn() -> f64 + Sync),
    backend: &'static str,
    threads: usize,
    timings: Vec<Timing>,
}

impl Stopwatch<'_> {
    /// For a kernel that goes over the matrix once.
    fn time(&mut self, kernel: &str, call: impl FnMut() -> Result<()>) -> Result<()> {
        self.time_work(kernel, (4 * SIDE * SIDE) as f64, call)
    }

    fn time_work(&mut self, kernel: &str, work: f64, mut call: impl FnMut() -> Result<()>) -> Result<()> {
        let (mut rates, first) = (Vec::new(), (self.clock)());
        while rates.len() < 3 || rates.len() < 15 && (self.clock)() - first < 0.25 {
            let start = (self.clock)();
            call()?;
            rates.push(work / ((self.clock)() - start) / 1e9);
        }
        rates.sort_by(f64::total_cmp);
        let (kernel, backend) = (kernel.to_owned(), self.backend.to_owned());
        self.timings.push(Timing {
            kernel,
            backend,
            threads: self.threads,
            best: rates[rates.len() - 1],
            median: rates[rates.len() / 2],
        });
        Ok(())
    }
}

/// Times every kernel on every backend and, with one thread, the memory. `clock` gives seconds.
///
/// # Errors
/// If `matrix` is not 4096 × 4096 finite values.
pub fn run(matrix: &[u8], threads: usize, clock: &(dyn Fn() -> f64 + Sync)) -> Result<Vec<Timing>> {
    let x: Vec<f32> = matrix.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    let (mut y, mut bytes) = (vec![0.0; x.len()], vec![0; x.len() + x.len() / 16]);
    let mut watch = Stopwatch { clock, backend: "memory", threads, timings: Vec::new() };
    if threads == 1 {
        watch.time("read", || {
            black_box(black_box(&x).iter().fold(0, |all, x| all | x.to_bits()));
            Ok(())
        })?;
        watch.time("read with SIMD", || min_max(black_box(&x), Executor::new()).map(drop))?;
        watch.time("write", || {
            black_box(&mut y).fill(1.5);
            Ok(())
        })?;
        watch.time("copy", || {
            black_box(&mut y).copy_from_slice(&x);
            Ok(())
        })?;
    }
    // Threads are for speed, so the scalar backend is only timed without them.
    for executor in
        crate::executors(threads).filter(|executor| threads == 1 || executor.backend() != Backend::SCALAR)
    {
        watch.backend = executor.backend().name();
        for family in [blockwise, ggml, rows, affine, fake, feedback] {
            family(
                &mut watch,
                Buffers { x: &x, y: black_box(&mut y), bytes: black_box(&mut bytes) },
                executor,
            )?;
        }
    }
    Ok(watch.timings)
}

struct Buffers<'a> {
    x: &'a [f32],
    y: &'a mut [f32],
    bytes: &'a mut [u8],
}

fn blockwise(
    watch: &mut Stopwatch<'_>,
    Buffers { x, y, bytes }: Buffers<'_>,
    executor: Executor,
) -> Result<()> {
    for (name, codebook, size) in [
        ("nf4", Codebook::nf4(), 64),
        ("fp4", Codebook::fp4(), 64),
        ("blockwise8", Codebook::dynamic(Sign::Signed), 4096),
    ] {
        let scheme = Blockwise::new(&codebook, size)?.with_executor(executor);
        let (codes, mut absmax) =
            (&mut bytes[..scheme.codes_len(x.len())], vec![0.0; scheme.absmax_len(x.len())]);
        watch.time(&format!("{name} encode"), || scheme.encode(x, codes, &mut absmax))?;
        watch.time(&format!("{name} decode"), || scheme.decode(codes, &absmax, y))?;
    }
    Ok(())
}

fn ggml(watch: &mut Stopwatch<'_>, Buffers { x, y, bytes }: Buffers<'_>, executor: Executor) -> Result<()> {
    for block in BlockType::all() {
        let (scheme, name) = (Ggml::new(block).with_executor(executor), format!("{block:?}").to_lowercase());
        let packed = &mut bytes[..scheme.packed_len(x.len())];
        watch.time(&format!("{name} encode"), || scheme.encode(x, packed))?;
        watch.time(&format!("{name} decode"), || scheme.decode(packed, y))?;
    }
    Ok(())
}

fn rows(watch: &mut Stopwatch<'_>, Buffers { x, y, bytes }: Buffers<'_>, executor: Executor) -> Result<()> {
    for bits in [1, 2, 4, 8] {
        let scheme = Rowwise::new(bits, SIDE)?.with_executor(executor);
        let (packed, noise) = (&mut bytes[..SIDE * scheme.row_len()], Rounding::Seeded(Noise::new(0, 0)));
        watch.time(&format!("rowwise{bits} encode"), || scheme.encode(x, Rounding::Nearest, packed))?;
        watch.time(&format!("rowwise{bits} encode, stochastic"), || scheme.encode(x, noise, packed))?;
        watch.time(&format!("rowwise{bits} decode"), || scheme.decode(packed, y))?;
    }
    for bits in [2, 4, 8] {
        let scheme = Embedding::new(bits, SIDE)?.with_executor(executor);
        let packed = &mut bytes[..SIDE * scheme.row_len()];
        watch.time(&format!("embedding{bits} encode"), || scheme.encode(x, packed))?;
        watch.time(&format!("embedding{bits} decode"), || scheme.decode(packed, y))?;
    }
    Ok(())
}

fn affine(watch: &mut Stopwatch<'_>, Buffers { x, y, bytes }: Buffers<'_>, executor: Executor) -> Result<()> {
    let (min, max) = min_max(x, executor)?;
    let (affine, codes) = (Affine::choose(min, max, Calibration::new())?, &mut bytes[..x.len()]);
    watch.time("affine encode", || affine.encode(x, codes, executor))?;
    watch.time("affine decode", || affine.decode(codes, y, executor))?;
    let (matrix, packing) = (Matrix::new(x, SIDE, SIDE)?, Packing::new(SIDE, SIDE, 1, TileShape::AVX2)?);
    let (mut tiles, mut row_sums) = (vec![0; packing.tiles_len()], vec![0; SIDE]);
    watch.time("affine encode into tiles", || {
        packing.pack(&matrix, affine, &mut tiles, &mut row_sums, executor)
    })?;

    let layer = Linear::quantize(x, SIDE)?.with_executor(executor);
    for rows in [1, 64] {
        let (kernel, operations) = (format!("Linear, M = {rows} (GOP/s)"), 2.0 * (rows * SIDE * SIDE) as f64);
        watch.time_work(&kernel, operations, || layer.forward(&x[..rows * SIDE], &mut y[..rows * SIDE]))?;
    }
    Ok(())
}

fn fake(watch: &mut Stopwatch<'_>, Buffers { x, y, .. }: Buffers<'_>, executor: Executor) -> Result<()> {
    let (fake, (min, max), shape) =
        (Fake::new(8)?.with_executor(executor), min_max(x, executor)?, [SIDE, SIDE]);
    let mut scratch = vec![0.0; Fake::scratch_len(SIDE)];
    let per_channel = fake.per_channel(1, &[min; SIDE], &[max; SIDE], &mut scratch)?;
    for (kernel, grids) in
        [("fake encode", fake.per_tensor(min, max)?), ("fake encode, per channel", per_channel)]
    {
        watch.time(kernel, || grids.forward(View::new(x, &shape)?, View::new(&mut *y, &shape)?))?;
    }
    Ok(())
}

fn feedback(
    watch: &mut Stopwatch<'_>,
    Buffers { x, y, bytes }: Buffers<'_>,
    executor: Executor,
) -> Result<()> {
    for bits in [1, 8] {
        let scheme = Feedback::new(bits, SIDE)?.with_executor(executor);
        let packed = &mut bytes[..SIDE * scheme.column_len()];
        y.fill(0.0);
        watch.time(&format!("feedback{bits} encode, with residual"), || scheme.encode(x, Some(y), packed))?;
        watch.time(&format!("feedback{bits} decode"), || scheme.decode(packed, y))?;
    }
    Ok(())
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
