//! Training through fake quantization. Weights that are rounded after training each miss on their own;
//! weights that are trained through the rounding learn to make up for each other.

mod support;

use fewbits::fake::{Fake, View};
use support::{dot, normal};

const WEIGHTS: usize = 32;
const SAMPLES: usize = 128;

struct Problem {
    samples: Vec<f32>,
    targets: Vec<f32>,
}

impl Problem {
    /// Features that are mostly mixtures of four sources, as the inputs of a real layer are correlated.
    fn new() -> Self {
        let mixing = normal(1, WEIGHTS * 4);
        let sources = normal(2, SAMPLES * 4);
        let own = normal(3, SAMPLES * WEIGHTS);
        let mixed =
            sources.chunks(4).flat_map(|sources| mixing.chunks(4).map(move |mix| 0.5 * dot(mix, sources)));
        let samples: Vec<f32> = mixed.zip(own).map(|(mixed, own)| mixed + 0.05 * own).collect();
        let truth = normal(4, WEIGHTS);
        Self { targets: samples.chunks(WEIGHTS).map(|x| dot(x, &truth)).collect(), samples }
    }

    /// The mean squared error, and its gradient.
    fn evaluate(&self, weights: &[f32]) -> (f32, [f32; WEIGHTS]) {
        let mut loss = 0.0;
        let mut gradient = [0.0; WEIGHTS];
        for (x, target) in self.samples.chunks(WEIGHTS).zip(&self.targets) {
            let error = dot(x, weights) - target;
            loss += error * error / SAMPLES as f32;
            gradient
                .iter_mut()
                .zip(x)
                .for_each(|(gradient, x)| *gradient += 2.0 * error * x / SAMPLES as f32);
        }
        (loss, gradient)
    }
}

fn descend(weights: &mut [f32], gradient: &[f32], rate: f32) {
    weights.iter_mut().zip(gradient).for_each(|(weight, gradient)| *weight -= rate * gradient);
}

fn main() -> fewbits::Result<()> {
    let problem = Problem::new();
    let mut weights = [0.0; WEIGHTS];
    let shape = [WEIGHTS];
    for _ in 0..300 {
        let (_, gradient) = problem.evaluate(&weights);
        descend(&mut weights, &gradient, 0.02);
    }

    let grids = Fake::new(2)?.per_tensor(-1.0_f32, 1.0)?;
    let mut losses = Vec::new();
    for _ in 0..600 {
        let mut snapped = weights;
        grids.apply(View::new(&mut snapped[..], &shape)?)?;
        let (loss, mut gradient) = problem.evaluate(&snapped);
        losses.push(loss);
        // The range stays as it is here, so its own gradients go unused.
        grids.backward(
            View::new(&weights[..], &shape)?,
            View::new(&mut gradient[..], &shape)?,
            &mut [0.0],
            &mut [0.0],
        )?;
        descend(&mut weights, &gradient, 0.002);
    }

    let rounded = losses[0];
    let trained = losses.iter().copied().fold(f32::INFINITY, f32::min);
    println!(
        "loss with 2-bit weights\n  rounded after training:              {rounded:.3}\n  best when trained through rounding: {trained:.3}"
    );
    assert!(trained < rounded / 2.0);
    Ok(())
}
