//! ggml's reference rule, which stretches the levels over a group's values.
//!
//! It needs only each group's extremes, and a knockout between neighbours finds those without transposing the tile.

use super::BlockType::{self, Q8_0};
use super::search::Fit;
use crate::simd::{Floats, Lanes};

/// `values` are a group of 32 for each lane.
#[inline(always)]
pub(super) fn stretch<L: Lanes>(lanes: L, block: BlockType, values: &[f32]) -> Fit<L::F> {
    let zero = lanes.splat(0.0);
    if block.zero_code() == 0.0 {
        let (low, high) = (Extreme::Least.of(lanes, values), Extreme::Greatest.of(lanes, values));
        return Fit { scale: (high - low) / lanes.splat(block.top_code()), offset: low };
    }
    // Adding 0 makes the peak of zeros +0, as ggml's is.
    let peak = Extreme::Farthest.of(lanes, values) + zero;
    let (peak, level) = if block == Q8_0 { (lanes.abs(peak), 127.0) } else { (peak, -block.zero_code()) };
    Fit { scale: peak / lanes.splat(level), offset: zero }
}

#[derive(Clone, Copy)]
enum Extreme {
    Least,
    Greatest,
    /// From 0.
    Farthest,
}

impl Extreme {
    #[inline(always)]
    fn of<L: Lanes>(self, lanes: L, values: &[f32]) -> L::F {
        let x = &values[..32 * L::COUNT];
        let x = each!(i in 16 => {
            self.winners(lanes, lanes.load(&x[2 * i * L::COUNT..]), lanes.load(&x[(2 * i + 1) * L::COUNT..]))
        });
        let x = each!(i in 8 => self.winners(lanes, x[2 * i], x[2 * i + 1]));
        let x = each!(i in 4 => self.winners(lanes, x[2 * i], x[2 * i + 1]));
        let x = each!(i in 2 => self.winners(lanes, x[2 * i], x[2 * i + 1]));
        self.winners(lanes, x[0], x[1])
    }

    /// Of each two neighbours in `a` and `b`. The first wins a tie, as in ggml.
    #[inline(always)]
    fn winners<L: Lanes>(self, lanes: L, a: L::F, b: L::F) -> L::F {
        let [first, second] = lanes.unzip(a, b);
        match self {
            Self::Least => second.min(first),
            Self::Greatest => second.max(first),
            Self::Farthest => lanes.abs(first).if_less(lanes.abs(second), second, first),
        }
    }
}
