//! The gated delta net (arXiv 2412.06464), which Qwen3.5 has in place of attention in most layers.
//!
//! Queries, keys and values are each mixed with those of the last few tokens. Then each head keeps a matrix S:
//!
//! ```text
//! for each token:
//!     S = decay · S
//!     S = S + key · (rate · (value - Sᵀ key))ᵀ
//!     output = norm(Sᵀ query) · silu(gate)
//! ```

use fewbits::Executor;

use super::activations::Activations;
use super::norm::Norm;
use super::squash::Squash;
use super::tensor::Tensor;

/// Under the root of a query's or a key's length.
const EPSILON: f32 = 1e-6;

/// It takes the queries, the keys, the values, the gates, and for each head a step and a rate.
#[derive(Clone)]
pub(crate) struct DeltaNet {
    pub key_heads: usize,
    pub heads: usize,
    pub width: usize,
    /// A row for each query, key and value, with the latest token's factor last.
    pub kernel: Tensor,
    /// For each head: the logarithm of its decay over a step of 1, and what is added to its step.
    pub decays: Tensor,
    pub step_biases: Tensor,
    pub norm: Norm,
}

impl DeltaNet {
    pub fn tensors_mut(&mut self) -> impl Iterator<Item = &mut Tensor> {
        [&mut self.kernel, &mut self.decays, &mut self.step_biases].into_iter().chain(self.norm.tensors_mut())
    }

    pub fn apply(&self, inputs: &Activations, executor: Executor) -> Activations {
        let Self { key_heads, heads, width, .. } = *self;
        let gates_at = (2 * key_heads + heads) * width;
        let steps_at = gates_at + heads * width;
        // Each head is one piece of work.
        let alone = Executor::new().with_backend(executor.backend());

        let mut outputs = Activations::zeros(heads * width, inputs.tokens);
        let mut of_heads = Vec::from_iter(outputs.values.chunks_exact_mut(width * inputs.tokens));
        executor.for_each(&mut of_heads, |head, outputs| {
            let convolved = |place: usize| self.convolve(inputs, place * width, alone);
            let queries = with_length(convolved(head % key_heads), 1.0 / libm::sqrtf(width as f32));
            let keys = with_length(convolved(key_heads + head % key_heads), 1.0);
            let values = convolved(2 * key_heads + head);
            let steps = inputs.of_features(steps_at + head, 1).values;
            let decays = Vec::from_iter(steps.into_iter().map(|step| self.decay(head, step)));
            let rates =
                Squash::Logistic.apply(&inputs.of_features(steps_at + heads + head, 1).values, None, alone);

            let recalled = self.norm.apply(recur(&queries, &keys, &values, &decays, &rates));
            let gates = inputs.of_features(gates_at + head * width, width);
            outputs.copy_from_slice(&Squash::Silu.apply(&gates.values, Some(&recalled.values), alone));
        });
        outputs
    }

    /// Of one head's features, from `first` on.
    fn convolve(&self, inputs: &Activations, first: usize, executor: Executor) -> Activations {
        let mut sums = Activations::zeros(self.width, inputs.tokens);
        for (feature, (sums, row)) in (first..).zip(sums.rows_mut().zip(inputs.rows().skip(first))) {
            for (age, factor) in self.kernel.of_rows(feature..feature + 1).iter().rev().enumerate() {
                sums.iter_mut().skip(age).zip(row).for_each(|(sum, value)| *sum += factor * value);
            }
        }
        Activations { values: Squash::Silu.apply(&sums.values, None, executor), ..sums }
    }

    fn decay(&self, head: usize, step: f32) -> f32 {
        let step = step + self.step_biases.values[head];
        let softplus = step.max(0.0) + libm::log1pf(libm::expf(-step.abs()));
        libm::expf(self.decays.values[head] * softplus)
    }
}

fn with_length(mut vectors: Activations, length: f32) -> Activations {
    let features = vectors.features() as f32;
    let factors =
        vectors.mean_squares().into_iter().map(|square| length / libm::sqrtf(square * features + EPSILON));
    vectors.scale_tokens(&Vec::from_iter(factors));
    vectors
}

/// A row of S is that of one feature of the keys, so each inner loop has independent lanes.
fn recur(
    queries: &Activations,
    keys: &Activations,
    values: &Activations,
    decays: &[f32],
    rates: &[f32],
) -> Activations {
    let (width, tokens) = (values.features(), values.tokens);
    let mut state = vec![0.0_f32; width * width];
    let mut outputs = Activations::zeros(width, tokens);
    for (token, (decay, rate)) in decays.iter().zip(rates).enumerate() {
        let mut changes = vec![0.0; width];
        for (row, key) in state.chunks_exact_mut(width).zip(keys.of_token(token)) {
            for (held, recalled) in row.iter_mut().zip(&mut changes) {
                *held *= decay;
                *recalled += *held * key;
            }
        }
        changes
            .iter_mut()
            .zip(values.of_token(token))
            .for_each(|(change, value)| *change = rate * (value - *change));

        let mut output = vec![0.0; width];
        for ((row, key), query) in
            state.chunks_exact_mut(width).zip(keys.of_token(token)).zip(queries.of_token(token))
        {
            for ((held, change), sum) in row.iter_mut().zip(&changes).zip(&mut output) {
                *held += key * change;
                *sum += *held * query;
            }
        }
        outputs.set_token(token, &output);
    }
    outputs
}
