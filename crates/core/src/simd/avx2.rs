//! AVX2 with F16C: sixteen lanes in two registers.

use core::arch::x86_64::*;
use core::mem::transmute;

use half::{bf16, f16};

use super::x86::{quad_of, shared_operations, token};
use super::{LANES, Simd};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Avx2(());

token!(Avx2: "avx2", "f16c");

floats!(F32([__m256; 2]) of f32 {
    _mm256_add_ps, _mm256_sub_ps, _mm256_mul_ps, _mm256_div_ps,
    |a, b, then, otherwise|
    min: _mm256_min_ps(a, b),
    max: _mm256_max_ps(a, b),
    floor: _mm256_floor_ps(a),
    if_less: _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps::<_CMP_LT_OQ>(a, b)),
});
floats!(F64([__m256d; 4]) of f64 {
    _mm256_add_pd, _mm256_sub_pd, _mm256_mul_pd, _mm256_div_pd,
    |a, b, then, otherwise|
    min: _mm256_min_pd(a, b),
    max: _mm256_max_pd(a, b),
    floor: _mm256_floor_pd(a),
    if_less: _mm256_blendv_pd(otherwise, then, _mm256_cmp_pd::<_CMP_LT_OQ>(a, b)),
});
integers!(I32([__m256i; 2]) {
    _mm256_add_epi32, _mm256_sub_epi32, _mm256_mullo_epi32, _mm256_and_si256, _mm256_or_si256, _mm256_xor_si256,
});
pairs!(I16([__m256i; 2]) into I32 {
    _mm256_add_epi16, _mm256_mullo_epi16, _mm256_mulhrs_epi16, _mm256_min_epi16, _mm256_max_epi16,
    |a, b, then, otherwise, bits, table|
    shift_right: _mm256_sra_epi16(a, _mm_cvtsi32_si128(bits as i32)),
    if_less: _mm256_blendv_epi8(otherwise, then, _mm256_cmpgt_epi16(b, a)),
    look_up_bytes: _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table), a),
    dot: _mm256_madd_epi16(a, b),
});

impl Simd for Avx2 {
    const DOT_SUMS: usize = 4;

    type F32 = F32;
    type F64 = F64;
    type I32 = I32;
    type I16 = I16;
    /// All ones in a chosen lane.
    type Mask = I32;
    /// Byte `i` of every entry is in register `i`, twice.
    type NibbleTable = [__m256i; 4];

    shared_operations!();

    #[inline(always)]
    fn out_of_line<R>(self, body: impl FnOnce() -> R) -> R {
        self.call(body)
    }

    operations! {
        fn splat(self, value: f32) -> F32 {
            F32([_mm256_set1_ps(value); 2])
        }

        fn splat_f64(self, value: f64) -> F64 {
            F64([_mm256_set1_pd(value); 4])
        }

        fn splat_i32(self, value: i32) -> I32 {
            I32([_mm256_set1_epi32(value); 2])
        }

        fn load(self, values: &[f32; LANES]) -> F32 {
            // Sound: both types are 64 plain bytes.
            F32(transmute::<[f32; LANES], [__m256; 2]>(*values))
        }

        fn load_f16(self, values: &[f16; LANES]) -> F32 {
            // Sound: both types are 32 plain bytes.
            let halves = transmute::<[f16; LANES], [__m128i; 2]>(*values);
            F32(each!(i in 2 => _mm256_cvtph_ps(halves[i])))
        }

        fn load_bf16(self, values: &[bf16; LANES]) -> F32 {
            // Sound: both types are 32 plain bytes.
            let halves = transmute::<[bf16; LANES], [__m128i; 2]>(*values);
            self.with_bits(I32(each!(i in 2 => _mm256_slli_epi32::<16>(_mm256_cvtepu16_epi32(halves[i])))))
        }

        fn load_f64(self, values: &[f64; LANES]) -> F64 {
            // Sound: both types are 128 plain bytes.
            F64(transmute::<[f64; LANES], [__m256d; 4]>(*values))
        }

        fn load_columns<const N: usize>(self, rows: &[[f32; N]; LANES], quad: usize) -> [F32; 4] {
            let [low, high] = each!(half in 2 => {
                let rows = &rows[8 * half..];
                let pairs = each!(i in 4 => _mm256_set_m128(quad_of(&rows[4 + i], quad), quad_of(&rows[i], quad)));
                transpose_quads!(pairs, _mm256_unpacklo_ps, _mm256_unpackhi_ps)
            });
            each!(i in 4 => F32([low[i], high[i]]))
        }

        fn unzip(self, a: F32, b: F32) -> [F32; 2] {
            // Shuffles work within 128-bit halves, so first deal the runs of four as 0, 2 and 1, 3.
            let dealt = each!(i in 2 => {
                let [low, high] = [a, b][i].0;
                [_mm256_permute2f128_ps::<0x20>(low, high), _mm256_permute2f128_ps::<0x31>(low, high)]
            });
            [
                F32(each!(i in 2 => _mm256_shuffle_ps::<0b10_00_10_00>(dealt[i][0], dealt[i][1]))),
                F32(each!(i in 2 => _mm256_shuffle_ps::<0b11_01_11_01>(dealt[i][0], dealt[i][1]))),
            ]
        }

        fn sqrt(self, vector: F32) -> F32 {
            F32(each!(i in 2 => _mm256_sqrt_ps(vector.0[i])))
        }

        fn to_array_f16(self, vector: F32) -> [f16; LANES] {
            let halves = each!(i in 2 => _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(vector.0[i]));
            // Sound: both types are 32 plain bytes.
            transmute::<[__m128i; 2], [f16; LANES]>(halves)
        }

        fn to_array_u16(self, vector: I32) -> [u16; LANES] {
            let words = _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packus_epi32(vector.0[0], vector.0[1]));
            // Sound: both types are 32 plain bytes.
            transmute::<__m256i, [u16; LANES]>(words)
        }

        fn to_bits(self, vector: F32) -> I32 {
            I32(each!(i in 2 => _mm256_castps_si256(vector.0[i])))
        }

        fn with_bits(self, bits: I32) -> F32 {
            F32(each!(i in 2 => _mm256_castsi256_ps(bits.0[i])))
        }

        fn to_pairs(self, vector: I32) -> I16 {
            I16(vector.0)
        }

        fn widen(self, vector: F32) -> F64 {
            // Sound: both types are 64 plain bytes.
            let quarters = transmute::<[__m256; 2], [__m128; 4]>(vector.0);
            F64(each!(i in 4 => _mm256_cvtps_pd(quarters[i])))
        }

        fn round_to_f32(self, vector: F64) -> F32 {
            let quarters = each!(i in 4 => _mm256_cvtpd_ps(vector.0[i]));
            F32(each!(i in 2 => _mm256_set_m128(quarters[2 * i + 1], quarters[2 * i])))
        }

        fn truncate(self, vector: F32) -> I32 {
            I32(each!(i in 2 => _mm256_cvttps_epi32(vector.0[i])))
        }

        fn i32_to_f32(self, vector: I32) -> F32 {
            F32(each!(i in 2 => _mm256_cvtepi32_ps(vector.0[i])))
        }

        fn i32_to_f64(self, vector: I32) -> F64 {
            // Sound: both types are 64 plain bytes.
            let quarters = transmute::<[__m256i; 2], [__m128i; 4]>(vector.0);
            F64(each!(i in 4 => _mm256_cvtepi32_pd(quarters[i])))
        }

        fn low_bits(self, vector: F64) -> I32 {
            let words = each!(i in 4 => _mm256_castpd_ps(vector.0[i]));
            let evens = each!(i in 2 => _mm256_shuffle_ps::<0b10_00_10_00>(words[2 * i], words[2 * i + 1]));
            I32(each!(i in 2 => _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_castps_si256(evens[i]))))
        }

        fn widen_u8(self, vector: __m128i) -> I32 {
            I32([_mm256_cvtepu8_epi32(vector), _mm256_cvtepu8_epi32(_mm_unpackhi_epi64(vector, vector))])
        }

        fn narrow(self, vector: I32) -> __m128i {
            // Packing works within 128-bit halves, which leaves the runs of four in the order 0, 2, 1, 3.
            let words = _mm256_packus_epi32(vector.0[0], vector.0[1]);
            let bytes = _mm_packus_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256::<1>(words));
            _mm_shuffle_epi32::<0b11_01_10_00>(bytes)
        }

        fn max_i32(self, a: I32, b: I32) -> I32 {
            I32(each!(i in 2 => _mm256_max_epi32(a.0[i], b.0[i])))
        }

        fn max_u32(self, a: I32, b: I32) -> I32 {
            I32(each!(i in 2 => _mm256_max_epu32(a.0[i], b.0[i])))
        }

        fn reduce_max_i32(self, vector: I32) -> i32 {
            let eight = _mm256_max_epi32(vector.0[0], vector.0[1]);
            let four = _mm_max_epi32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256::<1>(eight));
            let two = _mm_max_epi32(four, _mm_shuffle_epi32::<0b11_10>(four));
            _mm_cvtsi128_si32(_mm_max_epi32(two, _mm_shuffle_epi32::<0b01>(two)))
        }

        fn reduce_add_i32(self, vector: I32) -> i32 {
            let eight = _mm256_add_epi32(vector.0[0], vector.0[1]);
            let four = _mm_add_epi32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256::<1>(eight));
            let two = _mm_add_epi32(four, _mm_shuffle_epi32::<0b11_10>(four));
            _mm_cvtsi128_si32(_mm_add_epi32(two, _mm_shuffle_epi32::<0b01>(two)))
        }

        fn shift_left(self, vector: I32, count: u32) -> I32 {
            I32(each!(i in 2 => _mm256_sllv_epi32(vector.0[i], _mm256_set1_epi32(count as i32))))
        }

        fn shift_right(self, vector: I32, count: u32) -> I32 {
            I32(each!(i in 2 => _mm256_srav_epi32(vector.0[i], _mm256_set1_epi32(count as i32))))
        }

        fn shift_right_unsigned(self, vector: I32, count: u32) -> I32 {
            I32(each!(i in 2 => _mm256_srlv_epi32(vector.0[i], _mm256_set1_epi32(count as i32))))
        }

        fn dot(self, sums: I32, activations: [u8; 4], weights: I32) -> I32 {
            // Even and odd bytes apart, in 16 bits each: multiplying the bytes themselves would saturate.
            let a = _mm256_set1_epi32(i32::from_le_bytes(activations));
            let w = weights.0;
            let even = _mm256_and_si256(a, _mm256_set1_epi16(0xff));
            let odd = _mm256_srli_epi16::<8>(a);
            sums + I32(each!(i in 2 => _mm256_madd_epi16(even, _mm256_srai_epi16::<8>(_mm256_slli_epi16::<8>(w[i])))))
                + I32(each!(i in 2 => _mm256_madd_epi16(odd, _mm256_srai_epi16::<8>(w[i]))))
        }

        fn greater(self, a: F32, b: F32) -> I32 {
            self.to_bits(F32(each!(i in 2 => _mm256_cmp_ps::<_CMP_GT_OQ>(a.0[i], b.0[i]))))
        }

        fn increment_where(self, mask: I32, vector: I32) -> I32 {
            vector - mask
        }

        fn invert_where(self, mask: I32, vector: I32) -> I32 {
            vector ^ mask
        }

        fn lookup_4(self, table: &[f32; 4], index: I32) -> F32 {
            let [a, b, c, d] = *table;
            let table = _mm256_setr_ps(a, b, c, d, a, b, c, d);
            F32(each!(i in 2 => _mm256_permutevar_ps(table, index.0[i])))
        }

        fn lookup_i8(self, table: &[i8; 16], index: I32) -> F32 {
            let table = _mm256_broadcastsi128_si256(self.load_u8(bytemuck::must_cast_ref(table)));
            // In a lane's highest byte, the entry has its sign in place.
            let index = self.shift_left(index, 24);
            let entries = I32(each!(i in 2 => _mm256_shuffle_epi8(table, index.0[i])));
            self.i32_to_f32(self.shift_right(entries, 24))
        }

        fn nibble_table(self, table: &[f32; 16]) -> [__m256i; 4] {
            let planes = super::byte_planes(table);
            each!(i in 4 => _mm256_broadcastsi128_si256(self.load_u8(&planes[i])))
        }

        fn lookup_nibbles(self, table: [__m256i; 4], index: __m128i) -> F32 {
            // Interleaving works within 128-bit halves, so deal the runs of four as 0, 2 and 1, 3.
            let index = _mm256_set_m128i(_mm_shuffle_epi32::<0b11_01>(index), _mm_shuffle_epi32::<0b10_00>(index));
            let bytes = each!(i in 4 => _mm256_shuffle_epi8(table[i], index));
            let [low, high] = each!(i in 2 => _mm256_unpacklo_epi8(bytes[2 * i], bytes[2 * i + 1]));
            self.with_bits(I32([_mm256_unpacklo_epi16(low, high), _mm256_unpackhi_epi16(low, high)]))
        }

        fn gather<const N: usize>(self, table: &[i32; N], index: I32) -> I32 {
            let index = index & self.splat_i32(const { super::index_mask(N) });
            // Sound: the mask keeps each index below the table's length.
            I32(each!(i in 2 => _mm256_i32gather_epi32::<4>(table.as_ptr(), index.0[i])))
        }
    }
}
