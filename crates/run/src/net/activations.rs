//! The values of one window.
//!
//! A row is one feature of all tokens. So a loop over a row has independent lanes, and a sum over features has one
//! order however it is compiled.

use std::ops::Range;
use std::slice::{ChunksExact, ChunksExactMut};

use fewbits::dense::Matrix;

#[derive(Clone)]
pub(crate) struct Activations {
    pub values: Vec<f32>,
    pub tokens: usize,
}

impl Activations {
    pub fn zeros(features: usize, tokens: usize) -> Self {
        Self { values: vec![0.0; features * tokens], tokens }
    }

    pub fn features(&self) -> usize {
        self.values.len() / self.tokens
    }

    pub fn matrix(&self) -> Matrix<'_> {
        Matrix::new(&self.values, self.tokens).expect("it has whole rows")
    }

    pub fn rows(&self) -> ChunksExact<'_, f32> {
        self.values.chunks_exact(self.tokens)
    }

    pub fn rows_mut(&mut self) -> ChunksExactMut<'_, f32> {
        self.values.chunks_exact_mut(self.tokens)
    }

    /// A copy of so many features, from `first` on.
    pub fn of_features(&self, first: usize, count: usize) -> Self {
        Self { values: self.values[first * self.tokens..][..count * self.tokens].to_vec(), ..*self }
    }

    pub fn of_tokens(&self, tokens: Range<usize>) -> Self {
        let mut values = Vec::with_capacity(self.features() * tokens.len());
        self.rows().for_each(|row| values.extend_from_slice(&row[tokens.clone()]));
        Self { values, tokens: tokens.len() }
    }

    pub fn of_token(&self, token: usize) -> impl Iterator<Item = f32> {
        self.rows().map(move |row| row[token])
    }

    pub fn set_token(&mut self, token: usize, features: &[f32]) {
        self.rows_mut().zip(features).for_each(|(row, &value)| row[token] = value);
    }

    pub fn add(&mut self, other: &Self) {
        self.values.iter_mut().zip(&other.values).for_each(|(value, other)| *value += other);
    }

    pub fn subtract(&mut self, other: &Self) {
        self.values.iter_mut().zip(&other.values).for_each(|(value, other)| *value -= other);
    }

    pub fn scale(&mut self, factor: f32) {
        if factor != 1.0 {
            self.values.iter_mut().for_each(|value| *value *= factor);
        }
    }

    /// Each by its own factor.
    pub fn scale_tokens(&mut self, factors: &[f32]) {
        for row in self.rows_mut() {
            row.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
        }
    }

    /// Of `term` over the features, for each token.
    pub fn means(&self, term: impl Fn(f32) -> f32) -> Vec<f32> {
        let mut sums = vec![0.0; self.tokens];
        for row in self.rows() {
            sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += term(value));
        }
        sums.into_iter().map(|sum| sum / self.features() as f32).collect()
    }

    pub fn mean_squares(&self) -> Vec<f32> {
        self.means(|value| value * value)
    }

    /// What brings each token to a size of 1.
    pub fn inverse_sizes(&self, epsilon: f32) -> Vec<f32> {
        self.mean_squares().into_iter().map(|square| 1.0 / libm::sqrtf(square + epsilon)).collect()
    }

    /// Bends the values so that none is beyond ±`limit`.
    pub fn cap(&mut self, limit: f32) {
        self.values.iter_mut().for_each(|value| *value = limit * libm::tanhf(*value / limit));
    }
}
