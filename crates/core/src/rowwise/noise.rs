//! Random numbers that depend on a position, and not on what was drawn before.

use crate::simd::{LANE_NUMBERS, LANES, Simd};

/// Those of MurmurHash3's 32-bit finalizer.
const MULTIPLIERS: [u32; 2] = [0x85eb_ca6b, 0xc2b2_ae35];

/// 2^32 over the golden ratio. It spreads the high half of an index over the second key.
const GOLDEN: u32 = 0x9e37_79b9;

/// Turns 24 bits into a fraction.
const UNIT: f32 = 1.0 / 16_777_216.0;

/// A stream of numbers in [0, 1), of which number `i` depends only on the seed, the tensor and `i`. So
/// threads and chunks change nothing. It is not cryptographic.
///
/// With wrapping arithmetic, `lo` and `hi` for the halves of a 64-bit number, `split` for one step of
/// SplitMix64 from the given state, and `mix` for the 32-bit finalizer of MurmurHash3:
///
/// ```text
/// key  = split(split(seed) ^ tensor)
/// bits = mix(mix(lo(i) ^ lo(key)) + hi(key) + hi(i) * 0x9e3779b9)
/// u[i] = (bits >> 8) / 2^24
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Noise {
    key: u64,
    first: u64,
}

impl Noise {
    /// The stream of one tensor, which the caller numbers as it likes.
    pub fn new(seed: u64, tensor: u64) -> Self {
        Self { key: split(split(seed) ^ tensor), first: 0 }
    }

    /// The stream without its first `count` numbers, for a chunk that starts that far into the tensor.
    #[must_use]
    pub fn skip(self, count: u64) -> Self {
        Self { first: self.first.wrapping_add(count), ..self }
    }

    /// Number `index` of the stream.
    #[inline]
    pub fn at(&self, index: u64) -> f32 {
        let index = self.first.wrapping_add(index);
        let first = mix(index as u32 ^ self.key as u32);
        let bits = mix(first.wrapping_add(self.second_key(index)));
        (bits >> 8) as f32 * UNIT
    }

    #[inline(always)]
    fn second_key(&self, index: u64) -> u32 {
        ((self.key >> 32) as u32).wrapping_add(((index >> 32) as u32).wrapping_mul(GOLDEN))
    }

    /// The sixteen numbers from `start`.
    #[inline(always)]
    pub(super) fn vector<S: Simd>(&self, simd: S, start: u64) -> S::F32 {
        let index = self.first.wrapping_add(start);
        if (index as u32).checked_add(LANES as u32).is_none() {
            // The lanes differ in the high half of their index.
            return simd.load(&core::array::from_fn(|lane| self.at(start + lane as u64)));
        }
        let low = simd.splat_i32(index as i32) + simd.load_i32(&LANE_NUMBERS);
        let first = mix_vector(simd, low ^ simd.splat_i32(self.key as i32));
        let bits = mix_vector(simd, first + simd.splat_i32(self.second_key(index).cast_signed()));
        simd.i32_to_f32(simd.shift_right_unsigned(bits, 8)) * simd.splat(UNIT)
    }
}

/// One step of SplitMix64, with its constants.
fn split(state: u64) -> u64 {
    let state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

#[inline(always)]
fn mix(bits: u32) -> u32 {
    let bits = (bits ^ (bits >> 16)).wrapping_mul(MULTIPLIERS[0]);
    let bits = (bits ^ (bits >> 13)).wrapping_mul(MULTIPLIERS[1]);
    bits ^ (bits >> 16)
}

#[inline(always)]
fn mix_vector<S: Simd>(simd: S, bits: S::I32) -> S::I32 {
    let bits = (bits ^ simd.shift_right_unsigned(bits, 16)) * simd.splat_i32(MULTIPLIERS[0].cast_signed());
    let bits = (bits ^ simd.shift_right_unsigned(bits, 13)) * simd.splat_i32(MULTIPLIERS[1].cast_signed());
    bits ^ simd.shift_right_unsigned(bits, 16)
}
