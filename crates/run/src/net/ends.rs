//! What comes before the blocks, and after them.

use std::f32::consts::FRAC_1_SQRT_2;

use fewbits::Executor;

use super::activations::Activations;
use super::norm::Norm;
use super::tensor::{Linear, Tensor};

/// Gemma 4's second embedding, which has a part for each layer.
#[derive(Clone)]
pub(crate) struct LayerInputs {
    /// It is only ever loaded in slabs.
    pub table: Tensor,
    /// Of the first embedding.
    pub projection: Linear,
    pub norm: Norm,
}

impl LayerInputs {
    pub fn tensors_mut(&mut self) -> Vec<&mut Tensor> {
        self.projection.tensors_mut().chain(self.norm.tensors_mut()).collect()
    }

    /// For one window, of which `rows` are the table's.
    pub fn apply(&self, mut rows: Activations, embedded: &Activations, executor: Executor) -> Activations {
        let width = self.norm.weight.rows;
        let mut projected = self.projection.apply(embedded, executor);
        projected.scale(1.0 / libm::sqrtf(embedded.features() as f32));
        let parts = (0..projected.features()).step_by(width).map(|first| projected.of_features(first, width));
        let normed = parts.flat_map(|part| self.norm.apply(part).values).collect();
        rows.scale(libm::sqrtf(width as f32));
        rows.add(&Activations { values: normed, ..projected });
        rows.scale(FRAC_1_SQRT_2);
        rows
    }
}

/// What turns the last residual into logits.
#[derive(Clone)]
pub(crate) struct Head {
    pub norm: Norm,
    /// It is only ever loaded in slabs.
    pub table: Linear,
    /// Whether the table is the embedding too.
    pub is_tied: bool,
    pub scale: f32,
    pub cap: Option<f32>,
}

impl Head {
    /// Those of the tokens of `slab`, from values that have been through the norm.
    pub fn logits(&self, slab: &Linear, normed: &Activations, executor: Executor) -> Activations {
        let mut logits = slab.apply(normed, executor);
        logits.scale(self.scale);
        if let Some(limit) = self.cap {
            logits.cap(limit);
        }
        logits
    }
}
