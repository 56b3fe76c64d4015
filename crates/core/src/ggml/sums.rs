//! Least squares from sums over a group, each of which is named for the product that it adds up.
//!
//! `x` is a value, `w` its weight and `l` its level.

use super::scales::Fit;
use crate::simd::{Floats, Lanes};

/// A smaller range or weight counts as none: its scale would be 0 in `f16`, and its inverse could overflow.
pub(super) const TINY: f32 = 1e-20;

/// The sums that are the same in every trial.
#[derive(Clone, Copy)]
pub(super) struct ValueSums<F> {
    pub w: F,
    pub wx: F,
}

/// Those of one trial.
#[derive(Clone, Copy)]
pub(super) struct LevelSums<F> {
    pub wl: F,
    pub wlx: F,
    pub wll: F,
}

impl<F: Floats<f32>> LevelSums<F> {
    #[inline(always)]
    pub fn zero<L: Lanes<F = F>>(lanes: L) -> Self {
        let zero = lanes.splat(0.0);
        Self { wl: zero, wlx: zero, wll: zero }
    }

    #[inline(always)]
    pub fn add(&mut self, w: F, l: F, x: F) {
        let wl = w * l;
        self.wl = self.wl + wl;
        self.wlx = self.wlx + wl * x;
        self.wll = self.wll + wl * l;
    }
}

impl<F: Floats<f32>> ValueSums<F> {
    /// Solves the two normal equations. Where all levels are equal they have no one solution, and give `fallback`.
    #[inline(always)]
    pub fn least_squares<L: Lanes<F = F>>(self, lanes: L, trial: LevelSums<F>, fallback: Fit<F>) -> Fit<F> {
        let Self { w, wx } = self;
        let LevelSums { wl, wlx, wll } = trial;
        let zero = lanes.splat(0.0);
        let determinant = w * wll - wl * wl;
        let free_scale = (w * wlx - wx * wl) / determinant;
        let free_offset = (wll * wx - wl * wlx) / determinant;
        let scale = zero.if_less(free_offset, wlx / wll, free_scale);
        let offset = at_most_zero(lanes, free_offset);
        Fit {
            scale: zero.if_less(determinant, scale, fallback.scale),
            offset: zero.if_less(determinant, offset, fallback.offset),
        }
    }

    /// `Σ w·(scale · l + offset - x)²` multiplied out, without `Σ w·x²`, which is the same in every trial.
    #[inline(always)]
    pub fn error(self, LevelSums { wl, wlx, wll }: LevelSums<F>, Fit { scale, offset }: Fit<F>) -> F {
        let Self { w, wx } = self;
        let mixed = offset * wl - wlx;
        scale * (scale * wll + mixed + mixed) + offset * (offset * w - wx - wx)
    }
}

/// Never -0, which a plain minimum with 0 would keep on AArch64, where the compiler picks its own instruction.
#[inline(always)]
pub(super) fn at_most_zero<L: Lanes>(lanes: L, x: L::F) -> L::F {
    let zero = lanes.splat(0.0);
    zero - (zero - x).max(zero)
}

/// 0 where the divisor is tiny.
#[inline(always)]
pub(super) fn divide_or_zero<L: Lanes>(lanes: L, dividend: f32, divisor: L::F) -> L::F {
    lanes.splat(TINY).if_less(lanes.abs(divisor), lanes.splat(dividend) / divisor, lanes.splat(0.0))
}
