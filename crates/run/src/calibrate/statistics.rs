//! How the inputs of a matrix go together, and the factor that rounding makes of that.

use fewbits::Executor;
use fewbits::dense::{add_gram, cholesky, cholesky_scratch_len};

use crate::cost;
use crate::net::{Activations, Block, Norm, State, Trace};
use crate::session::Port;

/// The share of itself that is added to the diagonal. With less, rounding fits the text and not the language.
const DAMPING: f32 = 0.3;
/// The share of the diagonal's median that is added too, for inputs that the text has left silent.
const FLOOR: f32 = 1e-3;

/// Under the root of a size that is divided by.
const EPSILON: f32 = 1e-12;

/// XᵀX, on and above its diagonal.
pub(super) struct Statistics {
    sums: Vec<f32>,
    size: usize,
}

/// What [`fewbits::ggml::Calibrated`] takes.
pub(super) struct Factor {
    pub order: Vec<u32>,
    pub upper: Vec<f32>,
}

/// For a block's input matrices, and for its output matrix. One is missing if its statistics are singular or not finite.
pub(super) struct Factors {
    pub normed: Option<Factor>,
    pub mixed: Option<Factor>,
}

impl Statistics {
    pub fn new(size: usize) -> Self {
        Self { sums: vec![0.0; size * size], size }
    }

    pub fn add(&mut self, inputs: &Activations, executor: Executor) {
        let mut scratch = vec![0.0; inputs.values.len()];
        add_gram(inputs.matrix(), &mut self.sums, &mut scratch, executor)
            .expect("it has a row for each input");
    }

    pub fn factor(mut self, executor: Executor) -> Option<Factor> {
        let size = self.size;
        let diagonal = Vec::from_iter(self.sums.iter().step_by(size + 1).copied());
        let mut order = Vec::from_iter(0..size as u32);
        order.sort_by(|&a, &b| diagonal[a as usize].total_cmp(&diagonal[b as usize]));
        let heard =
            Vec::from_iter(order.iter().map(|&input| diagonal[input as usize]).filter(|&sum| sum > 0.0));
        let median = *heard.get(heard.len() / 2)?;
        for sum in self.sums.iter_mut().step_by(size + 1) {
            *sum += DAMPING * *sum + FLOOR * median;
        }
        // Then a pivot is near 1, however large the model's activations are.
        self.mirror_and_divide(median);
        self.reorder(&order);
        cholesky(&mut self.sums, size, &mut vec![0.0; cholesky_scratch_len(size)], executor).ok()?;
        Some(Factor { order, upper: self.sums })
    }

    /// In squares, which stay in the cache.
    fn mirror_and_divide(&mut self, divisor: f32) {
        const SIDE: usize = 32;
        let size = self.size;
        for top in (0..size).step_by(SIDE) {
            for left in (top..size).step_by(SIDE) {
                for row in top..size.min(top + SIDE) {
                    for column in left.max(row)..size.min(left + SIDE) {
                        let sum = self.sums[row * size + column] / divisor;
                        self.sums[row * size + column] = sum;
                        self.sums[column * size + row] = sum;
                    }
                }
            }
        }
    }

    /// In place, since this matrix is the largest thing that a job holds.
    fn reorder(&mut self, order: &[u32]) {
        let size = self.size;
        let mut spare = vec![0.0; size];
        for row in self.sums.chunks_exact_mut(size) {
            spare.copy_from_slice(row);
            row.iter_mut().zip(order).for_each(|(sum, &column)| *sum = spare[column as usize]);
        }
        // The rows move along the cycles of the permutation.
        let mut is_placed = vec![false; size];
        for first in 0..size {
            if is_placed[first] {
                continue;
            }
            spare.copy_from_slice(&self.sums[first * size..][..size]);
            let mut place = first;
            while order[place] as usize != first {
                let from = order[place] as usize;
                self.sums.copy_within(from * size..(from + 1) * size, place * size);
                (is_placed[place], place) = (true, from);
            }
            self.sums[place * size..][..size].copy_from_slice(&spare);
            is_placed[place] = true;
        }
    }
}

impl Factor {
    /// What an error in each column costs, once the others have made up for as much of it as they can.
    pub fn importance(&self) -> Vec<f32> {
        let size = self.order.len();
        let mut importance = vec![0.0; size];
        for (&column, pivot) in self.order.iter().zip(self.upper.iter().step_by(size + 1)) {
            importance[column as usize] = pivot * pivot;
        }
        importance
    }
}

impl Factors {
    /// Takes the windows through the block.
    pub async fn gather(port: &Port, block: &Block, states: &mut [State]) -> Self {
        let executor = port.executor;
        let mut of_normed = Statistics::new(block.output.weight.rows);
        let mut of_mixed = Statistics::new(block.output.weight.columns);
        for state in states {
            let tokens = state.residual.tokens;
            let Trace { normed, projected, mut mixed, emitted } = block.trace(state, executor);
            drop(projected);
            port.spend(cost::forward(block, tokens)).await;
            // An error counts against the residual that it is added to. Otherwise a window's first token, whose values
            // are huge, would be all that matters.
            mixed.scale_tokens(&state.residual.inverse_sizes(EPSILON));
            if let Some(norm) = &block.post_norm {
                mixed.scale_tokens(&emitted.inverse_sizes(norm.epsilon));
            }
            of_normed.add(&normed, executor);
            of_mixed.add(&mixed, executor);
            block.advance(state, &block.update(emitted));
            port.spend(cost::gram(of_normed.size, tokens) + cost::gram(of_mixed.size, tokens)).await;
        }
        let operations = cost::factoring(of_normed.size) + cost::factoring(of_mixed.size);
        let factors = Self { normed: of_normed.factor(executor), mixed: of_mixed.factor(executor) };
        port.spend(operations).await;
        factors
    }

    pub fn cost(block: &Block, tokens: usize) -> u64 {
        let of_input = |features| cost::gram(features, tokens) + cost::factoring(features);
        cost::forward(block, tokens)
            + of_input(block.output.weight.rows)
            + of_input(block.output.weight.columns)
    }
}

/// For the head's table. The windows have been through all blocks.
pub(super) async fn factor_of_head(port: &Port, norm: &Norm, states: Vec<State>) -> Option<Factor> {
    let mut statistics = Statistics::new(norm.weight.rows);
    for State { residual, .. } in states {
        let operations = cost::gram(statistics.size, residual.tokens);
        statistics.add(&norm.apply(residual), port.executor);
        port.spend(operations).await;
    }
    statistics.factor(port.executor)
}
