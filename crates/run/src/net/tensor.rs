//! Weights, which have no values until they are loaded.

use std::ops::Range;

use fewbits::Executor;
use fewbits::dense::{Matrix, add_product};

use super::activations::Activations;

/// The rows of a table that are held at once, and those of any matrix that are rounded at once. They give work to
/// sixteen threads.
pub(crate) const SLAB_ROWS: usize = 1536;

/// A vector has one column.
#[derive(Clone)]
pub(crate) struct Tensor {
    /// As GGUF has it.
    pub name: String,
    pub rows: usize,
    pub columns: usize,
    pub values: Vec<f32>,
}

impl Tensor {
    pub fn count(&self) -> u64 {
        self.rows as u64 * self.columns as u64
    }

    pub fn slabs(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let rows = self.rows;
        (0..rows).step_by(SLAB_ROWS).map(move |first| first..rows.min(first + SLAB_ROWS))
    }

    pub fn of_rows(&self, rows: Range<usize>) -> &[f32] {
        &self.values[rows.start * self.columns..rows.end * self.columns]
    }
}

#[derive(Clone)]
pub(crate) struct Linear {
    pub weight: Tensor,
    pub bias: Option<Tensor>,
}

impl Linear {
    pub fn tensors_mut(&mut self) -> impl Iterator<Item = &mut Tensor> {
        [&mut self.weight].into_iter().chain(&mut self.bias)
    }

    pub fn apply(&self, inputs: &Activations, executor: Executor) -> Activations {
        let mut outputs = Activations::zeros(self.weight.rows, inputs.tokens);
        self.add_to(&mut outputs.values, inputs, executor);
        outputs
    }

    pub fn add_to(&self, sums: &mut [f32], inputs: &Activations, executor: Executor) {
        let weight = Matrix::new(&self.weight.values, self.weight.columns).expect("it is loaded");
        add_product(weight, inputs.matrix(), sums, executor).expect("the outline has checked the shapes");
        let biases = self.bias.iter().flat_map(|bias| &bias.values);
        for (row, bias) in sums.chunks_exact_mut(inputs.tokens).zip(biases) {
            row.iter_mut().for_each(|sum| *sum += bias);
        }
    }

    /// The same with other weights.
    pub fn with_values(&self, values: Vec<f32>) -> Self {
        Self {
            weight: Tensor { name: self.weight.name.clone(), values, ..self.weight },
            bias: self.bias.clone(),
        }
    }
}
