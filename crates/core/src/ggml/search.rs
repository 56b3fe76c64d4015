//! Chooses the scale and the offset of a group. Each lane has a group of its own, so every backend adds in
//! the order written here.

use super::BlockType::{self, *};
use super::LEVELS;
use crate::simd::{Floats, Lanes};

/// A smaller range or weight counts as none: its scale would be 0 in `f16`, and its inverse could overflow.
const TINY: f32 = 1e-20;

/// A value is about `scale * level + offset`.
#[derive(Clone, Copy)]
pub(super) struct Fit<F> {
    pub scale: F,
    pub offset: F,
}

/// The `N` values of a group.
pub(super) struct Group<'a, L: Lanes, const N: usize> {
    pub lanes: L,
    pub x: &'a [L::F; N],
}

impl<L: Lanes, const N: usize> Group<'_, L, N> {
    /// Turns each value's importance into the weight of its squared error, which also grows with the value.
    /// `spread` stands for the square of a typical value.
    #[inline(always)]
    pub fn weigh_importance(&self, block: BlockType, spread: L::F, weights: &mut [L::F; N]) {
        if block != Q6_K {
            for (weight, &x) in weights.iter_mut().zip(self.x) {
                *weight = *weight * self.lanes.sqrt(spread + x * x);
            }
        }
    }

    /// Without importance, large values are taken to matter most.
    #[inline(always)]
    pub fn weigh_values(&self, block: BlockType, weights: &mut [L::F; N]) {
        let lanes = self.lanes;
        for (weight, &x) in weights.iter_mut().zip(self.x) {
            *weight = x * x;
        }
        if block.zero_code() == 0.0 {
            let rms = lanes.sqrt(sum(lanes, weights) / lanes.splat(N as f32));
            for (weight, &x) in weights.iter_mut().zip(self.x) {
                *weight = rms + lanes.abs(x);
            }
        }
    }

    /// Tries several roundings, fits each by weighted least squares, and keeps the best.
    #[inline(always)]
    pub fn search(&self, block: BlockType, with_importance: bool, weights: &mut [L::F; N]) -> Fit<L::F> {
        self.normalize(weights);
        match block {
            IQ4_NL => self.search_scale::<true>(block, weights),
            Q8_0 | Q4_0 | Q5_0 | Q6_K => self.search_scale::<false>(block, weights),
            Q4_1 | Q5_1 | Q4_K | Q5_K => {
                let stretches = match block {
                    _ if with_importance => (-0.9, 0.05, 37),
                    Q5_K => (-1.0, 0.2, 11),
                    _ => (-1.05, 0.15, 14),
                };
                self.search_scale_and_offset(block.top_code(), stretches, weights)
            }
        }
    }

    /// Makes the largest weight 1, which keeps the sums in range. Where nothing matters, everything does.
    #[inline(always)]
    fn normalize(&self, weights: &mut [L::F; N]) {
        let (zero, one, tiny) = (self.lanes.splat(0.0), self.lanes.splat(1.0), self.lanes.splat(TINY));
        let mut largest = zero;
        for &weight in &*weights {
            largest = largest.max(weight);
        }
        let (factor, floor) = (self.divide(1.0, largest), tiny.if_less(largest, zero, one));
        for weight in weights {
            *weight = *weight * factor + floor;
        }
    }

    /// Maps the value of the greatest magnitude to the lowest level, and to points near it.
    #[inline(always)]
    fn search_scale<const TABLE: bool>(&self, block: BlockType, weights: &[L::F; N]) -> Fit<L::F> {
        let (lanes, zero, peak) = (self.lanes, self.lanes.splat(0.0), self.peak());
        let lowest = if TABLE { f32::from(LEVELS[0]) } else { -block.zero_code() };
        let (mut best, mut best_gain) = (peak / lanes.splat(lowest), zero);
        // With more levels the error changes faster along the scale, so a wide sweep finds more than a fine one.
        let (first, step, trials) = match block {
            IQ4_NL => (-8.0, 1.0, 16_u8),
            Q6_K => (-0.4, 0.4, 9),
            _ => (0.9, -0.1, 19),
        };
        for trial in 0..trials {
            // The table is lopsided, so its other end is worth a try.
            let target =
                if TABLE && trial == 0 { -lowest } else { lowest + (first + step * f32::from(trial)) };
            let (inverse, mut cross, mut square) = (self.divide(target, peak), zero, zero);
            for (&x, &weight) in self.x.iter().zip(weights) {
                let level = match TABLE {
                    true => nearest(lanes, x * inverse, &FLOAT_LEVELS),
                    false => lanes.round(lanes.clamp(x * inverse, lowest, -lowest - 1.0)),
                };
                let weighted = weight * level;
                (cross, square) = (cross + weighted * x, square + weighted * level);
            }
            // The error is a constant less this gain. NaN, from no level but 0, never wins.
            let scale = cross / square;
            let gain = scale * cross;
            (best, best_gain) = (best_gain.if_less(gain, scale, best), gain.max(best_gain));
        }
        Fit { scale: best, offset: zero }
    }

    /// Stretches `top_code + first + trial * step` steps over the values. The offset is never above 0.
    #[inline(always)]
    fn search_scale_and_offset(
        &self,
        top_code: f32,
        (first, step, trials): (f32, f32, u8),
        weights: &[L::F; N],
    ) -> Fit<L::F> {
        let (lanes, zero, (low, high)) = (self.lanes, self.lanes.splat(0.0), self.range());
        let (total, mut total_x) = (sum(lanes, weights), zero);
        for (&x, &weight) in self.x.iter().zip(weights) {
            total_x = total_x + weight * x;
        }
        let low = self.at_most_zero(low);
        let mut best = Fit { scale: (high - low) / lanes.splat(top_code), offset: low };
        let mut least = lanes.splat(f32::INFINITY);
        for trial in 0..trials {
            let steps = top_code + first + step * f32::from(trial);
            let inverse = self.divide(steps, high - best.offset);
            let (mut levels, mut cross, mut square) = (zero, zero, zero);
            for (&x, &weight) in self.x.iter().zip(weights) {
                let level = lanes.round(lanes.clamp((x - best.offset) * inverse, 0.0, top_code));
                let weighted = weight * level;
                (levels, cross, square) =
                    (levels + weighted, cross + weighted * x, square + weighted * level);
            }
            let determinant = total * square - levels * levels;
            let free_scale = (total * cross - total_x * levels) / determinant;
            let free_offset = (square * total_x - levels * cross) / determinant;
            let scale = zero.if_less(free_offset, cross / square, free_scale);
            let scale = zero.if_less(determinant, scale, best.scale);
            let offset = zero.if_less(determinant, self.at_most_zero(free_offset), best.offset);
            // The weighted squared error, less a constant.
            let mixed = offset * levels - cross;
            let error =
                scale * (scale * square + mixed + mixed) + offset * (offset * total - total_x - total_x);
            best.scale = error.if_less(least, scale, best.scale);
            best.offset = error.if_less(least, offset, best.offset);
            least = error.min(least);
        }
        best
    }

    /// Never -0, which a plain minimum with 0 would keep on AArch64, where the compiler picks its own instruction.
    #[inline(always)]
    fn at_most_zero(&self, x: L::F) -> L::F {
        let zero = self.lanes.splat(0.0);
        zero - (zero - x).max(zero)
    }

    #[inline(always)]
    fn divide(&self, dividend: f32, divisor: L::F) -> L::F {
        let lanes = self.lanes;
        lanes.splat(TINY).if_less(lanes.abs(divisor), lanes.splat(dividend) / divisor, lanes.splat(0.0))
    }

    /// The first value of the greatest magnitude, with its sign.
    #[inline(always)]
    fn peak(&self) -> L::F {
        let (mut peak, mut largest) = (self.lanes.splat(0.0), self.lanes.splat(0.0));
        for &x in self.x {
            let magnitude = self.lanes.abs(x);
            (peak, largest) = (largest.if_less(magnitude, x, peak), magnitude.max(largest));
        }
        peak
    }

    #[inline(always)]
    fn range(&self) -> (L::F, L::F) {
        let (mut low, mut high) = (self.x[0], self.x[0]);
        for &x in self.x {
            (low, high) = (x.min(low), x.max(high));
        }
        (low, high)
    }
}

#[inline(always)]
pub(super) fn sum<L: Lanes>(lanes: L, values: &[L::F]) -> L::F {
    let mut sum = lanes.splat(0.0);
    for &value in values {
        sum = sum + value;
    }
    sum
}

const FLOAT_LEVELS: [f32; 16] = each!(i in 16 => LEVELS[i] as f32);

/// Halfway from each level to the one before.
const MIDPOINTS: [f32; 16] = each!(i in 16 => (FLOAT_LEVELS[i.saturating_sub(1)] + FLOAT_LEVELS[i]) / 2.0);

/// The entry of `results` that stands where the nearest of IQ4_NL's levels does.
#[inline(always)]
pub(super) fn nearest<L: Lanes>(lanes: L, x: L::F, results: &[f32; 16]) -> L::F {
    let mut result = lanes.splat(results[0]);
    for i in 1..16 {
        result = x.if_less(lanes.splat(MIDPOINTS[i]), result, lanes.splat(results[i]));
    }
    result
}
