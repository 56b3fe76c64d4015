//! A linear layer in 8-bit integers: a quarter of the memory, and nearly the same answer.

mod support;

use fewbits::gemm::Linear;
use fewbits::{Distortion, Executor};
use support::{dot, normal};

const INPUTS: usize = 512;
const OUTPUTS: usize = 256;
const BATCH: usize = 16;

fn main() -> fewbits::Result<()> {
    let weights = normal(1, OUTPUTS * INPUTS);
    let bias = normal(2, OUTPUTS);
    let x = normal(3, BATCH * INPUTS);
    let in_f32 = |row| weights.chunks(INPUTS).zip(&bias).map(move |(weights, bias)| dot(row, weights) + bias);
    let exact: Vec<f32> = x.chunks(INPUTS).flat_map(in_f32).collect();

    let layer = Linear::quantize(&weights, INPUTS)?.with_bias(&bias)?;
    let mut y = vec![0.0; BATCH * OUTPUTS];
    layer.forward(&x, &mut y)?;

    let error = Distortion::between(&exact, &y, Executor::new())?;
    println!("first outputs in f32:  {:.2?}", &exact[..4]);
    println!("first outputs in int8: {:.2?}", &y[..4]);
    println!("signal to noise: {:.1} dB", error.snr_db());
    assert!(error.snr_db() > 37.0);
    Ok(())
}
