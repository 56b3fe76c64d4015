//! What a block does between its matrices.

use fewbits::Executor;

use super::activations::Activations;
use super::attention::Attention;
use super::delta_net::DeltaNet;
use super::squash::Squash;
use super::tensor::Tensor;

#[derive(Clone)]
pub(crate) enum Mixer {
    Attention(Box<Attention>),
    DeltaNet(Box<DeltaNet>),
    /// The first half of the inputs is squashed, and multiplies the second.
    Gated(Squash),
    Plain(Squash),
}

impl Mixer {
    pub fn tensors_mut(&mut self) -> Vec<&mut Tensor> {
        match self {
            Self::Attention(attention) => attention.tensors_mut().collect(),
            Self::DeltaNet(net) => net.tensors_mut().collect(),
            Self::Gated(_) | Self::Plain(_) => Vec::new(),
        }
    }

    /// For each of so many outputs: an input that it is in proportion to, and that no other output depends on unless
    /// it is listed for that too.
    pub fn proportional_inputs(&self, outputs: usize) -> Option<Vec<usize>> {
        match self {
            Self::Attention(attention) if attention.value_norm.is_none() => {
                Some((0..outputs).map(|output| attention.value_of(output)).collect())
            }
            Self::Gated(_) => Some((outputs..2 * outputs).collect()),
            _ => None,
        }
    }

    pub fn apply(&self, inputs: &Activations, executor: Executor) -> Activations {
        match self {
            Self::Attention(attention) => attention.apply(inputs, executor),
            Self::DeltaNet(net) => net.apply(inputs, executor),
            Self::Gated(squash) => {
                let (gates, values) = inputs.values.split_at(inputs.values.len() / 2);
                Activations { values: squash.apply(gates, Some(values), executor), ..*inputs }
            }
            Self::Plain(squash) => {
                Activations { values: squash.apply(&inputs.values, None, executor), ..*inputs }
            }
        }
    }
}
