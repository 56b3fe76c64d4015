//! The trials of a search. In the formulas `x` is a value, `w` its weight and `l` its level.

use super::group::Group;
use super::levels::Levels;
use super::scales::Fit;
use super::sums::{LevelSums, at_most_zero, divide_or_zero};
use crate::simd::{Floats, Lanes};

/// Which trials to make. Each moves the group's extreme value off the outermost level by a *shift*, in levels:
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

pub(super) struct Trials<L: Lanes> {
    pub lanes: L,
    pub levels: Levels,
    pub sweep: Sweep,
    pub group: Group<L>,
}

impl<L: Lanes> Trials<L> {
    /// For the group's values and weights as they are now. All types share one copy of this.
    #[inline(always)]
    pub fn best_fit(&mut self) -> Fit<L::F> {
        self.lanes.out_of_line(
            #[inline(always)]
            || if self.levels.has_offset() { self.scale_and_offset() } else { self.scale() },
        )
    }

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
    fn scale(&mut self) -> Fit<L::F> {
        let Self { lanes, levels, sweep, ref mut group } = *self;
        let is_uneven = matches!(levels, Levels::Uneven);
        let zero = lanes.splat(0.0);
        let lowest = levels.lowest();
        let peak = group.peak();
        group.prepare(zero, lanes.abs(peak));
        let mut best = peak / lanes.splat(lowest);
        let mut best_gain = zero;
        let extra_trials = u8::from(is_uneven);
        for trial in 0..extra_trials + sweep.trials {
            let target = match trial.checked_sub(extra_trials) {
                Some(trial) => lowest + sweep.shift(trial),
                None => -lowest,
            };
            let inverse = divide_or_zero(lanes, target, peak);
            let LevelSums { wlx, wll, .. } = if is_uneven {
                group.uneven_sums(inverse)
            } else {
                group.even_sums::<false>(levels, zero, inverse)
            };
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
    fn scale_and_offset(&mut self) -> Fit<L::F> {
        let Self { lanes, levels, sweep, ref mut group } = *self;
        let highest = levels.highest();
        let (low, high) = group.range();
        let low = at_most_zero(lanes, low);
        group.prepare(low, high - low);
        let values = group.value_sums();
        let mut best = Fit { scale: (high - low) / lanes.splat(highest), offset: low };
        let mut least_error = lanes.splat(f32::INFINITY);
        for trial in 0..sweep.trials {
            // Not `highest + shift`, which rounds otherwise and would change the bytes.
            let target = highest + sweep.first + sweep.step * f32::from(trial);
            let inverse = divide_or_zero(lanes, target, high - best.offset);
            let sums = group.even_sums::<true>(levels, best.offset, inverse);
            let fit = values.least_squares(lanes, sums, best);
            let error = values.error(sums, fit);
            best.scale = error.if_less(least_error, fit.scale, best.scale);
            best.offset = error.if_less(least_error, fit.offset, best.offset);
            least_error = error.min(least_error);
        }
        best
    }
}

#[cfg(test)]
mod tests {
    use core::array;

    use super::*;
    use crate::ggml::weights::ByValue;
    use crate::simd::One;

    /// Makes a value from one of those that are spread evenly over -1 to 1.
    type Shape = fn(f32) -> f32;

    /// Of 500 groups.
    fn weighted_error(levels: Levels, in_fixed_point: bool, shape: Shape) -> f64 {
        let group = Group::new(One, 32, in_fixed_point);
        let mut trials = Trials { lanes: One, levels, sweep: Sweep::GGML_SCALE, group };
        let mut state = 1_u32;
        let mut total = 0.0;
        for _ in 0..500 {
            let [x, weights] = trials.group.values_and_weights::<32>();
            *x = array::from_fn(|_| {
                state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                shape(state.cast_signed() as f32 / i32::MAX as f32)
            });
            ByValue::Magnitude { floor: 1.0 }.weigh(One, x, weights);
            let (x, weights) = (*x, *weights);
            let Fit { scale, offset } = trials.best_fit();
            for (x, weight) in x.into_iter().zip(weights) {
                let mut code = [0];
                levels.encode(One, (x - offset) / scale, &mut code);
                let error = f64::from(scale * levels.decode(One, &code) + offset - x);
                total += f64::from(weight) * error * error;
            }
        }
        total
    }

    #[test]
    fn fixed_point_fits_as_well_as_floats() {
        let shapes: [(&str, Shape); 6] = [
            ("even", |x| x),
            ("long tails", |x| x / (1.01 - x.abs())),
            ("positive", |x| x + 1.5),
            // Much narrower, and the errors of two trials differ by less than `f32` resolves, in either arithmetic.
            ("negative and narrow", |x| x / 10.0 - 1.0),
            ("small", |x| x * 1e-7),
            ("large", |x| x * 1e6),
        ];
        let centered = [3, 6].map(|bits| Levels::Centered { bits });
        let from_zero = [2, 4, 5].map(|bits| Levels::FromZero { bits });
        for (index, levels) in centered.into_iter().chain(from_zero).chain([Levels::Uneven]).enumerate() {
            for (name, shape) in shapes {
                let ratio = weighted_error(levels, true, shape) / weighted_error(levels, false, shape);
                assert!(ratio < 1.005, "levels {index}, {name}: {ratio}");
            }
        }
    }
}
