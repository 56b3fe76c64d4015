//! ggml's reference rule (`quantize_row_q4_0_ref` and its siblings), which stretches the levels over a group's values.
//!
//! ```text
//! levels from zero:   offset = the least value,  scale = (the greatest - the least) / the highest level
//! bytes:              scale = the greatest magnitude / 127
//! others:             scale = the first value of the greatest magnitude / the lowest level
//! ```
//!
//! It needs only each group's extremes. A knockout between neighbours finds those without transposing the tile: each
//! round halves every group, and after five rounds sixteen groups have become the sixteen lanes of one vector.

use super::levels::Levels;
use super::scales::{Fit, Fits};
use crate::simd::{Floats, LANES, Lanes};

/// The number of values in a group.
pub(super) const GROUP: usize = 32;

/// Fits each group of a tile. All types share one copy of this.
#[inline(always)]
pub(super) fn stretch<L: Lanes>(lanes: L, levels: Levels, tile: &[f32], fits: &mut Fits) {
    lanes.out_of_line(
        #[inline(always)]
        || {
            for first in (0..LANES).step_by(L::COUNT) {
                fits.set(lanes, first, fit(lanes, levels, &tile[first * GROUP..]));
            }
        },
    );
}

/// `values` start with a group for each lane.
#[inline(always)]
fn fit<L: Lanes>(lanes: L, levels: Levels, values: &[f32]) -> Fit<L::F> {
    let zero = lanes.splat(0.0);
    if levels.has_offset() {
        let low = Extreme::Least.of(lanes, values);
        let high = Extreme::Greatest.of(lanes, values);
        return Fit { scale: (high - low) / lanes.splat(levels.highest()), offset: low };
    }
    // Adding 0 makes the peak of zeros +0, as ggml's is.
    let peak = Extreme::Farthest.of(lanes, values) + zero;
    let scale = if matches!(levels, Levels::Bytes) {
        lanes.abs(peak) / lanes.splat(levels.highest())
    } else {
        peak / lanes.splat(levels.lowest())
    };
    Fit { scale, offset: zero }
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
        let values = &values[..GROUP * L::COUNT];
        let x = each!(i in 16 => {
            let pair = &values[2 * i * L::COUNT..];
            self.winners(lanes, lanes.load(pair), lanes.load(&pair[L::COUNT..]))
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
