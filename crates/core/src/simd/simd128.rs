//! WebAssembly SIMD: sixteen lanes in four registers.

use core::arch::wasm32::*;
use core::mem::transmute;

use half::{bf16, f16};

use super::{LANES, Simd};

/// This file is only compiled into modules that require simd128, so the token needs no check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Simd128;

vector!(F32([v128; 4]) { Sub::sub => f32x4_sub, Mul::mul => f32x4_mul });
vector!(F64([v128; 8]) { Add::add => f64x2_add, Mul::mul => f64x2_mul });
vector!(I32([v128; 4]) { Add::add => i32x4_add, Sub::sub => i32x4_sub, BitAnd::bitand => v128_and });

impl Simd for Simd128 {
    type F32 = F32;
    type F64 = F64;
    type I32 = I32;
    type U8 = v128;
    /// All ones in a chosen lane.
    type Mask = I32;
    /// Byte `i` of every entry is in register `i`.
    type NibbleTable = [v128; 4];

    #[inline(always)]
    fn prefetch<T>(self, _: *const T) {}

    operations! {
        fn splat(self, value: f32) -> F32 {
            F32([f32x4_splat(value); 4])
        }

        fn splat_i32(self, value: i32) -> I32 {
            I32([i32x4_splat(value); 4])
        }

        fn load(self, values: &[f32; LANES]) -> F32 {
            // Sound: both types are 64 plain bytes.
            F32(transmute::<[f32; LANES], [v128; 4]>(*values))
        }

        fn load_f16(self, values: &[f16; LANES]) -> F32 {
            // Sound: both types are 32 plain bytes.
            let words = into_high_halves(transmute::<[f16; LANES], [v128; 2]>(*values));
            F32(each!(i in 4 => widen_f16(words[i])))
        }

        fn load_bf16(self, values: &[bf16; LANES]) -> F32 {
            // Sound: both types are 32 plain bytes.
            F32(into_high_halves(transmute::<[bf16; LANES], [v128; 2]>(*values)))
        }

        fn load_u8(self, bytes: &[u8; LANES]) -> v128 {
            // Sound: both types are 16 plain bytes.
            transmute::<[u8; LANES], v128>(*bytes)
        }

        fn load_nibbles(self, bytes: &[u8; LANES / 2]) -> v128 {
            let packed = u64x2_splat(u64::from_le_bytes(*bytes));
            v128_and(interleave_bytes(u16x8_shr(packed, 4), packed)[0], u8x16_splat(0x0f))
        }

        fn to_array(self, vector: F32) -> [f32; LANES] {
            // Sound: both types are 64 plain bytes.
            transmute::<[v128; 4], [f32; LANES]>(vector.0)
        }

        fn to_array_f64(self, vector: F64) -> [f64; LANES] {
            // Sound: both types are 128 plain bytes.
            transmute::<[v128; 8], [f64; LANES]>(vector.0)
        }

        fn to_array_u8(self, vector: v128) -> [u8; LANES] {
            // Sound: both types are 16 plain bytes.
            transmute::<v128, [u8; LANES]>(vector)
        }

        fn to_nibbles(self, vector: v128) -> [u8; LANES / 2] {
            // Multiplying by 0x1001 adds each pair's first nibble above its second, in the high byte.
            let pairs = u16x8_shr(u16x8_mul(vector, u16x8_splat(0x1001)), 8);
            u64x2_extract_lane::<0>(u8x16_narrow_i16x8(pairs, pairs)).to_le_bytes()
        }

        fn to_bits(self, vector: F32) -> I32 {
            I32(vector.0)
        }

        fn with_bits(self, bits: I32) -> F32 {
            F32(bits.0)
        }

        fn widen(self, vector: F32) -> F64 {
            let low = vector.0;
            let high = each!(i in 4 => i64x2_shuffle::<1, 1>(low[i], low[i]));
            F64(each!(i in 8 => f64x2_promote_low_f32x4([low, high][i % 2][i / 2])))
        }

        fn narrow(self, vector: I32) -> v128 {
            let [low, high] = each!(i in 2 => i16x8_narrow_i32x4(vector.0[2 * i], vector.0[2 * i + 1]));
            u8x16_narrow_i16x8(low, high)
        }

        fn max_i32(self, a: I32, b: I32) -> I32 {
            I32(each!(i in 4 => i32x4_max(a.0[i], b.0[i])))
        }

        fn reduce_max_i32(self, vector: I32) -> i32 {
            let [a, b, c, d] = vector.0;
            let four = i32x4_max(i32x4_max(a, b), i32x4_max(c, d));
            let two = i32x4_max(four, i32x4_shuffle::<2, 3, 0, 1>(four, four));
            i32x4_extract_lane::<0>(i32x4_max(two, i32x4_shuffle::<1, 0, 3, 2>(two, two)))
        }

        fn shift_left(self, vector: I32, count: u32) -> I32 {
            I32(each!(i in 4 => i32x4_shl(vector.0[i], count)))
        }

        fn shift_right(self, vector: I32, count: u32) -> I32 {
            I32(each!(i in 4 => i32x4_shr(vector.0[i], count)))
        }

        fn greater(self, a: F32, b: F32) -> I32 {
            I32(each!(i in 4 => f32x4_gt(a.0[i], b.0[i])))
        }

        fn increment_where(self, mask: I32, vector: I32) -> I32 {
            vector - mask
        }

        fn invert_where(self, mask: I32, vector: I32) -> I32 {
            I32(each!(i in 4 => v128_xor(vector.0[i], mask.0[i])))
        }

        fn lookup_4(self, table: &[f32; 4], index: I32) -> F32 {
            let table = f32x4(table[0], table[1], table[2], table[3]);
            // Entry k is the bytes 4k, 4k + 1, 4k + 2 and 4k + 3.
            let (stride, first) = (i32x4_splat(0x0404_0404), i32x4_splat(0x0302_0100));
            F32(each!(i in 4 => i8x16_swizzle(table, i32x4_add(i32x4_mul(index.0[i], stride), first))))
        }

        fn lookup_u8(self, table: v128, index: v128) -> v128 {
            i8x16_swizzle(table, index)
        }

        fn nibble_table(self, table: &[f32; 16]) -> [v128; 4] {
            let planes = super::byte_planes(table);
            each!(i in 4 => self.load_u8(&planes[i]))
        }

        fn lookup_nibbles(self, table: [v128; 4], index: v128) -> F32 {
            let bytes = each!(i in 4 => i8x16_swizzle(table[i], index));
            let [low, high] = each!(i in 2 => interleave_bytes(bytes[2 * i], bytes[2 * i + 1]));
            let [[a, b], [c, d]] = each!(i in 2 => interleave_words(low[i], high[i]));
            F32([a, b, c, d])
        }

        fn lookup_bytes(self, table: &[f32; 256], index: &[u8; LANES]) -> F32 {
            F32(each!(i in 4 => {
                let [a, b, c, d] = each!(lane in 4 => table[usize::from(index[4 * i + lane])]);
                f32x4(a, b, c, d)
            }))
        }

        fn gather<const N: usize>(self, table: &[i32; N], index: I32) -> I32 {
            let index = index & self.splat_i32(const { super::index_mask(N) });
            let offsets = self.shift_left(index, 2);
            I32(each!(i in 4 => {
                // Sound: both types are 16 plain bytes, and the mask keeps each offset inside the table.
                let offsets = transmute::<v128, [usize; 4]>(offsets.0[i]);
                let [a, b, c, d] = each!(lane in 4 => *table.as_ptr().byte_add(offsets[lane]));
                i32x4(a, b, c, d)
            }))
        }
    }
}

#[inline(always)]
fn interleave_bytes(a: v128, b: v128) -> [v128; 2] {
    [
        i8x16_shuffle::<0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23>(a, b),
        i8x16_shuffle::<8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31>(a, b),
    ]
}

#[inline(always)]
fn interleave_words(a: v128, b: v128) -> [v128; 2] {
    [i16x8_shuffle::<0, 8, 1, 9, 2, 10, 3, 11>(a, b), i16x8_shuffle::<4, 12, 5, 13, 6, 14, 7, 15>(a, b)]
}

/// Each 16-bit word in the upper half of a 32-bit lane.
#[inline(always)]
fn into_high_halves(words: [v128; 2]) -> [v128; 4] {
    let [[a, b], [c, d]] = each!(i in 2 => interleave_words(i32x4_splat(0), words[i]));
    [a, b, c, d]
}

/// Widens the f16 in the upper half of each lane. No operand is ever subnormal, which is slow on x86.
#[inline(always)]
fn widen_f16(high_halves: v128) -> v128 {
    const EXPONENT_ONE: i32 = 1 << 23;
    let sign = v128_and(high_halves, i32x4_splat(i32::MIN));
    let magnitude = u32x4_shr(v128_xor(high_halves, sign), 3);
    let rebias = i32x4_splat((127 - 15) * EXPONENT_ONE);
    let non_finite = i32x4_gt(magnitude, i32x4_splat(31 * EXPONENT_ONE - 1));
    let normal = i32x4_add(i32x4_add(magnitude, rebias), v128_and(non_finite, rebias));
    // A subnormal f16 is 0.f × 2^-14, that is, 1.f × 2^-14 less 2^-14.
    let smallest_normal = i32x4_splat((127 - 14) * EXPONENT_ONE);
    let subnormal = f32x4_sub(v128_or(magnitude, smallest_normal), smallest_normal);
    let is_subnormal = i32x4_lt(magnitude, i32x4_splat(EXPONENT_ONE));
    v128_or(v128_bitselect(subnormal, normal, is_subnormal), sign)
}
