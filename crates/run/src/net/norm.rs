//! RMS norm and layer norm.

use super::activations::Activations;
use super::tensor::Tensor;

#[derive(Clone)]
pub(crate) struct Norm {
    pub weight: Tensor,
    pub bias: Option<Tensor>,
    pub epsilon: f32,
    /// Whether the mean is taken away first, as in a layer norm.
    pub centers: bool,
}

impl Norm {
    pub fn tensors(&self) -> impl Iterator<Item = &Tensor> {
        [&self.weight].into_iter().chain(&self.bias)
    }

    pub fn tensors_mut(&mut self) -> impl Iterator<Item = &mut Tensor> {
        [&mut self.weight].into_iter().chain(&mut self.bias)
    }

    pub fn apply(&self, mut values: Activations) -> Activations {
        if self.centers {
            let means = values.means(|value| value);
            for row in values.rows_mut() {
                row.iter_mut().zip(&means).for_each(|(value, mean)| *value -= mean);
            }
        }
        let factors = values.inverse_sizes(self.epsilon);
        for (feature, row) in values.rows_mut().enumerate() {
            let weight = self.weight.values[feature];
            let bias = self.bias.as_ref().map_or(0.0, |bias| bias.values[feature]);
            row.iter_mut().zip(&factors).for_each(|(value, factor)| *value = *value * factor * weight + bias);
        }
        values
    }
}
