//! Searches for the scale and the zero point that give a block of 4 bits the least squared error.
//!
//! Each lane has a block of its own, so every backend adds in the order written here.
//!
//! ```text
//! low, high = the block's range, widened to include 0
//! for each stretch:
//!     step = stretch · (high - low) / 15
//!     zero = the code of 0 that centres the sixteen levels on the range
//!     l = the level nearest to x / step, from -zero to 15 - zero
//!     scale = Σ l·x / Σ l²
//!     gain = scale · Σ l·x                        the error is Σ x² - gain
//! keep the scale and the zero with the greatest gain
//! ```

use super::bytes::inverse;
use crate::simd::{Floats, Lanes};

pub(super) const TOP_CODE: f32 = 15.0;

/// Twice as many, or two zero points for each, gain a hundredth of a decibel.
const STRETCHES: [f32; 6] = [1.0, 0.96, 0.92, 0.88, 0.83, 1.05];

/// Past the largest `f16`, and far from overflowing `f32`.
const HUGE: f32 = 1e6;
/// A smaller step is 0 in `f16`, and its inverse could overflow.
const TINY: f32 = 1e-20;

pub(super) struct Fit<F> {
    pub scale: F,
    pub zero: F,
}

/// `x` has each of the blocks' values in turn.
#[inline(always)]
pub(super) fn fit<L: Lanes>(lanes: L, x: &[L::F]) -> Fit<L::F> {
    let nothing = lanes.splat(0.0);
    let mut low = nothing;
    let mut high = nothing;
    for &x in x {
        low = x.min(low);
        high = x.max(high);
    }
    let plain_step = lanes.clamp((high - low) / lanes.splat(TOP_CODE), TINY, HUGE);
    let middle = (low + high) * lanes.splat(0.5);

    let mut best = Fit { scale: plain_step, zero: nothing };
    let mut best_gain = nothing;
    for stretch in STRETCHES {
        let inverse = inverse(lanes, plain_step * lanes.splat(stretch));
        let zero = lanes.round(lanes.clamp(lanes.splat(TOP_CODE / 2.0) - middle * inverse, 0.0, TOP_CODE));
        let lowest = nothing - zero;
        let highest = lanes.splat(TOP_CODE) - zero;
        let mut lx = nothing;
        let mut ll = nothing;
        for &x in x {
            let l = lanes.round((x * inverse).max(lowest).min(highest));
            lx = lx + l * x;
            ll = ll + l * l;
        }
        // If every level is 0, the gain is NaN, which never wins.
        let scale = lx / ll;
        let gain = scale * lx;
        best.scale = best_gain.if_less(gain, scale, best.scale);
        best.zero = best_gain.if_less(gain, zero, best.zero);
        best_gain = gain.max(best_gain);
    }
    Fit { scale: best.scale.min(lanes.splat(HUGE)), ..best }
}
