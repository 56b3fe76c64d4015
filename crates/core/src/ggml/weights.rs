//! How much the squared error of each value `x` counts in a search. The rules follow ggml's.
//!
//! Each lane has a group of its own: `x[i]` holds the value `i` of every group.

use core::ops::Range;

use crate::elements::Elements;
use crate::simd::{LANES, Lanes};

/// Without importance, large values are taken to matter most. A `floor` above 0 keeps some weight on small ones.
#[derive(Clone, Copy)]
pub(super) enum ByValue {
    /// `x²`, plus `floor` times the mean square of the group.
    Square { floor: f32 },
    /// `|x|`, plus `floor` times the root mean square of the group.
    Magnitude { floor: f32 },
}

impl ByValue {
    #[inline(always)]
    pub fn weigh<L: Lanes, const N: usize>(self, lanes: L, x: &[L::F; N], weights: &mut [L::F; N]) {
        for (weight, &x) in weights.iter_mut().zip(x) {
            *weight = x * x;
        }
        match self {
            Self::Square { floor: 0.0 } => {}
            Self::Square { floor } => {
                let least = lanes.splat(floor) * mean(lanes, weights);
                for weight in weights {
                    *weight = least + *weight;
                }
            }
            Self::Magnitude { floor } => {
                let least = lanes.splat(floor) * lanes.sqrt(mean(lanes, weights));
                for (weight, &x) in weights.iter_mut().zip(x) {
                    *weight = least + lanes.abs(x);
                }
            }
        }
    }
}

/// With importance. A *spread* stands for the square of a typical value.
#[derive(Clone, Copy)]
pub(super) enum ByImportance {
    /// The column's importance.
    Alone,
    /// That times `sqrt(spread + x²)`, where the spread is the mean square of the row.
    WithRowSpread,
    /// The same, where the spread is `factor` times the mean square of the block.
    WithBlockSpread { factor: f32 },
}

/// Weighs the tiles of some whole rows, in order.
pub(super) struct Importance<'a, const N: usize> {
    columns: &'a [f32],
    values: Elements<'a>,
    /// `None` if the rule has no spread.
    spread: Option<Spread>,
    /// The importance of each value of the current tile.
    tile: [[f32; N]; LANES],
    /// The spread of each of its groups.
    spreads: [f32; LANES],
}

impl<'a, const N: usize> Importance<'a, N> {
    /// `block` is the number of values in one.
    #[inline(always)]
    pub fn new(rule: ByImportance, block: usize, columns: &'a [f32], values: Elements<'a>) -> Self {
        let spread = match rule {
            ByImportance::Alone => None,
            ByImportance::WithRowSpread => Some(Spread::new(columns.len(), 1.0)),
            ByImportance::WithBlockSpread { factor } => Some(Spread::new(block, factor)),
        };
        Self { columns, values, spread, tile: [[0.0; N]; LANES], spreads: [0.0; LANES] }
    }

    /// Moves on to the tile with this range of the values.
    #[inline(always)]
    pub fn advance<L: Lanes>(&mut self, lanes: L, tile: Range<usize>) {
        for (group, start) in tile.step_by(N).enumerate() {
            let column = start % self.columns.len();
            self.tile[group].copy_from_slice(&self.columns[column..][..N]);
            if let Some(spread) = &mut self.spread {
                self.spreads[group] = spread.at(lanes, self.values, start);
            }
        }
    }

    /// For the tile's groups from `first` on.
    #[inline(always)]
    pub fn weigh<L: Lanes>(&self, lanes: L, first: usize, x: &[L::F; N], weights: &mut [L::F; N]) {
        lanes.transpose(&self.tile, first, weights);
        if self.spread.is_some() {
            let spread = lanes.load(&self.spreads[first..]);
            for (weight, &x) in weights.iter_mut().zip(x) {
                *weight = *weight * lanes.sqrt(spread + x * x);
            }
        }
    }
}

/// `factor` times the mean square of each `span` values. It keeps the latest, which the next groups share.
struct Spread {
    span: usize,
    factor: f32,
    latest: f32,
    /// Where the values of the latest end.
    end: usize,
}

impl Spread {
    #[inline(always)]
    fn new(span: usize, factor: f32) -> Self {
        Self { span, factor, latest: 0.0, end: 0 }
    }

    /// For the group from `start`. Groups must come in order.
    #[inline(always)]
    fn at<L: Lanes>(&mut self, lanes: L, values: Elements<'_>, start: usize) -> f32 {
        if start >= self.end {
            self.end = start + self.span;
            self.latest = self.factor * mean_square(lanes, values, start..self.end);
        }
        self.latest
    }
}

/// Adds in sixteen interleaved sums on every backend.
#[inline(always)]
fn mean_square<L: Lanes>(lanes: L, values: Elements<'_>, range: Range<usize>) -> f32 {
    let count = range.len();
    let mut sums = [0.0; LANES];
    for start in range.step_by(LANES) {
        let mut x = [0.0; LANES];
        values.widen(lanes, start, &mut x);
        for first in (0..LANES).step_by(L::COUNT) {
            let x = lanes.load(&x[first..]);
            lanes.store(lanes.load(&sums[first..]) + x * x, &mut sums[first..]);
        }
    }
    sums.iter().sum::<f32>() / count as f32
}

#[inline(always)]
fn mean<L: Lanes>(lanes: L, values: &[L::F]) -> L::F {
    sum(lanes, values) / lanes.splat(values.len() as f32)
}

#[inline(always)]
pub(super) fn sum<L: Lanes>(lanes: L, values: &[L::F]) -> L::F {
    let mut sum = lanes.splat(0.0);
    for &value in values {
        sum = sum + value;
    }
    sum
}
