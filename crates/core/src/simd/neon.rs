//! NEON: sixteen lanes in four registers.

use core::arch::aarch64::*;
use core::arch::asm;

use half::{bf16, f16};

use super::{LANES, Simd};

/// This file is only compiled for targets that require NEON, so the token needs no check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Neon;

// NEON's own minimum and maximum treat NaN and the sign of zero in another way, so these compare.
floats!(F32([float32x4_t; 4]) of f32 {
    vaddq_f32, vsubq_f32, vmulq_f32, vdivq_f32,
    |a, b, then, otherwise|
    min: vbslq_f32(vcltq_f32(a, b), a, b),
    max: vbslq_f32(vcgtq_f32(a, b), a, b),
    floor: vrndmq_f32(a),
    if_less: vbslq_f32(vcltq_f32(a, b), then, otherwise),
});
floats!(F64([float64x2_t; 8]) of f64 {
    vaddq_f64, vsubq_f64, vmulq_f64, vdivq_f64,
    |a, b, then, otherwise|
    min: vbslq_f64(vcltq_f64(a, b), a, b),
    max: vbslq_f64(vcgtq_f64(a, b), a, b),
    floor: vrndmq_f64(a),
    if_less: vbslq_f64(vcltq_f64(a, b), then, otherwise),
});
integers!(I32([int32x4_t; 4]) { vaddq_s32, vsubq_s32, vmulq_s32, vandq_s32, vorrq_s32, veorq_s32 });
pairs!(I16([int16x8_t; 4]) into I32 {
    vaddq_s16, vmulq_s16, vqrdmulhq_s16, vminq_s16, vmaxq_s16,
    |a, b, then, otherwise, bits, table|
    shift_right: vshlq_s16(a, vdupq_n_s16(-(bits as i16))),
    if_less: vbslq_s16(vcltq_s16(a, b), then, otherwise),
    look_up_bytes: cast(vqtbl1q_u8(table, cast(a))),
    dot: vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b)),
});

/// The same bytes as another type. It does not compile unless both are plain bytes, and as many.
#[inline(always)]
fn cast<A: bytemuck::Pod, B: bytemuck::Pod>(value: A) -> B {
    bytemuck::must_cast(value)
}

impl Simd for Neon {
    const DOT_SUMS: usize = 4;

    type F32 = F32;
    type F64 = F64;
    type I32 = I32;
    type I16 = I16;
    type U8 = uint8x16_t;
    /// All ones in a chosen lane.
    type Mask = I32;
    /// Byte `i` of every entry is in register `i`.
    type NibbleTable = [uint8x16_t; 4];

    #[inline(always)]
    fn prefetch<T>(self, address: *const T) {
        // SAFETY: a prefetch never faults, whatever the address, and changes nothing.
        unsafe { asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, preserves_flags, readonly)) }
    }

    operations! {
        fn splat(self, value: f32) -> F32 {
            F32([vdupq_n_f32(value); 4])
        }

        fn splat_f64(self, value: f64) -> F64 {
            F64([vdupq_n_f64(value); 8])
        }

        fn splat_i32(self, value: i32) -> I32 {
            I32([vdupq_n_s32(value); 4])
        }

        fn load(self, values: &[f32; LANES]) -> F32 {
            F32(cast(*values))
        }

        fn load_f16(self, values: &[f16; LANES]) -> F32 {
            let quarters: [uint16x4_t; 4] = cast(*values);
            F32(each!(i in 4 => vcvt_f32_f16(vreinterpret_f16_u16(quarters[i]))))
        }

        fn load_bf16(self, values: &[bf16; LANES]) -> F32 {
            let quarters: [uint16x4_t; 4] = cast(*values);
            F32(each!(i in 4 => cast(vshll_n_u16::<16>(quarters[i]))))
        }

        fn load_f64(self, values: &[f64; LANES]) -> F64 {
            F64(cast(*values))
        }

        fn load_u8(self, bytes: &[u8; LANES]) -> uint8x16_t {
            cast(*bytes)
        }

        fn load_columns<const N: usize>(self, rows: &[[f32; N]; LANES], quad: usize) -> [F32; 4] {
            let parts = each!(part in 4 => {
                let quads: [float32x4_t; 4] = each!(i in 4 => cast::<[f32; 4], _>(rows[4 * part + i].as_chunks().0[quad]));
                transpose_quads!(quads, vzip1q_f32, vzip2q_f32)
            });
            each!(i in 4 => F32(each!(part in 4 => parts[part][i])))
        }

        fn unzip(self, a: F32, b: F32) -> [F32; 2] {
            let pairs: [[float32x4_t; 2]; 4] = cast([a.0, b.0]);
            [
                F32(each!(i in 4 => vuzp1q_f32(pairs[i][0], pairs[i][1]))),
                F32(each!(i in 4 => vuzp2q_f32(pairs[i][0], pairs[i][1]))),
            ]
        }

        fn to_array_f16(self, vector: F32) -> [f16; LANES] {
            cast(each!(i in 4 => vreinterpret_u16_f16(vcvt_f16_f32(vector.0[i]))))
        }

        fn to_array_u16(self, vector: I32) -> [u16; LANES] {
            cast(each!(i in 2 => vuzp1q_u16(cast(vector.0[2 * i]), cast(vector.0[2 * i + 1]))))
        }

        fn to_array_u8(self, vector: uint8x16_t) -> [u8; LANES] {
            cast(vector)
        }

        fn offset_u8(self, vector: uint8x16_t, offset: u8) -> uint8x16_t {
            vaddq_u8(vector, vdupq_n_u8(offset))
        }

        fn join_pairs(self, vector: uint8x16_t, weights: [u8; 2]) -> uint8x16_t {
            let products = vmulq_u8(vector, cast([weights; 8]));
            vpaddq_u8(products, products)
        }

        fn split_pairs(self, vector: uint8x16_t, shifts: [u32; 2], bits: u32) -> uint8x16_t {
            let [first, second] = each!(i in 2 => vshlq_u8(vector, vdupq_n_s8(-(shifts[i] as i8))));
            vandq_u8(vzip1q_u8(first, second), vdupq_n_u8((1 << bits) - 1))
        }

        fn sqrt(self, vector: F32) -> F32 {
            F32(each!(i in 4 => vsqrtq_f32(vector.0[i])))
        }

        fn to_bits(self, vector: F32) -> I32 {
            I32(cast(vector.0))
        }

        fn with_bits(self, bits: I32) -> F32 {
            F32(cast(bits.0))
        }

        fn to_pairs(self, vector: I32) -> I16 {
            I16(cast(vector.0))
        }

        fn widen(self, vector: F32) -> F64 {
            let pairs: [float32x2_t; 8] = cast(vector.0);
            F64(each!(i in 8 => vcvt_f64_f32(pairs[i])))
        }

        fn round_to_f32(self, vector: F64) -> F32 {
            F32(each!(i in 4 => vcvt_high_f32_f64(vcvt_f32_f64(vector.0[2 * i]), vector.0[2 * i + 1])))
        }

        fn truncate(self, vector: F32) -> I32 {
            I32(each!(i in 4 => vcvtq_s32_f32(vector.0[i])))
        }

        fn i32_to_f32(self, vector: I32) -> F32 {
            F32(each!(i in 4 => vcvtq_f32_s32(vector.0[i])))
        }

        fn i32_to_f64(self, vector: I32) -> F64 {
            let pairs: [int32x2_t; 8] = cast(vector.0);
            F64(each!(i in 8 => vcvtq_f64_s64(vmovl_s32(pairs[i]))))
        }

        fn low_bits(self, vector: F64) -> I32 {
            I32(each!(i in 4 => vuzp1q_s32(cast(vector.0[2 * i]), cast(vector.0[2 * i + 1]))))
        }

        fn widen_u8(self, vector: uint8x16_t) -> I32 {
            let words: [uint16x4_t; 4] = cast([vmovl_u8(vget_low_u8(vector)), vmovl_high_u8(vector)]);
            I32(each!(i in 4 => cast(vmovl_u16(words[i]))))
        }

        fn narrow(self, vector: I32) -> uint8x16_t {
            let [low, high] = cast(self.to_array_u16(vector));
            vuzp1q_u8(low, high)
        }

        fn max_i32(self, a: I32, b: I32) -> I32 {
            I32(each!(i in 4 => vmaxq_s32(a.0[i], b.0[i])))
        }

        fn max_u32(self, a: I32, b: I32) -> I32 {
            I32(each!(i in 4 => cast(vmaxq_u32(cast(a.0[i]), cast(b.0[i])))))
        }

        fn reduce_max_i32(self, vector: I32) -> i32 {
            let [a, b, c, d] = vector.0;
            vmaxvq_s32(vmaxq_s32(vmaxq_s32(a, b), vmaxq_s32(c, d)))
        }

        fn reduce_add_i32(self, vector: I32) -> i32 {
            let [a, b, c, d] = vector.0;
            vaddvq_s32(vaddq_s32(vaddq_s32(a, b), vaddq_s32(c, d)))
        }

        fn shift_left(self, vector: I32, count: u32) -> I32 {
            I32(each!(i in 4 => vshlq_s32(vector.0[i], vdupq_n_s32(count as i32))))
        }

        fn shift_right(self, vector: I32, count: u32) -> I32 {
            I32(each!(i in 4 => vshlq_s32(vector.0[i], vdupq_n_s32(-(count as i32)))))
        }

        fn shift_right_unsigned(self, vector: I32, count: u32) -> I32 {
            I32(each!(i in 4 => cast(vshlq_u32(cast(vector.0[i]), vdupq_n_s32(-(count as i32))))))
        }

        fn dot(self, sums: I32, activations: [u8; 4], weights: I32) -> I32 {
            // Even and odd bytes apart, in 16 bits each, which hold their products.
            let a: uint16x8_t = cast([activations; 4]);
            let [even, odd]: [int16x8_t; 2] = cast([vandq_u16(a, vdupq_n_u16(0xff)), vshrq_n_u16::<8>(a)]);
            I32(each!(i in 4 => {
                let w: int16x8_t = cast(weights.0[i]);
                let sums = vpadalq_s16(sums.0[i], vmulq_s16(even, vshrq_n_s16::<8>(vshlq_n_s16::<8>(w))));
                vpadalq_s16(sums, vmulq_s16(odd, vshrq_n_s16::<8>(w)))
            }))
        }

        fn greater(self, a: F32, b: F32) -> I32 {
            I32(each!(i in 4 => cast(vcgtq_f32(a.0[i], b.0[i]))))
        }

        fn increment_where(self, mask: I32, vector: I32) -> I32 {
            vector - mask
        }

        fn invert_where(self, mask: I32, vector: I32) -> I32 {
            vector ^ mask
        }

        fn lookup_4(self, table: &[f32; 4], index: I32) -> F32 {
            // Entry k is the bytes 4k, 4k + 1, 4k + 2 and 4k + 3.
            let first = vdupq_n_s32(0x0302_0100);
            F32(each!(i in 4 => cast(vqtbl1q_u8(cast(*table), cast(vmlaq_n_s32(first, index.0[i], 0x0404_0404))))))
        }

        fn lookup_u8(self, table: uint8x16_t, index: uint8x16_t) -> uint8x16_t {
            vqtbl1q_u8(table, index)
        }

        fn lookup_i8(self, table: &[i8; 16], index: I32) -> F32 {
            // In a lane's highest byte, the entry has its sign in place.
            let index = self.shift_left(index, 24);
            let entries = I32(each!(i in 4 => cast(vqtbl1q_u8(cast(*table), cast(index.0[i])))));
            self.i32_to_f32(self.shift_right(entries, 24))
        }

        fn nibble_table(self, table: &[f32; 16]) -> [uint8x16_t; 4] {
            cast(super::byte_planes(table))
        }

        fn lookup_nibbles(self, table: [uint8x16_t; 4], index: uint8x16_t) -> F32 {
            let bytes = each!(i in 4 => vqtbl1q_u8(table[i], index));
            let [low, high]: [[uint16x8_t; 2]; 2] =
                each!(i in 2 => cast([vzip1q_u8(bytes[2 * i], bytes[2 * i + 1]), vzip2q_u8(bytes[2 * i], bytes[2 * i + 1])]));
            F32(cast(each!(i in 2 => [vzip1q_u16(low[i], high[i]), vzip2q_u16(low[i], high[i])])))
        }

        fn gather<const N: usize>(self, table: &[i32; N], index: I32) -> I32 {
            let index: [i32; LANES] = cast((index & self.splat_i32(const { super::index_mask(N) })).0);
            I32(cast(index.map(|index| table[index as usize % N])))
        }
    }
}
