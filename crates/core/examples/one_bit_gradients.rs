//! A regression trained on gradients of one bit per weight. With error feedback it gets as far as
//! with full gradients in the same number of steps; without, it falls well behind.

mod support;

use fewbits::feedback::{Compressor, Feedback, Threshold};
use support::{dot, normal};

const WEIGHTS: usize = 64;
const SAMPLES: usize = 1024;

/// Trains on one sample at a time, each gradient passing through `send`, and returns the squared distance
/// from the true weights.
fn train(mut send: impl FnMut(&mut [f32]) -> fewbits::Result<()>) -> fewbits::Result<f32> {
    // Features with a long tail, which one bit describes badly.
    let skewed = |seed, count| normal(seed, count).iter().map(|x| (x * x - 1.0) * 0.7).collect::<Vec<f32>>();
    let truth = normal(1, WEIGHTS);
    let samples = skewed(2, SAMPLES * WEIGHTS);
    let noise = skewed(3, SAMPLES);
    let mut weights = [0.0; WEIGHTS];
    for (x, noise) in samples.chunks(WEIGHTS).zip(noise).cycle().take(3 * SAMPLES) {
        let error = dot(x, &weights) - (dot(x, &truth) + 0.1 * noise);
        let mut gradient: Vec<f32> = x.iter().map(|x| error * x).collect();
        send(&mut gradient)?;
        weights.iter_mut().zip(gradient).for_each(|(weight, gradient)| *weight -= 0.0015 * gradient);
    }
    Ok(weights.iter().zip(truth).map(|(weight, truth)| (weight - truth).powi(2)).sum())
}

fn main() -> fewbits::Result<()> {
    let scheme = Feedback::new(1, WEIGHTS)?.with_threshold(Threshold::Zero);
    let mut packed = vec![0; scheme.column_len()];
    let mut compressor = Compressor::new(scheme, 1)?;

    let full = train(|_| Ok(()))?;
    let without = train(|gradient| {
        scheme.encode(gradient, None, &mut packed).and_then(|()| scheme.decode(&packed, gradient))
    })?;
    let with = train(|gradient| scheme.decode(compressor.compress(gradient)?, gradient))?;

    println!(
        "squared distance from the true weights, sending {} bytes a step in place of {}",
        scheme.column_len(),
        4 * WEIGHTS
    );
    println!(
        "  full gradients:          {full:.4}\n  1 bit, without feedback: {without:.4}\n  1 bit, with feedback:    {with:.4}"
    );
    assert!(with < 2.0 * full && without > 5.0 * with);
    Ok(())
}
