//! Searches for the scale and the offset that give a group the least weighted squared error.
//!
//! Given the levels of the values, least squares gives the best scale. Given the scale, rounding gives the best
//! levels. So a search rounds at several trial scales, fits a scale to each rounding, and keeps the best.
//!
//! Each lane has a group of its own, so every backend adds in the same order.

use core::ops::Range;

use super::group::Group;
use super::levels::Levels;
use super::scales::Fits;
use super::trials::{Sweep, Trials};
use super::weights::{ByValue, Importance, sum};
use crate::simd::{LANES, Lanes};

/// Where a search gets its weights.
pub(super) enum Weights<'a, const N: usize> {
    ByValue(ByValue),
    ByImportance(Importance<'a, N>),
}

/// The search of one type, over groups of `N` values.
pub(super) struct Search<'a, L: Lanes, const N: usize> {
    weights: Weights<'a, N>,
    trials: Trials<L>,
}

impl<'a, L: Lanes, const N: usize> Search<'a, L, N> {
    #[inline(always)]
    pub fn new(lanes: L, levels: Levels, sweep: Sweep, weights: Weights<'a, N>) -> Self {
        lanes.out_of_line(
            #[inline(always)]
            || {
                let in_fixed_point = matches!(weights, Weights::ByValue(_));
                let group = Group::new(lanes, N, in_fixed_point);
                Self { weights, trials: Trials { lanes, levels, sweep, group } }
            },
        )
    }

    /// Fits each group of a tile, which is this `range` of the values. All types with groups of `N` share one copy.
    #[inline(always)]
    pub fn fit(&mut self, tile: &[[f32; N]; LANES], range: Range<usize>, fits: &mut Fits) {
        let lanes = self.trials.lanes;
        lanes.out_of_line(
            #[inline(always)]
            || {
                if let Weights::ByImportance(importance) = &mut self.weights {
                    importance.advance(lanes, range);
                }
                for first in (0..LANES).step_by(L::COUNT) {
                    self.fit_lanes(tile, first, fits);
                }
            },
        );
    }

    /// For the groups from `first` on.
    #[inline(always)]
    fn fit_lanes(&mut self, tile: &[[f32; N]; LANES], first: usize, fits: &mut Fits) {
        let lanes = self.trials.lanes;
        let [x, weights] = self.trials.group.values_and_weights();
        lanes.transpose(tile, first, x);
        match &self.weights {
            Weights::ByValue(rule) => rule.weigh(lanes, x, weights),
            Weights::ByImportance(importance) => {
                importance.weigh(lanes, first, x, weights);
                lanes.store(sum(lanes, weights), &mut fits.weights.get_or_insert_default()[first..]);
            }
        }
        fits.set(lanes, first, self.trials.best_fit());
    }
}
