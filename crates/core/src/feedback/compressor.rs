//! An encoder that carries its residual from step to step.

use alloc::vec;
use alloc::vec::Vec;

use super::Feedback;
use super::encode::Steps;
use crate::error::{check_length, product};
use crate::{Float, Real, Result};

/// Compresses one matrix again and again, such as a layer's gradient.
#[derive(Clone, Debug)]
pub struct Compressor<R> {
    scheme: Feedback<R>,
    residual: Vec<R>,
    packed: Vec<u8>,
}

impl<R: Real> Compressor<R> {
    /// For a matrix of `columns` columns, with a residual of zero.
    ///
    /// # Errors
    /// If the matrix could not be in memory.
    pub fn new(scheme: Feedback<R>, columns: usize) -> Result<Self> {
        let residual = vec![R::default(); product(columns, scheme.length)?];
        Ok(Self { scheme, residual, packed: vec![0; product(columns, scheme.column_len())?] })
    }

    /// Packs the next input with what earlier steps left over.
    ///
    /// # Errors
    /// As for [`Feedback::encode`], but the residual then stays as it was, so training can skip the step.
    pub fn compress<T: Float<Wide = R>>(&mut self, input: &[T]) -> Result<&[u8]> {
        check_length("input", input.len(), self.residual.len())?;
        // Every range is checked before any of the residual changes.
        for steps in [Steps::Range, Steps::Codes] {
            self.scheme.run(steps, input, Some(&mut self.residual), &mut self.packed)?;
        }
        Ok(&self.packed)
    }

    /// What has been given and not yet sent.
    pub fn residual(&self) -> &[R] {
        &self.residual
    }

    /// The residual, to clear it or to restore it from a checkpoint.
    pub fn residual_mut(&mut self) -> &mut [R] {
        &mut self.residual
    }
}
