//! The second step: from a range to codes, and from codes to values.

use super::{Feedback, Rule, Threshold};
use crate::Real;
use crate::element::Vector;
use crate::simd::{Floats, Simd};

/// As in CNTK, a narrower range has no steps. It is an `f32` in `f64` columns too.
const MIN_WIDTH: f32 = 1e-36;

#[derive(Clone, Copy)]
pub(super) struct Grid<R> {
    lower: R,
    upper: R,
    scale: R,
    step: R,
    top_code: R,
    /// At 1 bit, the least value with code 1.
    threshold: Option<R>,
}

impl<R: Real> Feedback<R> {
    /// `None` if the range is not finite.
    #[inline(always)]
    pub(super) fn grid(&self, [lower, upper]: [R; 2]) -> Option<Grid<R>> {
        let zero = R::default();
        let width = upper - lower;
        let top_code = (u64::MAX >> (64 - self.bits)) as f64;
        // `Rms4` has an odd number of bins, so that one is centred on zero.
        let levels = R::of(if self.rule == Rule::Rms4 && self.bits > 1 { top_code } else { top_code + 1.0 });
        let (scale, step) =
            if width < R::of(MIN_WIDTH.into()) { (zero, zero) } else { (levels / width, width / levels) };
        let threshold = if self.threshold == Threshold::Zero { zero } else { R::of(0.5) * (upper + lower) };
        let threshold = (self.bits == 1).then_some(threshold);
        width.is_finite().then_some(Grid { lower, upper, scale, step, top_code: R::of(top_code), threshold })
    }

    /// The distance between two levels of a packed column, and the lowest. Both are NaN if it is damaged.
    #[inline(always)]
    pub(crate) fn step_and_lowest(&self, column: &[u8]) -> (R, R) {
        match self.grid(Self::read_range(column)) {
            Some(grid) => (grid.step, grid.value(0)),
            None => (R::of(f64::NAN), R::of(f64::NAN)),
        }
    }
}

impl<R: Real> Grid<R> {
    #[inline(always)]
    pub fn code(&self, v: R) -> u32 {
        match self.threshold {
            Some(threshold) => u32::from(v >= threshold),
            None if v <= self.lower => 0,
            None => {
                // Just below the upper end the product can round up, past the top code.
                let position = (v - self.lower) * self.scale;
                let inside = v < self.upper && position < self.top_code;
                let capped = if inside { position } else { self.top_code };
                capped.to_f64() as u32
            }
        }
    }

    #[inline(always)]
    pub fn value(&self, code: u32) -> R {
        (R::of(code.into()) + R::of(0.5)) * self.step + self.lower
    }

    /// The codes, as floats.
    #[inline(always)]
    pub fn codes<S: Simd>(&self, simd: S, v: Vector<R, S>) -> Vector<R, S> {
        let zero = R::default().splat(simd);
        let top_code = self.top_code.splat(simd);
        let lower = self.lower.splat(simd);
        if let Some(threshold) = self.threshold {
            return v.if_less(threshold.splat(simd), zero, top_code);
        }
        let inside = ((v - lower) * self.scale.splat(simd)).min(top_code).floor();
        lower.if_less(v, v.if_less(self.upper.splat(simd), inside, top_code), zero)
    }

    #[inline(always)]
    pub fn values<S: Simd>(&self, simd: S, codes: Vector<R, S>) -> Vector<R, S> {
        (codes + R::of(0.5).splat(simd)) * self.step.splat(simd) + self.lower.splat(simd)
    }
}
