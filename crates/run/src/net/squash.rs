//! The activation functions, which all rest on the logistic one.

use std::f32::consts::{FRAC_2_SQRT_PI, SQRT_2};

use fewbits::Executor;
use fewbits::dense::exp;

/// The values of one piece of work, which stay in L1.
const PIECE: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Squash {
    Logistic,
    Silu,
    /// In its form with tanh.
    Gelu,
}

impl Squash {
    /// Of `inputs`, and then times `factors`.
    pub fn apply(self, inputs: &[f32], factors: Option<&[f32]>, executor: Executor) -> Vec<f32> {
        let mut outputs = vec![0.0; inputs.len()];
        executor.for_each(&mut Vec::from_iter(outputs.chunks_mut(PIECE)), |piece, outputs| {
            let inputs = &inputs[piece * PIECE..];
            outputs.iter_mut().zip(inputs).for_each(|(output, &x)| *output = -self.slope(x));
            exp(outputs, executor);
            outputs
                .iter_mut()
                .zip(inputs)
                .for_each(|(output, &x)| *output = self.height(x) / (1.0 + *output));
            if let Some(factors) = factors {
                outputs
                    .iter_mut()
                    .zip(&factors[piece * PIECE..])
                    .for_each(|(output, factor)| *output *= factor);
            }
        });
        outputs
    }

    fn slope(self, x: f32) -> f32 {
        if self == Self::Gelu { SQRT_2 * FRAC_2_SQRT_PI * (x + 0.044_715 * x * x * x) } else { x }
    }

    fn height(self, x: f32) -> f32 {
        if self == Self::Logistic { 1.0 } else { x }
    }
}
