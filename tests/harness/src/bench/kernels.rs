//! The calls that are timed. A scheme gets the matrix in chunks, as it does in a model's job.

use std::cell::RefCell;
use std::ops::Range;

use fewbits::affine::{Affine, Calibration, Matrix, Packing, TileShape};
use fewbits::blockwise::{Blockwise, Codebook, Sign};
use fewbits::dense;
use fewbits::embedding::Embedding;
use fewbits::fake::{Fake, View};
use fewbits::feedback::Feedback;
use fewbits::gemm::Linear;
use fewbits::ggml::{BlockType, Ggml};
use fewbits::rowwise::{Noise, Rounding, Rowwise};
use fewbits::{Element, Executor, Result, min_max};

use super::{SIDE, Stopwatch};

const CHUNK: usize = 1 << 20;
const CHUNKS: usize = SIDE * SIDE / CHUNK;

pub(super) struct Bench<'a, 'b> {
    pub watch: &'a mut Stopwatch<'b>,
    pub y: &'a mut [f32],
    pub bytes: &'a mut [u8],
    pub executor: Executor,
}

fn is_f32<T>() -> bool {
    size_of::<T>() == size_of::<f32>()
}

fn named<T>(kernel: &str) -> String {
    if is_f32::<T>() { kernel.to_owned() } else { format!("{kernel}, bf16") }
}

/// Calls `kernel` with the range of each chunk's values, and its share of `output`.
fn in_chunks<O>(
    output: &mut [O],
    mut kernel: impl FnMut(Range<usize>, &mut [O]) -> Result<()>,
) -> Result<()> {
    let shares = output.chunks_mut(output.len() / CHUNKS);
    (0..).step_by(CHUNK).zip(shares).try_for_each(|(start, share)| kernel(start..start + CHUNK, share))
}

impl Bench<'_, '_> {
    pub fn schemes<T: Element + bytemuck::Pod>(&mut self, x: &[T]) -> Result<()> {
        self.blockwise(x)?;
        self.ggml(x)?;
        self.rows(x)?;
        self.affine(x)?;
        self.fake(x)?;
        self.feedback(x)
    }

    /// An encoder into `length` bytes, and its decoder, which has one output type only.
    fn pair<T>(
        &mut self,
        scheme: &str,
        length: usize,
        mut encode: impl FnMut(Range<usize>, &mut [u8]) -> Result<()>,
        decode: impl Fn(Range<usize>, &[u8], &mut [f32]) -> Result<()>,
    ) -> Result<()> {
        let packed = &mut self.bytes[..length];
        let encoder = named::<T>(&format!("{scheme} encode"));
        let decoder = format!("{scheme} decode");
        self.watch.time(&encoder, || in_chunks(packed, &mut encode))?;
        if !is_f32::<T>() || !self.watch.wants(&decoder) {
            return Ok(());
        }
        if !self.watch.wants(&encoder) {
            in_chunks(packed, &mut encode)?;
        }
        let share =
            |chunk: &Range<usize>| &packed[chunk.start / CHUNK * (length / CHUNKS)..][..length / CHUNKS];
        self.watch.time(&decoder, || in_chunks(self.y, |chunk, y| decode(chunk.clone(), share(&chunk), y)))
    }

    fn blockwise<T: Element>(&mut self, x: &[T]) -> Result<()> {
        for (name, codebook, size) in [
            ("nf4", Codebook::nf4(), 64),
            ("fp4", Codebook::fp4(), 64),
            ("blockwise8", Codebook::dynamic(Sign::Signed), 4096),
        ] {
            let scheme = Blockwise::new(&codebook, size)?.with_executor(self.executor);
            let absmax = RefCell::new(vec![0.0; scheme.absmax_len(x.len())]);
            let blocks = |chunk: Range<usize>| chunk.start / size..chunk.end / size;
            self.pair::<T>(
                name,
                scheme.codes_len(x.len()),
                |chunk, codes| {
                    scheme.encode(&x[chunk.clone()], codes, &mut absmax.borrow_mut()[blocks(chunk)])
                },
                |chunk, codes, y| scheme.decode(codes, &absmax.borrow()[blocks(chunk)], y),
            )?;
        }
        Ok(())
    }

    fn ggml<T: Element>(&mut self, x: &[T]) -> Result<()> {
        for block in BlockType::all() {
            let scheme = Ggml::new(block).with_executor(self.executor);
            let name = format!("{block:?}").to_lowercase();
            let length = scheme.packed_len(x.len());
            self.pair::<T>(
                &name,
                length,
                |chunk, packed| scheme.encode(&x[chunk], packed),
                |_, packed, y| scheme.decode(packed, y),
            )?;
        }
        Ok(())
    }

    fn rows<T: Element>(&mut self, x: &[T]) -> Result<()> {
        for bits in [1, 2, 4, 8] {
            let scheme = Rowwise::new(bits, SIDE)?.with_executor(self.executor);
            let name = format!("rowwise{bits}");
            let length = SIDE * scheme.row_len();
            let nearest = |chunk, packed: &mut [u8]| scheme.encode(&x[chunk], Rounding::Nearest, packed);
            self.pair::<T>(&name, length, nearest, |_, packed, y| scheme.decode(packed, y))?;
            self.watch.time(&named::<T>(&format!("{name} stochastic encode")), || {
                in_chunks(&mut self.bytes[..length], |chunk, packed| {
                    scheme.encode(&x[chunk], Rounding::Seeded(Noise::new(0, 0)), packed)
                })
            })?;
        }
        for bits in [2, 4, 8] {
            let scheme = Embedding::new(bits, SIDE)?.with_executor(self.executor);
            let name = format!("embedding{bits}");
            let length = SIDE * scheme.row_len();
            self.pair::<T>(
                &name,
                length,
                |chunk, packed| scheme.encode(&x[chunk], packed),
                |_, packed, y| scheme.decode(packed, y),
            )?;
        }
        Ok(())
    }

    fn affine<T: Element>(&mut self, x: &[T]) -> Result<()> {
        let executor = self.executor;
        let (min, max) = min_max(x, Executor::new())?;
        let affine = Affine::<u8>::choose(min, max, Calibration::new())?;
        self.pair::<T>(
            "affine",
            x.len(),
            |chunk, codes| affine.encode(&x[chunk], codes, executor),
            |_, codes, y| affine.decode(codes, y, executor),
        )?;
        let matrix = Matrix::new(x, SIDE, SIDE)?;
        let packing = Packing::new(SIDE, SIDE, 1, TileShape::AVX2)?;
        let mut tiles = vec![1; packing.tiles_len()];
        let mut row_sums = vec![0; SIDE];
        self.watch.time(&named::<T>("affine tiles encode"), || {
            packing.pack(&matrix, affine, &mut tiles, &mut row_sums, executor)
        })
    }

    pub fn linear(&mut self, x: &[f32]) -> Result<()> {
        let layer = Linear::quantize(x, SIDE)?.with_executor(self.executor);
        for rows in [1, 64, 512] {
            let kernel = format!("Linear, M = {rows}");
            let operations = 2.0 * rows as f64 * (SIDE * SIDE) as f64;
            let x = &x[..rows * SIDE];
            let y = &mut self.y[..rows * SIDE];
            self.watch.time_work(&kernel, operations, || layer.forward(x, y))?;
        }
        Ok(())
    }

    /// A feed-forward matrix of a model of 1B, times one window.
    pub fn product(&mut self, x: &[f32]) -> Result<()> {
        const SHAPE: [usize; 3] = [4096, 1024, 512];
        let [rows, terms, columns] = SHAPE;
        let (left, right) = x.split_at(rows * terms);
        let (left, right) =
            (dense::Matrix::new(left, terms)?, dense::Matrix::new(&right[..terms * columns], columns)?);
        let sums = &mut self.y[..rows * columns];
        let operations = 2.0 * (rows * terms) as f64 * columns as f64;
        self.watch
            .time_work("f32 product", operations, || dense::add_product(left, right, sums, self.executor))
    }

    fn fake<T: Element + bytemuck::Pod>(&mut self, x: &[T]) -> Result<()> {
        let fake = Fake::new(8)?.with_executor(self.executor);
        let (min, max) = min_max(x, Executor::new())?;
        let mut scratch = vec![0.0; Fake::scratch_len(SIDE)];
        let shape = [CHUNK / SIDE, SIDE];
        let per_channel = fake.per_channel(1, &[min; SIDE], &[max; SIDE], &mut scratch)?;
        let y: &mut [T] = &mut bytemuck::cast_slice_mut(self.y)[..x.len()];
        for (kernel, grids) in
            [("fake per tensor", fake.per_tensor(min, max)?), ("fake per channel", per_channel)]
        {
            self.watch.time(&named::<T>(kernel), || {
                in_chunks(y, |chunk, y| grids.forward(View::new(&x[chunk], &shape)?, View::new(y, &shape)?))
            })?;
        }
        Ok(())
    }

    fn feedback<T: Element>(&mut self, x: &[T]) -> Result<()> {
        for bits in [1, 8] {
            let scheme = Feedback::new(bits, SIDE)?.with_executor(self.executor);
            // Not zeros, whose pages the system would only supply in the timed call.
            let mut residual = vec![1e-3; x.len()];
            self.pair::<T>(
                &format!("feedback{bits}"),
                SIDE * scheme.column_len(),
                |chunk, packed| scheme.encode(&x[chunk.clone()], Some(&mut residual[chunk]), packed),
                |_, packed, y| scheme.decode(packed, y),
            )?;
        }
        Ok(())
    }
}
