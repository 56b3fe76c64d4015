//! Causal attention.
//!
//! ```text
//! for each head, and each tile of queries:
//!     scores[key][query] = Kᵀ Q           only the keys that some query of the tile sees
//!     softmax down each column
//!     outputs = V scores
//! ```

use std::ops::Range;

use fewbits::Executor;
use fewbits::dense::{Matrix, add_product, exp, transpose};

use super::activations::Activations;
use super::norm::Norm;
use super::rope::{Rope, Turns};
use super::squash::Squash;
use super::tensor::Tensor;

/// Their scores stay in L2, and few of them are masked.
const TILE_QUERIES: usize = 64;

/// It takes the queries of all heads, then the keys, then the values.
#[derive(Clone)]
pub(crate) struct Attention {
    pub heads: usize,
    pub key_heads: usize,
    pub width: usize,
    /// Whether each head's queries are followed by a gate for each of its outputs.
    pub has_gates: bool,
    pub keys_at: usize,
    /// The same, where keys are values too.
    pub values_at: usize,
    pub scale: f32,
    pub cap: Option<f32>,
    /// How many tokens a query sees, itself included.
    pub span: usize,
    pub query_norm: Option<Norm>,
    pub key_norm: Option<Norm>,
    /// The epsilon of a norm without weights.
    pub value_norm: Option<f32>,
    pub rope: Option<Rope>,
}

impl Attention {
    pub fn tensors_mut(&mut self) -> impl Iterator<Item = &mut Tensor> {
        let norms = self.query_norm.iter_mut().chain(&mut self.key_norm).flat_map(Norm::tensors_mut);
        norms.chain(self.rope.iter_mut().flat_map(Rope::tensors_mut))
    }

    /// The input that an output is a weighted mean of.
    pub fn value_of(&self, output: usize) -> usize {
        let key_head = output / self.width / (self.heads / self.key_heads);
        self.values_at + key_head * self.width + output % self.width
    }

    pub fn apply(&self, inputs: &Activations, executor: Executor) -> Activations {
        let Self { heads, key_heads, width, .. } = *self;
        let turns = self.rope.as_ref().map(|rope| rope.turns(inputs.tokens));
        // Each head is one piece of work.
        let alone = Executor::new().with_backend(executor.backend());

        let mut keys = vec![Vec::new(); key_heads];
        executor.for_each(&mut keys, |head, by_token| {
            let keys = placed(inputs.of_features(self.keys_at + head * width, width), &self.key_norm, &turns);
            by_token.resize(keys.values.len(), 0.0);
            transpose(keys.matrix(), by_token, alone).expect("it has as many values");
        });

        let mut outputs = Activations::zeros(heads * width, inputs.tokens);
        let mut of_heads = Vec::from_iter(outputs.values.chunks_exact_mut(width * inputs.tokens));
        executor.for_each(&mut of_heads, |head, outputs| {
            let first = head * (self.keys_at / heads);
            let mut queries = placed(inputs.of_features(first, width), &self.query_norm, &turns);
            queries.scale(self.scale);
            let keys = Matrix::new(&keys[head / (heads / key_heads)], width).expect("it has whole rows");
            let mut values = inputs.of_features(self.value_of(head * width), width);
            if let Some(epsilon) = self.value_norm {
                values.scale_tokens(&values.inverse_sizes(epsilon));
            }
            self.attend(queries.matrix(), keys, values.matrix(), outputs, alone);
            if self.has_gates {
                let gates = inputs.of_features(first + width, width);
                let gated = Squash::Logistic.apply(&gates.values, Some(outputs), alone);
                outputs.copy_from_slice(&gated);
            }
        });
        outputs
    }

    /// `keys` have a row for each token.
    fn attend(
        &self,
        queries: Matrix<'_>,
        keys: Matrix<'_>,
        values: Matrix<'_>,
        outputs: &mut [f32],
        executor: Executor,
    ) {
        let tokens = queries.columns();
        let features = 0..self.width;
        for first in (0..tokens).step_by(TILE_QUERIES) {
            let tile = first..tokens.min(first + TILE_QUERIES);
            let seen = (first + 1).saturating_sub(self.span)..tile.end;
            let mut scores = product(
                keys.part(seen.clone(), features.clone()),
                queries.part(features.clone(), tile.clone()),
                executor,
            );
            if let Some(limit) = self.cap {
                scores.cap(limit);
            }
            self.mask(&mut scores, seen.clone(), tile.clone());
            let shares = exponentiate(&mut scores, executor);
            let mut means = product(values.part(features.clone(), seen), scores.matrix(), executor);
            means.scale_tokens(&shares);
            for (output, row) in outputs.chunks_exact_mut(tokens).zip(means.rows()) {
                output[tile.clone()].copy_from_slice(row);
            }
        }
    }

    fn mask(&self, scores: &mut Activations, keys: Range<usize>, queries: Range<usize>) {
        let place = |query: usize| query.clamp(queries.start, queries.end) - queries.start;
        for (key, row) in keys.zip(scores.rows_mut()) {
            row[..place(key)].fill(f32::NEG_INFINITY);
            row[place(key.saturating_add(self.span))..].fill(f32::NEG_INFINITY);
        }
    }
}

/// A head's queries or keys, with their norm and their positions.
fn placed(mut head: Activations, norm: &Option<Norm>, turns: &Option<Turns>) -> Activations {
    if let Some(norm) = norm {
        head = norm.apply(head);
    }
    if let Some(turns) = turns {
        turns.apply(&mut head);
    }
    head
}

fn product(left: Matrix<'_>, right: Matrix<'_>, executor: Executor) -> Activations {
    let mut sums = Activations::zeros(left.rows(), right.columns());
    add_product(left, right, &mut sums.values, executor).expect("the sizes go together");
    sums
}

/// Softmax, but for a factor for each query, which it returns.
fn exponentiate(scores: &mut Activations, executor: Executor) -> Vec<f32> {
    let mut peaks = vec![f32::NEG_INFINITY; scores.tokens];
    for row in scores.rows() {
        peaks
            .iter_mut()
            .zip(row)
            .for_each(|(peak, &score)| *peak = if score > *peak { score } else { *peak });
    }
    for row in scores.rows_mut() {
        row.iter_mut().zip(&peaks).for_each(|(score, peak)| *score -= peak);
    }
    exp(&mut scores.values, executor);
    let keys = scores.features() as f32;
    scores.means(|odds| odds).into_iter().map(|mean| 1.0 / (mean * keys)).collect()
}
