//! What the codes of a type stand for. Codes count from 0, at the lowest level.

use crate::simd::{FRACTION_ONE, Floats, Lanes, Pairs};

#[derive(Clone, Copy)]
pub(super) enum Levels {
    /// The whole numbers from -2^(bits - 1) to 2^(bits - 1) - 1.
    Centered { bits: u32 },
    /// The whole numbers from 0 to 2^bits - 1. Only these come with an offset.
    FromZero { bits: u32 },
    /// Signed bytes, of which the encoder uses -127 to 127.
    Bytes,
    /// The sixteen of [`UNEVEN`].
    Uneven,
}

/// ggml's `kvalues_iq4nl`, which are closer near zero.
const UNEVEN: [i8; 16] = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];

/// The level after each.
const NEXT_UNEVEN: [i8; 16] = each!(i in 16 => UNEVEN[if i < 15 { i + 1 } else { i }]);

/// With this slope and intercept, the point halfway from level `k` to the next rounds to `k`, or lies past the ends.
const TO_GAP: [f32; 2] = [1.0 / 14.0, 7.375];
const LAST_GAP: f32 = 14.0;

/// What 1 is to [`nearest_uneven_pairs`].
pub(super) const UNEVEN_ONE: f32 = 64.0;

/// Added to a signed byte, it gives the unsigned one that vectors can widen and narrow.
const BYTE_BIAS: i32 = 128;
const UNEVEN_BIASED: [u8; 16] = each!(i in 16 => (UNEVEN[i] as i32 + BYTE_BIAS) as u8);

impl Levels {
    #[inline(always)]
    pub const fn has_offset(self) -> bool {
        matches!(self, Self::FromZero { .. })
    }

    /// The level of code 0.
    #[inline(always)]
    pub const fn lowest(self) -> f32 {
        match self {
            Self::Centered { bits } => -(1 << (bits - 1)) as f32,
            Self::FromZero { .. } => 0.0,
            Self::Bytes => i8::MIN as f32,
            Self::Uneven => UNEVEN[0] as f32,
        }
    }

    /// The level of the last code.
    #[inline(always)]
    pub const fn highest(self) -> f32 {
        match self {
            Self::Centered { bits } => ((1 << (bits - 1)) - 1) as f32,
            Self::FromZero { bits } => ((1 << bits) - 1) as f32,
            Self::Bytes => i8::MAX as f32,
            Self::Uneven => UNEVEN[15] as f32,
        }
    }

    /// Stores the code of the level nearest to each lane. Ties go as in ggml's reference rule.
    #[inline(always)]
    pub fn encode<L: Lanes>(self, lanes: L, x: L::F, codes: &mut [u8]) {
        match self {
            Self::Centered { .. } | Self::FromZero { .. } => {
                // Storing rounds down, so adding a half rounds to the nearest, with ties up.
                let code = x + lanes.splat(0.5 - self.lowest());
                lanes.store_bytes(lanes.clamp(code, 0.0, self.highest() - self.lowest()), 0, codes);
            }
            Self::Bytes => {
                // Ties away from zero. Adding a whole half would also round up the float just below a half.
                let half = 0.5_f32.next_down();
                let outwards = x.if_less(lanes.splat(0.0), lanes.splat(-half), lanes.splat(half));
                lanes.store_bytes(x + outwards, BYTE_BIAS, codes);
            }
            Self::Uneven => {
                let (gap, [below, above]) = uneven_neighbours(lanes, x);
                let code = lanes.round(gap);
                lanes.store_bytes((x + x).if_less(below + above, code, code + lanes.splat(1.0)), 0, codes);
            }
        }
    }

    /// The level of each lane's code.
    #[inline(always)]
    pub fn decode<L: Lanes>(self, lanes: L, codes: &[u8]) -> L::F {
        match self {
            Self::Centered { .. } | Self::Bytes => lanes.load_bytes(codes) + lanes.splat(self.lowest()),
            Self::FromZero { .. } => lanes.load_bytes(codes),
            Self::Uneven => lanes.look_up(&UNEVEN_BIASED, codes) - lanes.splat(BYTE_BIAS as f32),
        }
    }
}

/// The uneven level nearest to each lane.
#[inline(always)]
pub(super) fn nearest_uneven<L: Lanes>(lanes: L, x: L::F) -> L::F {
    let (_, [below, above]) = uneven_neighbours(lanes, x);
    (x + x).if_less(below + above, below, above)
}

/// The same in fixed point: `x` counts in units of 1 / [`UNEVEN_ONE`], and the levels are whole numbers.
#[inline(always)]
pub(super) fn nearest_uneven_pairs<L: Lanes>(lanes: L, x: L::Pairs) -> L::Pairs {
    // A look-up reads the high byte, which rounds down.
    const ONE_GAP: f32 = 256.0;
    let [slope, intercept] = TO_GAP;
    let slope = lanes.splat_pairs(slope * ONE_GAP / UNEVEN_ONE * FRACTION_ONE);
    let gap = x.mul_fraction(slope) + lanes.splat_pairs((intercept + 0.5) * ONE_GAP);
    let gap = gap.clamp(lanes.splat_pairs(0.0), lanes.splat_pairs(LAST_GAP * ONE_GAP));
    let below = gap.look_up(&UNEVEN);
    let above = gap.look_up(&NEXT_UNEVEN);
    x.if_less((below + above) * lanes.splat_pairs(UNEVEN_ONE / 2.0), below, above)
}

/// Two levels in a row, of which one is the nearest to `x`, and a number that rounds to the code of the first.
///
/// The levels are so nearly even that fifteen equal buckets each hold one point where the nearest level changes. So a
/// value's bucket leaves two candidates, and one comparison takes the place of fifteen.
#[inline(always)]
fn uneven_neighbours<L: Lanes>(lanes: L, x: L::F) -> (L::F, [L::F; 2]) {
    let [slope, intercept] = TO_GAP;
    let gap = lanes.clamp(x * lanes.splat(slope) + lanes.splat(intercept), 0.0, LAST_GAP);
    (gap, [lanes.entry_nearest(&UNEVEN, gap), lanes.entry_nearest(&NEXT_UNEVEN, gap)])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::One;

    #[test]
    fn a_bucket_leads_to_the_nearest_uneven_level_and_a_tie_to_the_upper() {
        let quarters = (-600..600_i16).map(|count| f32::from(count) / 4.0);
        for x in quarters.flat_map(|x| [x.next_down(), x, x.next_up()]).chain([f32::MIN, f32::MAX]) {
            let is_passed = |pair: &&[i8]| x >= (f32::from(pair[0]) + f32::from(pair[1])) / 2.0;
            let expected = UNEVEN.windows(2).filter(is_passed).count();
            let mut code = [0];
            Levels::Uneven.encode(One, x, &mut code);
            assert_eq!(
                (usize::from(code[0]), nearest_uneven(One, x)),
                (expected, UNEVEN[expected].into()),
                "{x}"
            );
        }
    }

    #[test]
    fn fixed_point_finds_the_same_uneven_levels() {
        for x in (i16::MIN..=i16::MAX).map(f32::from) {
            let [level, _] = nearest_uneven_pairs(One, One.splat_pairs(x)).0;
            assert_eq!(f32::from(level), nearest_uneven(One, x / UNEVEN_ONE), "{x}");
        }
    }
}
