//! WebAssembly SIMD: sixteen lanes in four registers.

use core::arch::wasm32::*;
use core::mem::transmute;

use half::{bf16, f16};

use super::{LANES, Simd};

/// This file is only compiled into modules that require simd128, so the token needs no check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Simd128;

impl Simd128 {
    /// A generic function that is never inlined is compiled by the first crate that uses it: see `precompiled`.
    #[cfg_attr(feature = "small-wasm", inline(never))]
    pub(super) fn run<K: super::Kernel>(self, kernel: K) -> K::Output {
        kernel.vector(self)
    }
}

// The "pseudo" minimum and maximum are one x86 instruction each; the others treat NaN, and are slow.
floats!(F32([v128; 4]) of f32 {
    f32x4_add, f32x4_sub, f32x4_mul, f32x4_div,
    |a, b, then, otherwise|
    min: f32x4_pmin(b, a),
    max: f32x4_pmax(b, a),
    floor: f32x4_floor(a),
    if_less: v128_bitselect(then, otherwise, f32x4_lt(a, b)),
});
floats!(F64([v128; 8]) of f64 {
    f64x2_add, f64x2_sub, f64x2_mul, f64x2_div,
    |a, b, then, otherwise|
    min: f64x2_pmin(b, a),
    max: f64x2_pmax(b, a),
    floor: f64x2_floor(a),
    if_less: v128_bitselect(then, otherwise, f64x2_lt(a, b)),
});
integers!(I32([v128; 4]) { i32x4_add, i32x4_sub, i32x4_mul, v128_and, v128_or, v128_xor });
pairs!(I16([v128; 4]) into I32 {
    i16x8_add, i16x8_mul, i16x8_q15mulr_sat, i16x8_min, i16x8_max,
    |a, b, then, otherwise, bits, table|
    shift_right: i16x8_shr(a, bits),
    if_less: v128_bitselect(then, otherwise, i16x8_lt(a, b)),
    look_up_bytes: i8x16_swizzle(table, a),
    dot: i32x4_dot_i16x8(a, b),
});

impl Simd for Simd128 {
    const DOT_SUMS: usize = 2;

    type F32 = F32;
    type F64 = F64;
    type I32 = I32;
    type I16 = I16;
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

        fn splat_f64(self, value: f64) -> F64 {
            F64([f64x2_splat(value); 8])
        }

        fn splat_i32(self, value: i32) -> I32 {
            I32([i32x4_splat(value); 4])
        }

        fn load(self, values: &[f32; LANES]) -> F32 {
            // Sound: both types are 64 plain bytes.
            F32(transmute::<[f32; LANES], [v128; 4]>(*values))
        }

        fn load_f16(self, values: &[f16; LANES]) -> F32 {
            load_f16(values)
        }

        fn load_bf16(self, values: &[bf16; LANES]) -> F32 {
            // Sound: both types are 32 plain bytes.
            F32(into_high_halves(transmute::<[bf16; LANES], [v128; 2]>(*values)))
        }

        fn load_f64(self, values: &[f64; LANES]) -> F64 {
            // Sound: both types are 128 plain bytes.
            F64(transmute::<[f64; LANES], [v128; 8]>(*values))
        }

        fn load_columns<const N: usize>(self, rows: &[[f32; N]; LANES], quad: usize) -> [F32; 4] {
            let low = i32x4_shuffle::<0, 4, 1, 5>;
            let high = i32x4_shuffle::<2, 6, 3, 7>;
            let parts = each!(part in 4 => {
                // Sound: both types are 16 plain bytes.
                let quads = each!(i in 4 => transmute::<[f32; 4], v128>(rows[4 * part + i].as_chunks().0[quad]));
                transpose_quads!(quads, low, high)
            });
            each!(i in 4 => F32(each!(part in 4 => parts[part][i])))
        }

        fn unzip(self, a: F32, b: F32) -> [F32; 2] {
            let both = [a.0, b.0];
            let pairs = both.as_flattened().as_chunks::<2>().0;
            [
                F32(each!(i in 4 => i32x4_shuffle::<0, 2, 4, 6>(pairs[i][0], pairs[i][1]))),
                F32(each!(i in 4 => i32x4_shuffle::<1, 3, 5, 7>(pairs[i][0], pairs[i][1]))),
            ]
        }

        fn sqrt(self, vector: F32) -> F32 {
            F32(each!(i in 4 => f32x4_sqrt(vector.0[i])))
        }

        fn load_u8(self, bytes: &[u8; LANES]) -> v128 {
            // Sound: both types are 16 plain bytes.
            transmute::<[u8; LANES], v128>(*bytes)
        }

        fn to_array_u8(self, vector: v128) -> [u8; LANES] {
            // Sound: both types are 16 plain bytes.
            transmute::<v128, [u8; LANES]>(vector)
        }

        fn to_array_f16(self, vector: F32) -> [f16; LANES] {
            bytemuck::must_cast(self.to_array_u16(I32(each!(i in 4 => narrow_f16(vector.0[i])))))
        }

        fn to_array_u16(self, vector: I32) -> [u16; LANES] {
            // Sound: both types are 32 plain bytes.
            transmute::<[v128; 2], [u16; LANES]>(each!(i in 2 => u16x8_narrow_i32x4(vector.0[2 * i], vector.0[2 * i + 1])))
        }

        fn offset_u8(self, vector: v128, offset: u8) -> v128 {
            u8x16_add(vector, u8x16_splat(offset))
        }

        fn join_pairs(self, vector: v128, weights: [u8; 2]) -> v128 {
            // Multiplying by the weights in reverse puts the sum of products in each pair's high byte.
            let pairs = u16x8_shr(u16x8_mul(vector, u16x8_splat(u16::from_be_bytes(weights))), 8);
            u8x16_narrow_i16x8(pairs, pairs)
        }

        fn split_pairs(self, vector: v128, shifts: [u32; 2], bits: u32) -> v128 {
            let [first, second] = each!(i in 2 => u16x8_shr(vector, shifts[i]));
            v128_and(interleave_bytes(first, second)[0], u8x16_splat((1 << bits) - 1))
        }

        fn to_bits(self, vector: F32) -> I32 {
            I32(vector.0)
        }

        fn with_bits(self, bits: I32) -> F32 {
            F32(bits.0)
        }

        fn to_pairs(self, vector: I32) -> I16 {
            I16(vector.0)
        }

        fn widen(self, vector: F32) -> F64 {
            F64(each!(i in 8 => f64x2_promote_low_f32x4(pair(vector.0, i))))
        }

        fn round_to_f32(self, vector: F64) -> F32 {
            let pairs = each!(i in 8 => f32x4_demote_f64x2_zero(vector.0[i]));
            F32(each!(i in 4 => i64x2_shuffle::<0, 2>(pairs[2 * i], pairs[2 * i + 1])))
        }

        fn truncate(self, vector: F32) -> I32 {
            self.round_small(F32(each!(i in 4 => f32x4_trunc(vector.0[i]))))
        }

        fn i32_to_f32(self, vector: I32) -> F32 {
            F32(each!(i in 4 => f32x4_convert_i32x4(vector.0[i])))
        }

        fn i32_to_f64(self, vector: I32) -> F64 {
            F64(each!(i in 8 => f64x2_convert_low_i32x4(pair(vector.0, i))))
        }

        fn low_bits(self, vector: F64) -> I32 {
            I32(each!(i in 4 => i32x4_shuffle::<0, 2, 4, 6>(vector.0[2 * i], vector.0[2 * i + 1])))
        }

        fn widen_u8(self, vector: v128) -> I32 {
            let words = interleave_bytes(vector, i32x4_splat(0));
            let [[a, b], [c, d]] = each!(i in 2 => interleave_words(words[i], i32x4_splat(0)));
            I32([a, b, c, d])
        }

        fn narrow(self, vector: I32) -> v128 {
            let [low, high] = each!(i in 2 => i16x8_narrow_i32x4(vector.0[2 * i], vector.0[2 * i + 1]));
            u8x16_narrow_i16x8(low, high)
        }

        fn max_i32(self, a: I32, b: I32) -> I32 {
            I32(each!(i in 4 => i32x4_max(a.0[i], b.0[i])))
        }

        fn max_u32(self, a: I32, b: I32) -> I32 {
            I32(each!(i in 4 => u32x4_max(a.0[i], b.0[i])))
        }

        fn reduce_max_i32(self, vector: I32) -> i32 {
            let [a, b, c, d] = vector.0;
            let four = i32x4_max(i32x4_max(a, b), i32x4_max(c, d));
            let two = i32x4_max(four, i32x4_shuffle::<2, 3, 0, 1>(four, four));
            i32x4_extract_lane::<0>(i32x4_max(two, i32x4_shuffle::<1, 0, 3, 2>(two, two)))
        }

        fn reduce_add_i32(self, vector: I32) -> i32 {
            let [a, b, c, d] = vector.0;
            let four = i32x4_add(i32x4_add(a, b), i32x4_add(c, d));
            let two = i32x4_add(four, i32x4_shuffle::<2, 3, 0, 1>(four, four));
            i32x4_extract_lane::<0>(i32x4_add(two, i32x4_shuffle::<1, 0, 3, 2>(two, two)))
        }

        fn shift_left(self, vector: I32, count: u32) -> I32 {
            I32(each!(i in 4 => i32x4_shl(vector.0[i], count)))
        }

        fn shift_right(self, vector: I32, count: u32) -> I32 {
            I32(each!(i in 4 => i32x4_shr(vector.0[i], count)))
        }

        fn shift_right_unsigned(self, vector: I32, count: u32) -> I32 {
            I32(each!(i in 4 => u32x4_shr(vector.0[i], count)))
        }

        fn dot(self, sums: I32, activations: [u8; 4], weights: I32) -> I32 {
            // Even and odd bytes apart, in 16 bits each, which is what simd128 can multiply.
            let a = i32x4_splat(i32::from_le_bytes(activations));
            let w = weights.0;
            let even = v128_and(a, u16x8_splat(0xff));
            let odd = u16x8_shr(a, 8);
            sums + I32(each!(i in 4 => i32x4_dot_i16x8(even, i16x8_shr(i16x8_shl(w[i], 8), 8))))
                + I32(each!(i in 4 => i32x4_dot_i16x8(odd, i16x8_shr(w[i], 8))))
        }

        fn greater(self, a: F32, b: F32) -> I32 {
            I32(each!(i in 4 => f32x4_gt(a.0[i], b.0[i])))
        }

        fn increment_where(self, mask: I32, vector: I32) -> I32 {
            vector - mask
        }

        fn invert_where(self, mask: I32, vector: I32) -> I32 {
            vector ^ mask
        }

        fn lookup_4(self, table: &[f32; 4], index: I32) -> F32 {
            let table = f32x4(table[0], table[1], table[2], table[3]);
            // Entry k is the bytes 4k, 4k + 1, 4k + 2 and 4k + 3.
            let stride = i32x4_splat(0x0404_0404);
            let first = i32x4_splat(0x0302_0100);
            F32(each!(i in 4 => i8x16_swizzle(table, i32x4_add(i32x4_mul(index.0[i], stride), first))))
        }

        fn lookup_u8(self, table: v128, index: v128) -> v128 {
            i8x16_swizzle(table, index)
        }

        fn lookup_i8(self, table: &[i8; 16], index: I32) -> F32 {
            let table = self.load_u8(bytemuck::must_cast_ref(table));
            // In a lane's highest byte, the entry has its sign in place.
            let index = self.shift_left(index, 24);
            let entries = I32(each!(i in 4 => i8x16_swizzle(table, index.0[i])));
            self.i32_to_f32(self.shift_right(entries, 24))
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

/// The lowest bit of an `f32`'s exponent.
const EXPONENT_ONE: i32 = 1 << 23;

/// A register that starts with lanes `2 * index` and `2 * index + 1`.
#[inline(always)]
fn pair(registers: [v128; 4], index: usize) -> v128 {
    let register = registers[index / 2];
    if index.is_multiple_of(2) { register } else { i64x2_shuffle::<1, 1>(register, register) }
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

/// WebAssembly has no instruction for this, and a copy at each use makes a module much larger.
#[cfg_attr(feature = "small-wasm", inline(never))]
#[cfg_attr(not(feature = "small-wasm"), inline(always))]
fn load_f16(values: &[f16; LANES]) -> F32 {
    // SAFETY: both types are 32 plain bytes.
    let words = into_high_halves(unsafe { transmute::<[f16; LANES], [v128; 2]>(*values) });
    F32(each!(i in 4 => widen_f16(words[i])))
}

/// Widens the f16 in the upper half of each lane. No operand is ever subnormal, which is slow on x86.
#[inline(always)]
fn widen_f16(high_halves: v128) -> v128 {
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

/// The bits of the f16 nearest to each finite lane.
#[inline(always)]
fn narrow_f16(values: v128) -> v128 {
    let sign = v128_and(values, i32x4_splat(i32::MIN));
    let magnitude = v128_xor(values, sign);
    // Of the fraction, 13 bits go. Adding just under half of the last kept bit, and 1 more if it is set, rounds ties to even.
    let odd = v128_and(u32x4_shr(magnitude, 13), i32x4_splat(1));
    let rounded = i32x4_add(i32x4_add(magnitude, odd), i32x4_splat(0xfff - (127 - 15) * EXPONENT_ONE));
    let normal = i32x4_min(i32x4_shr(rounded, 13), i32x4_splat(0x7c00));
    // Near 0.5, floats are as far apart as subnormal f16s are, so the addition rounds.
    let subnormal = i32x4_sub(f32x4_add(magnitude, f32x4_splat(0.5)), f32x4_splat(0.5));
    let is_subnormal = i32x4_lt(magnitude, i32x4_splat((127 - 14) * EXPONENT_ONE));
    v128_or(v128_bitselect(subnormal, normal, is_subnormal), u32x4_shr(sign, 16))
}
