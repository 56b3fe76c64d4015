//! What happens to each value: the definition, and the vector kernel.

use core::cmp::Ordering;
use core::ops::Range;

use super::Arithmetic;
use super::nudge::{Channels, Grid};
use crate::element::{Vector, clamp};
use crate::error::check_finite_from;
use crate::rows::{InOut, InRows, RUN, RowKernel};
use crate::simd::{Floats, LANES, Simd, Writer, load_at, load_window, store_some};
use crate::{Float, Real, Result};

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Snap(Arithmetic),
    /// Multiplies the target by 1 where the input is inside the range, and else by 0.
    Mask,
}

/// An operation on rows of `RUN` values. With an empty input, the target is its own input.
#[derive(Clone, Copy)]
pub(super) struct Pass<'a, R> {
    pub operation: Operation,
    pub channels: Channels<'a, R>,
    /// How many values in a row belong to one channel.
    pub run_length: usize,
    /// The number of the first row's first value.
    pub first: usize,
    pub writer: Writer<'a>,
}

impl<'a, R: Real> Pass<'a, R> {
    /// The stretch of a row from `start` that has one channel, or consecutive ones.
    #[inline(always)]
    fn stretch(&self, first: usize, start: usize, row_length: usize) -> (Range<usize>, Channels<'a, R>) {
        let number = first + start;
        let channel = number / self.run_length % self.channels.len();
        let (length, channels) = match self.channels {
            Channels::Many(fields) if self.run_length == 1 => {
                (self.channels.len() - channel, Channels::Many(fields.map(|field| &field[channel..])))
            }
            _ => (self.run_length - number % self.run_length, Channels::One(self.channels.at(channel))),
        };
        (start..start + length.min(row_length - start), channels)
    }
}

impl<'a, R: Real, T: Float<Wide = R>> RowKernel<InOut<'a, T, T>> for Pass<'a, R> {
    fn scalar(&self, index: usize, (InRows(input, _), InRows(target, _)): InOut<'_, T, T>) -> Result<()> {
        let first = self.first + index * RUN;
        let mut start = 0;
        while start < target.len() {
            let (stretch, channels) = self.stretch(first, start, target.len());
            for i in stretch.clone() {
                let x = *input.get(i).unwrap_or(&target[i]);
                check_finite_from(first + i, &[x])?;
                let grid = channels.at(i - start);
                target[i] = T::narrow(match self.operation {
                    Operation::Snap(arithmetic) => grid.snap(x.widen(), arithmetic),
                    Operation::Mask => {
                        let inside = grid.side(x.widen()).is_eq();
                        target[i].widen() * R::of(u8::from(inside).into())
                    }
                });
            }
            start = stretch.end;
        }
        Ok(())
    }

    #[inline(always)]
    fn vector<S: Simd>(
        &self,
        simd: S,
        index: usize,
        (InRows(input, _), InRows(mut rest, _)): InOut<'a, T, T>,
    ) -> Result<()> {
        let first = self.first + index * RUN;
        let length = rest.len();
        // In place, a bad value would be gone afterwards.
        if input.is_empty() && !all_finite(simd, rest) {
            return check_finite_from(first, rest);
        }
        let mut total = R::default().splat(simd);
        while !rest.is_empty() {
            let (stretch, channels) = self.stretch(first, length - rest.len(), length);
            let target;
            (target, rest) = rest.split_at_mut(stretch.len());
            let input = input.get(stretch).unwrap_or_default();
            // Apart, so that the loop for one channel keeps its grid in registers.
            let sums = match channels {
                Channels::One(grid) => self.on_vectors(simd, Channels::One(grid), input, target),
                Channels::Many(fields) => {
                    // Cut to one length, they need one test of the bounds between them.
                    let fields = fields.map(|field| &field[..target.len()]);
                    self.on_vectors(simd, Channels::Many(fields), input, target)
                }
            };
            total = total + sums;
        }
        // The total is the quick test, but finite values can overflow it.
        if all_finite(simd, &total.to_array()) { Ok(()) } else { check_finite_from(first, input) }
    }
}

/// `x - x` is 0, or NaN if `x` is not finite.
#[inline(always)]
#[allow(clippy::eq_op, reason = "that is the test")]
fn all_finite<S: Simd, T: Float>(simd: S, values: &[T]) -> bool {
    let mut sum = T::Wide::default().splat(simd);
    for start in (0..values.len()).step_by(LANES) {
        let x = load_window(simd, values, start);
        sum = sum + (x - x);
    }
    sum.to_array() == [T::Wide::default(); LANES]
}

impl<'a, R: Real> Pass<'a, R> {
    /// Returns each lane's sum of the values that went in.
    #[inline(always)]
    fn on_vectors<S: Simd, T: Float<Wide = R>>(
        &self,
        simd: S,
        channels: Channels<'_, R>,
        input: &[T],
        target: &'a mut [T],
    ) -> Vector<R, S> {
        let Self { operation, writer, .. } = *self;
        let mut total = R::default().splat(simd);
        let mut start = 0;
        let (vectors, rest) = target.as_chunks_mut::<LANES>();
        for y in vectors {
            simd.prefetch(input.as_ptr().wrapping_add(RUN + start));
            writer.prefetch(simd, y.as_ptr().wrapping_add(RUN));
            let x =
                if input.is_empty() { T::load(simd, y) } else { load_at::<S, T, true>(simd, input, start) };
            writer.write(simd, operation.on_vector(simd, x, channels.vector::<S, true>(simd, start), y), y);
            total = total + x;
            start += LANES;
        }
        if !rest.is_empty() {
            let x = load_window(simd, if input.is_empty() { rest } else { &input[start..] }, 0);
            store_some(operation.on_vector(simd, x, channels.vector::<S, false>(simd, start), rest), rest);
            total = total + x;
        }
        total
    }
}

impl Operation {
    #[inline(always)]
    fn on_vector<S: Simd, R: Real, T: Float<Wide = R>>(
        self,
        simd: S,
        x: Vector<R, S>,
        grid: Grid<Vector<R, S>>,
        target: &[T],
    ) -> [T; LANES] {
        let y = match self {
            Self::Snap(arithmetic) => snap_vector::<S, R>(simd, x, grid, arithmetic),
            Self::Mask => {
                let zero = R::default().splat(simd);
                let one = R::of(1.0).splat(simd);
                let inside = x.if_less(grid.low, zero, grid.high.if_less(x, zero, one));
                // Everything is inside the range (0, 0).
                load_window(simd, target, 0) * grid.low.if_less(grid.high, inside, one)
            }
        };
        T::store(simd, y)
    }
}

impl<R: Real> Grid<R> {
    #[inline(always)]
    fn snap(&self, x: R, arithmetic: Arithmetic) -> R {
        let distance = clamp(x, self.low, self.high) - self.low;
        let half = R::of(0.5);
        match arithmetic {
            Arithmetic::Divide => (distance / self.step - self.zero + half).floor() * self.step,
            Arithmetic::Multiply => (distance * self.inverse - self.zero + half).floor() * self.step,
            Arithmetic::Nd4j => (distance / self.step + half).floor() * self.step + self.low,
        }
    }

    /// Whether `x` is below the range (`Less`), inside it (`Equal`) or above it. Everything is inside the range (0, 0).
    #[inline(always)]
    pub(super) fn side(&self, x: R) -> Ordering {
        // `&` and a comparison of the two truths take no branch, which real data would mispredict.
        let has_width = self.low < self.high;
        let below = has_width & (x < self.low);
        let above = has_width & (x > self.high);
        above.cmp(&below)
    }
}

#[inline(always)]
fn snap_vector<S: Simd, R: Real>(
    simd: S,
    x: Vector<R, S>,
    grid: Grid<Vector<R, S>>,
    arithmetic: Arithmetic,
) -> Vector<R, S> {
    let distance = x.max(grid.low).min(grid.high) - grid.low;
    let half = R::of(0.5).splat(simd);
    match arithmetic {
        Arithmetic::Divide => (distance / grid.step - grid.zero + half).floor() * grid.step,
        Arithmetic::Multiply => (distance * grid.inverse - grid.zero + half).floor() * grid.step,
        Arithmetic::Nd4j => (distance / grid.step + half).floor() * grid.step + grid.low,
    }
}
