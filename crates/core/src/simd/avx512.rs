//! AVX-512 F, BW, DQ and VL: sixteen lanes in one register.

use core::arch::x86_64::*;
use core::mem::transmute;

use half::{bf16, f16};

use super::x86::{byte_operations, token};
use super::{LANES, Simd};

token!(Avx512: "avx512f", "avx512bw", "avx512dq", "avx512vl");

vector!(F32([__m512; 1]) { Sub::sub => _mm512_sub_ps, Mul::mul => _mm512_mul_ps });
vector!(F64([__m512d; 2]) { Add::add => _mm512_add_pd, Mul::mul => _mm512_mul_pd });
vector!(I32([__m512i; 1]) {
    Add::add => _mm512_add_epi32,
    Sub::sub => _mm512_sub_epi32,
    BitAnd::bitand => _mm512_and_si512,
});

impl Simd for Avx512 {
    type F32 = F32;
    type F64 = F64;
    type I32 = I32;
    type Mask = __mmask16;
    type NibbleTable = F32;

    byte_operations!();

    operations! {
        fn splat(self, value: f32) -> F32 {
            F32([_mm512_set1_ps(value)])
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

        fn to_array(self, vector: F32) -> [f32; LANES] {
            // Sound: both types are 64 plain bytes.
            transmute::<__m512, [f32; LANES]>(vector.0[0])
        }

        fn to_array_f64(self, vector: F64) -> [f64; LANES] {
            // Sound: both types are 128 plain bytes.
            transmute::<[__m512d; 2], [f64; LANES]>(vector.0)
        }

        fn to_bits(self, vector: F32) -> I32 {
            I32([_mm512_castps_si512(vector.0[0])])
        }

        fn with_bits(self, bits: I32) -> F32 {
            F32([_mm512_castsi512_ps(bits.0[0])])
        }

        fn widen(self, vector: F32) -> F64 {
            let halves = [_mm512_castps512_ps256(vector.0[0]), _mm512_extractf32x8_ps::<1>(vector.0[0])];
            F64(each!(i in 2 => _mm512_cvtps_pd(halves[i])))
        }

        fn narrow(self, vector: I32) -> __m128i {
            _mm512_cvtepi32_epi8(vector.0[0])
        }

        fn max_i32(self, a: I32, b: I32) -> I32 {
            I32([_mm512_max_epi32(a.0[0], b.0[0])])
        }

        fn reduce_max_i32(self, vector: I32) -> i32 {
            _mm512_reduce_max_epi32(vector.0[0])
        }

        fn shift_left(self, vector: I32, count: u32) -> I32 {
            I32([_mm512_sllv_epi32(vector.0[0], _mm512_set1_epi32(count as i32))])
        }

        fn shift_right(self, vector: I32, count: u32) -> I32 {
            I32([_mm512_srav_epi32(vector.0[0], _mm512_set1_epi32(count as i32))])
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

        fn nibble_table(self, table: &[f32; 16]) -> F32 {
            self.load(table)
        }

        fn lookup_nibbles(self, table: F32, index: __m128i) -> F32 {
            F32([_mm512_permutexvar_ps(_mm512_cvtepu8_epi32(index), table.0[0])])
        }

        fn lookup_bytes(self, table: &[f32; 256], index: &[u8; LANES]) -> F32 {
            // Sound: a byte is below the table's length.
            F32([_mm512_i32gather_ps::<4>(_mm512_cvtepu8_epi32(self.load_u8(index)), table.as_ptr())])
        }

        fn gather<const N: usize>(self, table: &[i32; N], index: I32) -> I32 {
            let index = index & self.splat_i32(const { super::index_mask(N) });
            // Sound: the mask keeps each index below the table's length.
            I32([_mm512_i32gather_epi32::<4>(index.0[0], table.as_ptr())])
        }
    }
}
