//! AVX-512 F, BW, DQ and VL, with or without VNNI: sixteen lanes in one register.

use core::arch::x86_64::*;
use core::mem::transmute;

use half::{bf16, f16};

use super::x86::{quad_of, shared_operations, token};
use super::{LANES, Simd};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Avx512<const VNNI: bool>(());

token!(Avx512<false>: "avx512f", "avx512bw", "avx512dq", "avx512vl");
token!(Avx512<true>: "avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vnni");

impl Avx512<true> {
    pub(super) fn without_vnni(self) -> Avx512<false> {
        Avx512(())
    }
}

floats!(F32([__m512; 1]) of f32 {
    _mm512_add_ps, _mm512_sub_ps, _mm512_mul_ps, _mm512_div_ps,
    |a, b, then, otherwise|
    min: _mm512_min_ps(a, b),
    max: _mm512_max_ps(a, b),
    floor: _mm512_roundscale_ps::<_MM_FROUND_FLOOR>(a),
    if_less: _mm512_mask_blend_ps(_mm512_cmp_ps_mask::<_CMP_LT_OQ>(a, b), otherwise, then),
});
floats!(F64([__m512d; 2]) of f64 {
    _mm512_add_pd, _mm512_sub_pd, _mm512_mul_pd, _mm512_div_pd,
    |a, b, then, otherwise|
    min: _mm512_min_pd(a, b),
    max: _mm512_max_pd(a, b),
    floor: _mm512_roundscale_pd::<_MM_FROUND_FLOOR>(a),
    if_less: _mm512_mask_blend_pd(_mm512_cmp_pd_mask::<_CMP_LT_OQ>(a, b), otherwise, then),
});
integers!(I32([__m512i; 1]) {
    _mm512_add_epi32, _mm512_sub_epi32, _mm512_mullo_epi32, _mm512_and_si512, _mm512_or_si512, _mm512_xor_si512,
});
pairs!(I16([__m512i; 1]) into I32 {
    _mm512_add_epi16, _mm512_mullo_epi16, _mm512_mulhrs_epi16, _mm512_min_epi16, _mm512_max_epi16,
    |a, b, then, otherwise, bits, table|
    shift_right: _mm512_sra_epi16(a, _mm_cvtsi32_si128(bits as i32)),
    if_less: _mm512_mask_blend_epi16(_mm512_cmplt_epi16_mask(a, b), otherwise, then),
    look_up_bytes: _mm512_shuffle_epi8(_mm512_broadcast_i32x4(table), a),
    dot: _mm512_madd_epi16(a, b),
});

impl<const VNNI: bool> Simd for Avx512<VNNI> {
    const DOT_SUMS: usize = 16;
    const PERMUTES_32: bool = true;

    type F32 = F32;
    type F64 = F64;
    type I32 = I32;
    type I16 = I16;
    type Mask = __mmask16;
    type NibbleTable = F32;

    shared_operations!();

    #[inline(always)]
    fn out_of_line<R>(self, body: impl FnOnce() -> R) -> R {
        // Each arm only spells out the type of `self`.
        if VNNI { Avx512::<true>(()).call(body) } else { Avx512::<false>(()).call(body) }
    }

    operations! {
        fn splat(self, value: f32) -> F32 {
            F32([_mm512_set1_ps(value)])
        }

        fn splat_f64(self, value: f64) -> F64 {
            F64([_mm512_set1_pd(value); 2])
        }

        fn splat_i32(self, value: i32) -> I32 {
            I32([_mm512_set1_epi32(value)])
        }

        fn load(self, values: &[f32; LANES]) -> F32 {
            // Sound: both types are 64 plain bytes.
            F32([transmute::<[f32; LANES], __m512>(*values)])
        }

        fn load_f16(self, values: &[f16; LANES]) -> F32 {
            // Sound: both types are 32 plain bytes.
            F32([_mm512_cvtph_ps(transmute::<[f16; LANES], __m256i>(*values))])
        }

        fn load_bf16(self, values: &[bf16; LANES]) -> F32 {
            // Sound: both types are 32 plain bytes.
            let words = _mm512_cvtepu16_epi32(transmute::<[bf16; LANES], __m256i>(*values));
            self.with_bits(I32([_mm512_slli_epi32::<16>(words)]))
        }

        fn load_f64(self, values: &[f64; LANES]) -> F64 {
            // Sound: both types are 128 plain bytes.
            F64(transmute::<[f64; LANES], [__m512d; 2]>(*values))
        }

        fn load_columns<const N: usize>(self, rows: &[[f32; N]; LANES], quad: usize) -> [F32; 4] {
            let fours = each!(i in 4 => {
                let [a, b, c, d] = each!(part in 4 => quad_of(&rows[4 * part + i], quad));
                _mm512_insertf32x8::<1>(_mm512_castps256_ps512(_mm256_set_m128(b, a)), _mm256_set_m128(d, c))
            });
            let columns = transpose_quads!(fours, _mm512_unpacklo_ps, _mm512_unpackhi_ps);
            each!(i in 4 => F32([columns[i]]))
        }

        fn unzip(self, a: F32, b: F32) -> [F32; 2] {
            let evens = self.shift_left(self.load_i32(&super::LANE_NUMBERS), 1);
            each!(i in 2 => F32([_mm512_permutex2var_ps(a.0[0], (evens + self.splat_i32(i as i32)).0[0], b.0[0])]))
        }

        fn sqrt(self, vector: F32) -> F32 {
            F32([_mm512_sqrt_ps(vector.0[0])])
        }

        fn to_array_f16(self, vector: F32) -> [f16; LANES] {
            // Sound: both types are 32 plain bytes.
            transmute::<__m256i, [f16; LANES]>(_mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(vector.0[0]))
        }

        fn to_array_u16(self, vector: I32) -> [u16; LANES] {
            // Sound: both types are 32 plain bytes.
            transmute::<__m256i, [u16; LANES]>(_mm512_cvtepi32_epi16(vector.0[0]))
        }

        fn to_bits(self, vector: F32) -> I32 {
            I32([_mm512_castps_si512(vector.0[0])])
        }

        fn with_bits(self, bits: I32) -> F32 {
            F32([_mm512_castsi512_ps(bits.0[0])])
        }

        fn to_pairs(self, vector: I32) -> I16 {
            I16(vector.0)
        }

        fn widen(self, vector: F32) -> F64 {
            let halves = [_mm512_castps512_ps256(vector.0[0]), _mm512_extractf32x8_ps::<1>(vector.0[0])];
            F64(each!(i in 2 => _mm512_cvtps_pd(halves[i])))
        }

        fn round_to_f32(self, vector: F64) -> F32 {
            let [low, high] = each!(i in 2 => _mm512_cvtpd_ps(vector.0[i]));
            F32([_mm512_insertf32x8::<1>(_mm512_castps256_ps512(low), high)])
        }

        fn truncate(self, vector: F32) -> I32 {
            I32([_mm512_cvttps_epi32(vector.0[0])])
        }

        fn i32_to_f32(self, vector: I32) -> F32 {
            F32([_mm512_cvtepi32_ps(vector.0[0])])
        }

        fn i32_to_f64(self, vector: I32) -> F64 {
            let halves = [_mm512_castsi512_si256(vector.0[0]), _mm512_extracti32x8_epi32::<1>(vector.0[0])];
            F64(each!(i in 2 => _mm512_cvtepi32_pd(halves[i])))
        }

        fn low_bits(self, vector: F64) -> I32 {
            let [low, high] = each!(i in 2 => _mm512_cvtepi64_epi32(_mm512_castpd_si512(vector.0[i])));
            I32([_mm512_inserti32x8::<1>(_mm512_castsi256_si512(low), high)])
        }

        fn widen_u8(self, vector: __m128i) -> I32 {
            I32([_mm512_cvtepu8_epi32(vector)])
        }

        fn narrow(self, vector: I32) -> __m128i {
            _mm512_cvtepi32_epi8(vector.0[0])
        }

        fn max_i32(self, a: I32, b: I32) -> I32 {
            I32([_mm512_max_epi32(a.0[0], b.0[0])])
        }

        fn max_u32(self, a: I32, b: I32) -> I32 {
            I32([_mm512_max_epu32(a.0[0], b.0[0])])
        }

        fn reduce_max_i32(self, vector: I32) -> i32 {
            _mm512_reduce_max_epi32(vector.0[0])
        }

        fn reduce_add_i32(self, vector: I32) -> i32 {
            _mm512_reduce_add_epi32(vector.0[0])
        }

        fn shift_left(self, vector: I32, count: u32) -> I32 {
            I32([_mm512_sllv_epi32(vector.0[0], _mm512_set1_epi32(count as i32))])
        }

        fn shift_right(self, vector: I32, count: u32) -> I32 {
            I32([_mm512_srav_epi32(vector.0[0], _mm512_set1_epi32(count as i32))])
        }

        fn shift_right_unsigned(self, vector: I32, count: u32) -> I32 {
            I32([_mm512_srlv_epi32(vector.0[0], _mm512_set1_epi32(count as i32))])
        }

        fn dot(self, sums: I32, activations: [u8; 4], weights: I32) -> I32 {
            let a = _mm512_set1_epi32(i32::from_le_bytes(activations));
            let w = weights.0[0];
            if VNNI {
                return I32([_mm512_dpbusd_epi32(sums.0[0], a, w)]);
            }
            // Even and odd bytes apart, in 16 bits each: multiplying the bytes themselves would saturate.
            let even = _mm512_and_si512(a, _mm512_set1_epi16(0xff));
            let odd = _mm512_srli_epi16::<8>(a);
            sums + I32([_mm512_madd_epi16(even, _mm512_srai_epi16::<8>(_mm512_slli_epi16::<8>(w)))])
                + I32([_mm512_madd_epi16(odd, _mm512_srai_epi16::<8>(w))])
        }

        fn greater(self, a: F32, b: F32) -> __mmask16 {
            _mm512_cmp_ps_mask::<_CMP_GT_OQ>(a.0[0], b.0[0])
        }

        fn increment_where(self, mask: __mmask16, vector: I32) -> I32 {
            I32([_mm512_mask_add_epi32(vector.0[0], mask, vector.0[0], _mm512_set1_epi32(1))])
        }

        fn invert_where(self, mask: __mmask16, vector: I32) -> I32 {
            I32([_mm512_mask_xor_epi32(vector.0[0], mask, vector.0[0], _mm512_set1_epi32(-1))])
        }

        fn lookup_4(self, table: &[f32; 4], index: I32) -> F32 {
            let [a, b, c, d] = *table;
            F32([_mm512_permutevar_ps(_mm512_setr4_ps(a, b, c, d), index.0[0])])
        }

        fn lookup_i8(self, table: &[i8; 16], index: I32) -> F32 {
            let floats = each!(i in 16 => f32::from(table[i]));
            self.lookup_32(bytemuck::must_cast_ref(&[floats; 2]), index)
        }

        fn nibble_table(self, table: &[f32; 16]) -> F32 {
            self.load(table)
        }

        fn lookup_nibbles(self, table: F32, index: __m128i) -> F32 {
            F32([_mm512_permutexvar_ps(_mm512_cvtepu8_epi32(index), table.0[0])])
        }

        fn lookup_bytes(self, table: &[f32; 256], index: &[u8; LANES]) -> F32 {
            // One permute looks up 32 entries, by the low five bits. The other three bits choose among eight of those.
            let index = _mm512_cvtepu8_epi32(self.load_u8(index));
            let rows = table.as_chunks().0;
            let rows = each!(i in 16 => self.load(&rows[i]).0[0]);
            let eighths = each!(i in 8 => _mm512_permutex2var_ps(rows[2 * i], index, rows[2 * i + 1]));
            let bit = each!(i in 4 => _mm512_test_epi32_mask(index, _mm512_set1_epi32(32 << i)));
            let quarters = each!(i in 4 => _mm512_mask_blend_ps(bit[0], eighths[2 * i], eighths[2 * i + 1]));
            let halves = each!(i in 2 => _mm512_mask_blend_ps(bit[1], quarters[2 * i], quarters[2 * i + 1]));
            F32([_mm512_mask_blend_ps(bit[2], halves[0], halves[1])])
        }

        fn lookup_32(self, table: &[f32; 32], index: I32) -> F32 {
            let [low, high] = each!(i in 2 => self.load(&table.as_chunks().0[i]).0[0]);
            F32([_mm512_permutex2var_ps(low, index.0[0], high)])
        }

        fn gather<const N: usize>(self, table: &[i32; N], index: I32) -> I32 {
            let index = index & self.splat_i32(const { super::index_mask(N) });
            // On Zen 4, two gathers of eight take about half as long as one of sixteen.
            let halves = [_mm512_castsi512_si256(index.0[0]), _mm512_extracti32x8_epi32::<1>(index.0[0])];
            // Sound: the mask keeps each index below the table's length.
            let [low, high] = each!(i in 2 => _mm256_i32gather_epi32::<4>(table.as_ptr(), halves[i]));
            I32([_mm512_inserti32x8::<1>(_mm512_castsi256_si512(low), high)])
        }
    }
}
