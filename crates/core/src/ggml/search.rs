//! Searches for the scale and the offset that give a group the least weighted squared error.
//!
//! Given the levels of the values, least squares gives the best scale. Given the scale, rounding gives the best
//! levels. So a search rounds at several trial scales, fits a scale to each rounding, and keeps the best.
//!
//! Each lane has a group of its own, so every backend adds in the order written here. In the formulas `x` is a value,
//! `w` its weight and `l` its level.

use core::ops::Range;

use super::levels::{Levels, nearest_uneven};
use super::scales::{Fit, Fits};
use super::weights::{ByValue, Importance, sum};
use crate::simd::{Floats, LANES, Lanes};

/// A smaller range or weight counts as none: its scale would be 0 in `f16`, and its inverse could overflow.
const TINY: f32 = 1e-20;

/// The trials of a search. Each moves the group's extreme value off the outermost level by a *shift*, in levels:
/// `first`, `first + step` and so on. The earlier of two equally good trials wins.
#[derive(Clone, Copy)]
pub(super) struct Sweep {
    pub first: f32,
    pub step: f32,
    pub trials: u8,
}

impl Sweep {
    /// That of ggml's `make_qx_quants`, for a scale alone: 0.9 levels to either side.
    pub const GGML_SCALE: Self = Self { first: 0.9, step: -0.1, trials: 19 };
    /// What ggml passes to `make_qkx3_quants`, for a scale and an offset with importance: as wide, and twice as fine.
    pub const GGML_SCALE_AND_OFFSET: Self = Self { first: -0.9, step: 0.05, trials: 37 };

    #[inline(always)]
    fn shift(self, trial: u8) -> f32 {
        self.first + self.step * f32::from(trial)
    }
}

/// Where a search gets its weights.
pub(super) enum Weights<'a, const N: usize> {
    ByValue(ByValue),
    ByImportance(Importance<'a, N>),
}

/// The search of one type, over groups of `N` values.
pub(super) struct Search<'a, const N: usize> {
    pub levels: Levels,
    pub sweep: Sweep,
    pub weights: Weights<'a, N>,
}

impl<const N: usize> Search<'_, N> {
    /// Fits each group of a tile, which is this `range` of the values. All types with groups of `N` share one copy of
    /// this, which is most of the encoder's code.
    #[inline(always)]
    pub fn fit<L: Lanes>(
        &mut self,
        lanes: L,
        tile: &[[f32; N]; LANES],
        range: Range<usize>,
        fits: &mut Fits,
    ) {
        lanes.out_of_line(
            #[inline(always)]
            || {
                if let Weights::ByImportance(importance) = &mut self.weights {
                    importance.advance(lanes, range);
                }
                for first in (0..LANES).step_by(L::COUNT) {
                    self.fit_lanes(lanes, tile, first, fits);
                }
            },
        );
    }

    /// For the groups from `first` on.
    #[inline(always)]
    fn fit_lanes<L: Lanes>(&self, lanes: L, tile: &[[f32; N]; LANES], first: usize, fits: &mut Fits) {
        let mut x = [lanes.splat(0.0); N];
        let mut weights = [lanes.splat(0.0); N];
        lanes.transpose(tile, first, &mut x);
        match &self.weights {
            Weights::ByValue(rule) => rule.weigh(lanes, &x, &mut weights),
            Weights::ByImportance(importance) => {
                importance.weigh(lanes, first, &x, &mut weights);
                lanes.store(sum(lanes, &weights), &mut fits.weights.get_or_insert_default()[first..]);
            }
        }
        normalize(lanes, &mut weights);
        let group = Group { lanes, x: &x, weights: &weights };
        let fit = match self.levels {
            Levels::Centered { .. } | Levels::Bytes => group.search_scale::<false>(self.levels, self.sweep),
            Levels::Uneven => group.search_scale::<true>(self.levels, self.sweep),
            Levels::FromZero { .. } => group.search_scale_and_offset(self.levels.highest(), self.sweep),
        };
        fits.set(lanes, first, fit);
    }
}

/// Makes the largest weight 1, which keeps the sums in range. Where nothing matters, everything does.
#[inline(always)]
fn normalize<L: Lanes>(lanes: L, weights: &mut [L::F]) {
    let zero = lanes.splat(0.0);
    let mut largest = zero;
    for &weight in &*weights {
        largest = largest.max(weight);
    }
    let factor = divide_or_zero(lanes, 1.0, largest);
    let floor = lanes.splat(TINY).if_less(largest, zero, lanes.splat(1.0));
    for weight in weights {
        *weight = *weight * factor + floor;
    }
}

/// The `N` values of the group in each lane, and their weights.
struct Group<'a, L: Lanes, const N: usize> {
    lanes: L,
    x: &'a [L::F; N],
    weights: &'a [L::F; N],
}

impl<L: Lanes, const N: usize> Group<'_, L, N> {
    /// For levels on both sides of 0, after ggml's `make_qx_quants`:
    ///
    /// ```text
    /// peak = the value of the greatest magnitude
    /// for each shift of the sweep:
    ///     l = the level nearest to x · (lowest + shift) / peak
    ///     scale = Σ w·l·x / Σ w·l²
    ///     gain = scale · Σ w·l·x                  the error is Σ w·x² - gain
    /// keep the scale with the greatest gain
    /// ```
    ///
    /// Uneven levels are lopsided, so as in ggml's `quantize_row_iq4_nl_impl` one more trial comes first, which puts
    /// the peak at their other end.
    #[inline(always)]
    fn search_scale<const UNEVEN: bool>(&self, levels: Levels, sweep: Sweep) -> Fit<L::F> {
        let lanes = self.lanes;
        let zero = lanes.splat(0.0);
        let lowest = levels.lowest();
        let highest = levels.highest();
        let peak = self.peak();
        let mut best = peak / lanes.splat(lowest);
        let mut best_gain = zero;
        let extra_trials = u8::from(UNEVEN);
        for trial in 0..extra_trials + sweep.trials {
            let target = match trial.checked_sub(extra_trials) {
                Some(trial) => lowest + sweep.shift(trial),
                None => -lowest,
            };
            let inverse = divide_or_zero(lanes, target, peak);
            let mut wlx = zero;
            let mut wll = zero;
            for (&x, &w) in self.x.iter().zip(self.weights) {
                let l = if UNEVEN {
                    nearest_uneven(lanes, x * inverse)
                } else {
                    lanes.round(lanes.clamp(x * inverse, lowest, highest))
                };
                let wl = w * l;
                wlx = wlx + wl * x;
                wll = wll + wl * l;
            }
            // If every level is 0, the gain is NaN, which never wins.
            let scale = wlx / wll;
            let gain = scale * wlx;
            best = best_gain.if_less(gain, scale, best);
            best_gain = gain.max(best_gain);
        }
        Fit { scale: best, offset: zero }
    }

    /// For levels from 0 to `highest`, after ggml's `make_qkx2_quants`:
    ///
    /// ```text
    /// best offset = the least value, or 0 if that is less
    /// for each shift of the sweep:
    ///     l = the level nearest to (x - best offset) · (highest + shift) / (the greatest value - best offset)
    ///     scale, offset = the weighted least squares of x ≈ scale · l + offset
    ///     if offset > 0: offset = 0, and scale = Σ w·l·x / Σ w·l²
    ///     if Σ w·(scale · l + offset - x)² is the least so far: these are the best
    /// ```
    ///
    /// The offset is never above 0, because the K types store it negated and without a sign.
    #[inline(always)]
    fn search_scale_and_offset(&self, highest: f32, sweep: Sweep) -> Fit<L::F> {
        let lanes = self.lanes;
        let zero = lanes.splat(0.0);
        let (low, high) = self.range();
        let low = at_most_zero(lanes, low);
        let total = sum(lanes, self.weights);
        let mut wx = zero;
        for (&x, &w) in self.x.iter().zip(self.weights) {
            wx = wx + w * x;
        }
        let mut best = Fit { scale: (high - low) / lanes.splat(highest), offset: low };
        let mut least_error = lanes.splat(f32::INFINITY);
        for trial in 0..sweep.trials {
            // Not `highest + shift`, which rounds otherwise and would change the bytes.
            let target = highest + sweep.first + sweep.step * f32::from(trial);
            let inverse = divide_or_zero(lanes, target, high - best.offset);
            let mut sums = Sums { w: total, wx, wl: zero, wlx: zero, wll: zero };
            for (&x, &w) in self.x.iter().zip(self.weights) {
                let l = lanes.round(lanes.clamp((x - best.offset) * inverse, 0.0, highest));
                let wl = w * l;
                sums.wl = sums.wl + wl;
                sums.wlx = sums.wlx + wl * x;
                sums.wll = sums.wll + wl * l;
            }
            let fit = sums.least_squares(lanes, best);
            let error = sums.error(fit);
            best.scale = error.if_less(least_error, fit.scale, best.scale);
            best.offset = error.if_less(least_error, fit.offset, best.offset);
            least_error = error.min(least_error);
        }
        best
    }

    /// The first value of the greatest magnitude, with its sign.
    #[inline(always)]
    fn peak(&self) -> L::F {
        let mut peak = self.lanes.splat(0.0);
        let mut largest = self.lanes.splat(0.0);
        for &x in self.x {
            let magnitude = self.lanes.abs(x);
            peak = largest.if_less(magnitude, x, peak);
            largest = magnitude.max(largest);
        }
        peak
    }

    /// The least value and the greatest.
    #[inline(always)]
    fn range(&self) -> (L::F, L::F) {
        let mut low = self.x[0];
        let mut high = self.x[0];
        for &x in self.x {
            low = x.min(low);
            high = x.max(high);
        }
        (low, high)
    }
}

/// Sums over a group, each named for the product that it adds up.
struct Sums<F> {
    w: F,
    wx: F,
    wl: F,
    wlx: F,
    wll: F,
}

impl<F: Floats<f32>> Sums<F> {
    /// Solves the two normal equations. Where all levels are equal they have no one solution, and give `fallback`.
    #[inline(always)]
    fn least_squares<L: Lanes<F = F>>(&self, lanes: L, fallback: Fit<F>) -> Fit<F> {
        let Self { w, wx, wl, wlx, wll } = *self;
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
    fn error(&self, Fit { scale, offset }: Fit<F>) -> F {
        let Self { w, wx, wl, wlx, wll } = *self;
        let mixed = offset * wl - wlx;
        scale * (scale * wll + mixed + mixed) + offset * (offset * w - wx - wx)
    }
}

/// Never -0, which a plain minimum with 0 would keep on AArch64, where the compiler picks its own instruction.
#[inline(always)]
fn at_most_zero<L: Lanes>(lanes: L, x: L::F) -> L::F {
    let zero = lanes.splat(0.0);
    zero - (zero - x).max(zero)
}

/// 0 where the divisor is tiny.
#[inline(always)]
fn divide_or_zero<L: Lanes>(lanes: L, dividend: f32, divisor: L::F) -> L::F {
    lanes.splat(TINY).if_less(lanes.abs(divisor), lanes.splat(dividend) / divisor, lanes.splat(0.0))
}
