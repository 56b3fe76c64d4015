//! Calls so large that they store past the cache must give what the scalar backend gives, at any alignment.

use std::sync::LazyLock;

use bytemuck::{Pod, cast_slice};
use fewbits::affine::Affine;
use fewbits::blockwise::{Blockwise, Codebook, Sign};
use fewbits::embedding::Embedding;
use fewbits::fake::{Fake, View};
use fewbits::feedback::Feedback;
use fewbits::ggml::{BlockType, Ggml};
use fewbits::rowwise::{Rounding, Rowwise};
use fewbits::{Executor, Float, Result, bf16};

use crate::executors;

/// Rows are not whole vectors, so that streamed and ordinary stores share cache lines.
const SHAPE: [usize; 2] = [8192, 1028];
const COUNT: usize = SHAPE[0] * SHAPE[1];

static VALUES: LazyLock<Vec<f32>> =
    LazyLock::new(|| crate::large().into_iter().cycle().take(COUNT).collect());

/// The scalar backend's output.
fn agreed<T: Pod>(length: usize, call: impl Fn(&mut [T], Executor) -> Result<()>) -> Vec<T> {
    let mut executors = executors();
    let mut expected = vec![T::zeroed(); length];
    call(&mut expected, executors.next().unwrap()).unwrap();
    let mut buffer = vec![T::zeroed(); length + 128];
    let line = buffer.as_ptr().align_offset(64);
    for executor in executors {
        for (offset, executor) in [(0, executor.parallel()), (32 / size_of::<T>(), executor), (1, executor)] {
            buffer.fill(T::zeroed());
            let (output, after) = buffer[line + offset..].split_at_mut(length);
            call(output, executor).unwrap();
            assert!(
                cast_slice::<T, u8>(output) == cast_slice::<T, u8>(&expected),
                "{executor:?} at {offset}"
            );
            assert!(cast_slice::<T, u8>(after).iter().all(|&byte| byte == 0));
        }
    }
    expected
}

#[test]
fn affine() {
    let affine = Affine::new(0.01, -3_i8).unwrap();
    let codes = agreed(COUNT, |codes, executor| affine.encode(&VALUES, codes, executor));
    agreed(COUNT, |values, executor| affine.decode(&codes, values, executor));
}

#[test]
fn blockwise() {
    for (codebook, size) in [(Codebook::nf4(), 64), (Codebook::dynamic(Sign::Signed), SHAPE[1])] {
        let scheme = Blockwise::new(&codebook, size).unwrap();
        let packed = scheme.quantize(&VALUES).unwrap();
        agreed(COUNT, |values, executor| {
            scheme.with_executor(executor).decode(packed.codes(), packed.absmax(), values)
        });
    }
}

#[test]
fn embedding() {
    for bits in [2, 4, 8] {
        let scheme = Embedding::new(bits, SHAPE[1]).unwrap();
        let length = SHAPE[0] * scheme.row_len();
        let packed =
            agreed(length, |packed, executor| scheme.with_executor(executor).encode(&VALUES, packed));
        agreed(COUNT, |values, executor| scheme.with_executor(executor).decode(&packed, values));
    }
}

#[test]
fn feedback() {
    let scheme = Feedback::<f32>::new(4, 8192).unwrap();
    let mut packed = vec![0; COUNT / 8192 * scheme.column_len()];
    scheme.encode(&VALUES, None, &mut packed).unwrap();
    agreed(COUNT, |values, executor| scheme.with_executor(executor).decode(&packed, values));
}

#[test]
fn rowwise() {
    for (bits, columns) in [(2, 8192), (8, SHAPE[1])] {
        let scheme = Rowwise::new(bits, columns).unwrap();
        let packed = scheme.quantize(&VALUES, Rounding::Nearest).unwrap();
        agreed(COUNT, |values, executor| scheme.with_executor(executor).decode(&packed, values));
    }
}

#[test]
fn ggml() {
    let scheme = Ggml::new(BlockType::Q5_1);
    let packed = scheme.quantize(&VALUES).unwrap();
    agreed(COUNT, |values, executor| scheme.with_executor(executor).decode(&packed, values));
}

fn fake_per_channel<T: Float<Wide = f32> + Pod>() {
    let x: Vec<T> = VALUES.iter().copied().map(T::narrow).collect();
    agreed::<T>(COUNT, |y, executor| {
        let fake = Fake::new(4)?.with_executor(executor);
        let mut scratch = vec![0.0; Fake::scratch_len(SHAPE[1])];
        let max: Vec<_> = VALUES[..SHAPE[1]].iter().map(|x| x.abs()).collect();
        fake.per_channel(1, &[-0.5; SHAPE[1]], &max, &mut scratch)?
            .forward(View::new(&x[..], &SHAPE)?, View::new(y, &SHAPE)?)
    });
}

#[test]
fn fake() {
    fake_per_channel::<f32>();
    fake_per_channel::<bf16>();
}
