//! The forward and the backward pass over whole tensors.

use super::kernel::{Operation, Pass};
use super::nudge::Channels;
use super::sums::range_gradients;
use super::{Arithmetic, View};
use crate::error::{check_length, check_parameter};
use crate::rows::{InRows, RUN};
use crate::simd::Writer;
use crate::{Executor, Float, Real, Result};

/// Values of a strided view are brought together in pieces of this many.
const TILE: usize = 256;

/// The nudged grid of a tensor, or of each of its channels. `f16` and `bf16` values are computed in `f32`
/// and rounded once.
#[derive(Clone, Copy, Debug)]
pub struct Grids<'a, R> {
    channels: Channels<'a, R>,
    axis: Option<usize>,
    arithmetic: Arithmetic,
    executor: Executor,
}

impl<'a, R: Real> Grids<'a, R> {
    pub(super) fn new(
        channels: Channels<'a, R>,
        axis: Option<usize>,
        arithmetic: Arithmetic,
        executor: Executor,
    ) -> Self {
        Self { channels, axis, arithmetic, executor }
    }

    /// The lowest and the highest grid point of each channel.
    pub fn ranges(&self) -> impl Iterator<Item = (R, R)> {
        (0..self.channels.len()).map(|channel| self.channels.at(channel)).map(|grid| (grid.low, grid.high))
    }

    /// Snaps `values` to the grid, in place.
    ///
    /// # Errors
    /// If a value is not finite, or the shape does not have the channels. Some values may then have changed.
    pub fn apply<T: Float<Wide = R>>(&self, values: View<'_, &mut [T]>) -> Result<()> {
        self.run(Operation::Snap(self.arithmetic), None, values)
    }

    /// Writes `x`, snapped to the grid, to `y`.
    ///
    /// # Errors
    /// As for [`apply`](Self::apply), or if the shapes differ.
    pub fn forward<T: Float<Wide = R>>(&self, x: View<'_, &[T]>, y: View<'_, &mut [T]>) -> Result<()> {
        check_shapes(x.shape, y.shape)?;
        self.run(Operation::Snap(self.arithmetic), Some(x), y)
    }

    /// The straight-through gradient. Multiplies `gradient` by 0 where `x` is outside the nudged range.
    /// What is so cut off below and above the range is the gradient of its ends: `dmin` and `dmax` get
    /// those sums for each channel, added in index order in `f64`.
    ///
    /// # Errors
    /// If a value is not finite, or the shapes or lengths disagree. `gradient` then stays as it was.
    pub fn backward<T: Float<Wide = R>>(
        &self,
        x: View<'_, &[T]>,
        gradient: View<'_, &mut [T]>,
        dmin: &mut [R],
        dmax: &mut [R],
    ) -> Result<()> {
        check_shapes(x.shape, gradient.shape)?;
        check_length("dmin", dmin.len(), self.channels.len())?;
        check_length("dmax", dmax.len(), self.channels.len())?;
        range_gradients(&self.channels, self.run_length(x.shape, x.count)?, &x, &gradient, dmin, dmax)?;
        self.run(Operation::Mask, Some(x), gradient)
    }

    /// How many values in a row belong to one channel.
    fn run_length(&self, shape: &[usize], count: usize) -> Result<usize> {
        let Some(axis) = self.axis else { return Ok(count) };
        check_parameter(axis < shape.len(), "the channel axis", axis as f64, "below the tensor's rank")?;
        check_length("min", self.channels.len(), shape[axis])?;
        Ok(if count == 0 { 0 } else { shape[axis + 1..].iter().product() })
    }

    /// Without `x`, the target is its own input.
    fn run<T: Float<Wide = R>>(
        &self,
        operation: Operation,
        x: Option<View<'_, &[T]>>,
        target: View<'_, &mut [T]>,
    ) -> Result<()> {
        let count = target.count;
        let run_length = self.run_length(target.shape, target.count)?;
        let channels = self.channels;
        if target.is_contiguous() && x.is_none_or(|x| x.is_contiguous()) {
            // A target that is read is in the cache already.
            let is_only_written = x.is_some() && matches!(operation, Operation::Snap(_));
            let stretch = if run_length == 1 { channels.len() } else { run_length };
            let writer = if is_only_written { Writer::in_rows(count, stretch) } else { Writer::CACHED };
            let pass = Pass { operation, channels, run_length, first: 0, writer };
            let buffers = (InRows(x.map_or(&[][..], |x| x.data), RUN), InRows(target.data, RUN));
            return self.executor.for_rows(&pass, count.div_ceil(RUN), RUN, buffers);
        }
        let mut inputs = [T::default(); TILE];
        let mut outputs = [T::default(); TILE];
        for first in (0..count).step_by(TILE) {
            let length = TILE.min(count - first);
            let outputs = &mut outputs[..length];
            target.read(first, outputs);
            let inputs: &[T] = match x {
                Some(x) => {
                    x.read(first, &mut inputs[..length]);
                    &inputs[..length]
                }
                None => &[],
            };
            let pass = Pass { operation, channels, run_length, first, writer: Writer::CACHED };
            self.executor.for_rows(&pass, 1, TILE, (InRows(inputs, TILE), InRows(&mut *outputs, TILE)))?;
            for (&value, index) in outputs.iter().zip(target.indices(first)) {
                target.data[index] = value;
            }
        }
        Ok(())
    }
}

fn check_shapes(input: &[usize], output: &[usize]) -> Result<()> {
    check_length("the output's shape", output.len(), input.len())?;
    for (&input, &output) in input.iter().zip(output) {
        check_length("an axis of the output", output, input)?;
    }
    Ok(())
}
