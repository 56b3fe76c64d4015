//! A residual block, such as a layer's attention or its feed-forward part.
//!
//! ```text
//! residual ─ norm ─▶ normed ─ inputs ─▶ projected ─ mixer ─▶ mixed ─ output ─▶ emitted ─ post-norm, scale ─▶ update
//! ```

use std::ops::Range;
use std::sync::Arc;

use fewbits::Executor;

use super::activations::Activations;
use super::mixer::Mixer;
use super::norm::Norm;
use super::tensor::{Linear, Tensor};

#[derive(Clone)]
pub(crate) struct Block {
    /// From 0.
    pub layer: usize,
    pub norm: Option<Norm>,
    /// Their rows together are the mixer's inputs, or the first of them.
    pub inputs: Vec<Linear>,
    pub link: Option<Link>,
    pub mixer: Mixer,
    pub output: Linear,
    pub post_norm: Option<Norm>,
    /// Of the update.
    pub scale: f32,
    /// One number that the whole residual is multiplied by afterwards.
    pub residual_scale: Option<Tensor>,
}

/// What a block of Gemma 4 shares with others, past the residual. A `shelf` is for one kind of attention.
#[derive(Clone, Copy)]
pub(crate) enum Link {
    /// Later blocks take all its projections but the queries.
    Lends {
        shelf: usize,
    },
    Borrows {
        shelf: usize,
    },
    /// The second half of the mixer's inputs is its layer's part of the second embedding.
    TakesLayerInput,
}

/// What one window has between two blocks.
#[derive(Clone)]
pub(crate) struct State {
    pub residual: Activations,
    pub lent: [Vec<f32>; 2],
    /// Those of all layers.
    pub layer_inputs: Arc<[f32]>,
}

/// What a window's values were on their way through a block.
pub(crate) struct Trace {
    pub normed: Activations,
    pub projected: Activations,
    pub mixed: Activations,
    pub emitted: Activations,
}

impl Block {
    pub fn tensors_mut(&mut self) -> Vec<&mut Tensor> {
        let mut tensors = self.mixer.tensors_mut();
        tensors.extend(self.norm.iter_mut().chain(&mut self.post_norm).flat_map(Norm::tensors_mut));
        tensors.extend(self.inputs.iter_mut().chain([&mut self.output]).flat_map(Linear::tensors_mut));
        tensors.extend(&mut self.residual_scale);
        tensors
    }

    pub fn matrices(&self) -> impl Iterator<Item = &Tensor> {
        self.inputs.iter().chain([&self.output]).map(|linear| &linear.weight)
    }

    /// Each of the inputs, with its rows among the projected features.
    pub fn placed_inputs(&self) -> impl Iterator<Item = (&Linear, Range<usize>)> {
        self.inputs.iter().scan(0, |end, input| {
            *end += input.weight.rows;
            Some((input, *end - input.weight.rows..*end))
        })
    }

    pub fn projected_features(&self) -> usize {
        self.inputs.iter().map(|input| input.weight.rows).sum()
    }

    /// For each column of the output matrix: a row of the inputs that can make up for a factor on it.
    pub fn feeds(&self) -> Option<Vec<usize>> {
        self.mixer.proportional_inputs(self.output.weight.columns).filter(|_| self.link.is_none())
    }

    /// It leaves the residual as it is.
    pub fn trace(&self, state: &mut State, executor: Executor) -> Trace {
        let tokens = state.residual.tokens;
        let normed = self.norm.iter().fold(state.residual.clone(), |values, norm| norm.apply(values));
        let mut projected = Activations::zeros(self.projected_features(), tokens);
        for (input, rows) in self.placed_inputs() {
            input.add_to(&mut projected.values[rows.start * tokens..rows.end * tokens], &normed, executor);
        }
        let first_input = self.inputs[0].weight.rows * tokens;
        match self.link {
            Some(Link::Lends { shelf }) => state.lent[shelf] = projected.values[first_input..].to_vec(),
            Some(Link::Borrows { shelf }) => projected.values.extend(&state.lent[shelf]),
            Some(Link::TakesLayerInput) => {
                projected.values.extend(&state.layer_inputs[self.layer * first_input..][..first_input])
            }
            None => {}
        }
        let mixed = self.mixer.apply(&projected, executor);
        let emitted = self.output.apply(&mixed, executor);
        Trace { normed, projected, mixed, emitted }
    }

    /// What is added to the residual.
    pub fn update(&self, emitted: Activations) -> Activations {
        let mut update = self.post_norm.iter().fold(emitted, |values, norm| norm.apply(values));
        update.scale(self.scale * self.residual_factor());
        update
    }

    pub fn advance(&self, state: &mut State, update: &Activations) {
        state.residual.scale(self.residual_factor());
        state.residual.add(update);
    }

    pub fn apply(&self, state: &mut State, executor: Executor) {
        let update = self.update(self.trace(state, executor).emitted);
        self.advance(state, &update);
    }

    fn residual_factor(&self) -> f32 {
        self.residual_scale.as_ref().map_or(1.0, |scale| scale.values[0])
    }
}
