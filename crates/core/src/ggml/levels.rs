//! What the codes of a type stand for. Codes count from 0, at the lowest level.

use crate::simd::{Floats, Lanes};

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

const UNEVEN_LEVELS: [f32; 16] = each!(i in 16 => UNEVEN[i] as f32);
const UNEVEN_CODES: [f32; 16] = each!(i in 16 => i as f32);

/// Halfway from each level to the one before.
const MIDPOINTS: [f32; 16] = each!(i in 16 => (UNEVEN_LEVELS[i.saturating_sub(1)] + UNEVEN_LEVELS[i]) / 2.0);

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
            Self::Uneven => UNEVEN_LEVELS[0],
        }
    }

    /// The level of the last code.
    #[inline(always)]
    pub const fn highest(self) -> f32 {
        match self {
            Self::Centered { bits } => ((1 << (bits - 1)) - 1) as f32,
            Self::FromZero { bits } => ((1 << bits) - 1) as f32,
            Self::Bytes => i8::MAX as f32,
            Self::Uneven => UNEVEN_LEVELS[15],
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
            Self::Uneven => lanes.store_bytes(at_nearest_uneven(lanes, x, &UNEVEN_CODES), 0, codes),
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
    at_nearest_uneven(lanes, x, &UNEVEN_LEVELS)
}

/// The entry of `results` that stands where the nearest uneven level does.
#[inline(always)]
fn at_nearest_uneven<L: Lanes>(lanes: L, x: L::F, results: &[f32; 16]) -> L::F {
    let mut result = lanes.splat(results[0]);
    for i in 1..16 {
        result = x.if_less(lanes.splat(MIDPOINTS[i]), result, lanes.splat(results[i]));
    }
    result
}
