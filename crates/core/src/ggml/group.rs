//! What a search asks of the group in each lane: its extremes, and its sums when it is rounded at some scale.

use super::fixed::Fixed;
use super::levels::{Levels, nearest_uneven};
use super::sums::{LevelSums, TINY, ValueSums, divide_or_zero};
use super::weights::sum;
use crate::simd::{Floats, Lanes};

/// The most values in a group of any type.
pub(super) const LONGEST: usize = 32;

/// One of these serves every tile in turn, because clearing it takes as long as a trial.
pub(super) struct Group<L: Lanes> {
    lanes: L,
    len: usize,
    x: [L::F; LONGEST],
    weights: [L::F; LONGEST],
    /// If there is one, it gives the sums.
    fixed: Option<Fixed<L>>,
}

impl<L: Lanes> Group<L> {
    #[inline(always)]
    pub fn new(lanes: L, len: usize, in_fixed_point: bool) -> Self {
        let zeros = [lanes.splat(0.0); LONGEST];
        let fixed = if in_fixed_point { Some(Fixed::new(lanes)) } else { None };
        Self { lanes, len, x: zeros, weights: zeros, fixed }
    }

    /// To be filled. `N` is the group's length.
    #[inline(always)]
    pub fn values_and_weights<const N: usize>(&mut self) -> [&mut [L::F; N]; 2] {
        [&mut self.x.as_chunks_mut().0[0], &mut self.weights.as_chunks_mut().0[0]]
    }

    /// The first value of the greatest magnitude, with its sign.
    #[inline(always)]
    pub fn peak(&self) -> L::F {
        let mut peak = self.lanes.splat(0.0);
        let mut largest = self.lanes.splat(0.0);
        for &x in &self.x[..self.len] {
            let magnitude = self.lanes.abs(x);
            peak = largest.if_less(magnitude, x, peak);
            largest = magnitude.max(largest);
        }
        peak
    }

    /// The least value and the greatest.
    #[inline(always)]
    pub fn range(&self) -> (L::F, L::F) {
        let mut low = self.x[0];
        let mut high = self.x[0];
        for &x in &self.x[..self.len] {
            low = x.min(low);
            high = x.max(high);
        }
        (low, high)
    }

    /// Comes before any sum. No value is further than `span` from `origin`.
    ///
    /// It makes the largest weight 1, which keeps the sums in range. Where nothing matters, everything does.
    #[inline(always)]
    pub fn prepare(&mut self, origin: L::F, span: L::F) {
        let lanes = self.lanes;
        let zero = lanes.splat(0.0);
        let mut largest = zero;
        for &weight in &self.weights[..self.len] {
            largest = largest.max(weight);
        }
        let factor = divide_or_zero(lanes, 1.0, largest);
        if let Some(fixed) = &mut self.fixed {
            // A group in which no value has weight is as good as zero, and needs no floor.
            return fixed.set(&self.x[..self.len], origin, span, &self.weights, factor);
        }
        let floor = lanes.splat(TINY).if_less(largest, zero, lanes.splat(1.0));
        for weight in &mut self.weights[..self.len] {
            *weight = *weight * factor + floor;
        }
    }

    #[inline(always)]
    pub fn value_sums(&self) -> ValueSums<L::F> {
        if let Some(fixed) = &self.fixed {
            return fixed.value_sums();
        }
        let mut wx = self.lanes.splat(0.0);
        for (&x, &w) in self.x[..self.len].iter().zip(&self.weights) {
            wx = wx + w * x;
        }
        ValueSums { w: sum(self.lanes, &self.weights[..self.len]), wx }
    }

    /// For the even levels nearest to `(x - offset) · inverse`. Without `HAS_OFFSET`, that and the origin are 0.
    #[inline(always)]
    pub fn even_sums<const HAS_OFFSET: bool>(
        &self,
        levels: Levels,
        offset: L::F,
        inverse: L::F,
    ) -> LevelSums<L::F> {
        if let Some(fixed) = &self.fixed {
            return fixed.even_sums::<HAS_OFFSET>(levels, offset, inverse);
        }
        let lanes = self.lanes;
        let lowest = levels.lowest();
        let highest = levels.highest();
        let mut sums = LevelSums::zero(lanes);
        for (&x, &w) in self.x[..self.len].iter().zip(&self.weights) {
            sums.add(w, lanes.round(lanes.clamp((x - offset) * inverse, lowest, highest)), x);
        }
        sums
    }

    /// For the uneven levels nearest to `x · inverse`.
    #[inline(always)]
    pub fn uneven_sums(&self, inverse: L::F) -> LevelSums<L::F> {
        if let Some(fixed) = &self.fixed {
            return fixed.uneven_sums(inverse);
        }
        let mut sums = LevelSums::zero(self.lanes);
        for (&x, &w) in self.x[..self.len].iter().zip(&self.weights) {
            sums.add(w, nearest_uneven(self.lanes, x * inverse), x);
        }
        sums
    }
}
