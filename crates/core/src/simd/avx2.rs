//! AVX2 with F16C: sixteen lanes in two registers.

use core::arch::x86_64::*;
use core::mem::transmute;

use half::{bf16, f16};

use super::x86::{byte_operations, token};
use super::{LANES, Simd};

token!(Avx2: "avx2", "f16c");

vector!(F32([__m256; 2]) { Sub::sub => _mm256_sub_ps, Mul::mul => _mm256_mul_ps });
vector!(F64([__m256d; 4]) { Add::add => _mm256_add_pd, Mul::mul => _mm256_mul_pd });
vector!(I32([__m256i; 2]) {
    Add::add => _mm256_add_epi32,
    Sub::sub => _mm256_sub_epi32,
    BitAnd::bitand => _mm256_and_si256,
});

impl Simd for Avx2 {
    type F32 = F32;
    type F64 = F64;
    type I32 = I32;
    /// All ones in a chosen lane.
    type Mask = I32;
    /// Byte `i` of every entry is in register `i`, twice.
    type NibbleTable = [__m256i; 4];

    byte_operations!();

    operations! {
        fn splat(self, value: f32) -> F32 {
            F32([_mm256_set1_ps(value); 2])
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

        fn to_array(self, vector: F32) -> [f32; LANES] {
            // Sound: both types are 64 plain bytes.
            transmute::<[__m256; 2], [f32; LANES]>(vector.0)
        }

        fn to_array_f64(self, vector: F64) -> [f64; LANES] {
            // Sound: both types are 128 plain bytes.
            transmute::<[__m256d; 4], [f64; LANES]>(vector.0)
        }

        fn to_bits(self, vector: F32) -> I32 {
            I32(each!(i in 2 => _mm256_castps_si256(vector.0[i])))
        }

        fn with_bits(self, bits: I32) -> F32 {
            F32(each!(i in 2 => _mm256_castsi256_ps(bits.0[i])))
        }

        fn widen(self, vector: F32) -> F64 {
            // Sound: both types are 64 plain bytes.
            let quarters = transmute::<[__m256; 2], [__m128; 4]>(vector.0);
            F64(each!(i in 4 => _mm256_cvtps_pd(quarters[i])))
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

        fn reduce_max_i32(self, vector: I32) -> i32 {
            let eight = _mm256_max_epi32(vector.0[0], vector.0[1]);
            let four = _mm_max_epi32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256::<1>(eight));
            let two = _mm_max_epi32(four, _mm_shuffle_epi32::<0b11_10>(four));
            _mm_cvtsi128_si32(_mm_max_epi32(two, _mm_shuffle_epi32::<0b01>(two)))
        }

        fn shift_left(self, vector: I32, count: u32) -> I32 {
            I32(each!(i in 2 => _mm256_sllv_epi32(vector.0[i], _mm256_set1_epi32(count as i32))))
        }

        fn shift_right(self, vector: I32, count: u32) -> I32 {
            I32(each!(i in 2 => _mm256_srav_epi32(vector.0[i], _mm256_set1_epi32(count as i32))))
        }

        fn greater(self, a: F32, b: F32) -> I32 {
            self.to_bits(F32(each!(i in 2 => _mm256_cmp_ps::<_CMP_GT_OQ>(a.0[i], b.0[i]))))
        }

        fn increment_where(self, mask: I32, vector: I32) -> I32 {
            vector - mask
        }

        fn invert_where(self, mask: I32, vector: I32) -> I32 {
            I32(each!(i in 2 => _mm256_xor_si256(vector.0[i], mask.0[i])))
        }

        fn lookup_4(self, table: &[f32; 4], index: I32) -> F32 {
            let [a, b, c, d] = *table;
            let table = _mm256_setr_ps(a, b, c, d, a, b, c, d);
            F32(each!(i in 2 => _mm256_permutevar_ps(table, index.0[i])))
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

        fn lookup_bytes(self, table: &[f32; 256], index: &[u8; LANES]) -> F32 {
            let index = self.load_u8(index);
            let halves = [index, _mm_unpackhi_epi64(index, index)];
            // Sound: a byte is below the table's length.
            F32(each!(i in 2 => _mm256_i32gather_ps::<4>(table.as_ptr(), _mm256_cvtepu8_epi32(halves[i]))))
        }

        fn gather<const N: usize>(self, table: &[i32; N], index: I32) -> I32 {
            let index = index & self.splat_i32(const { super::index_mask(N) });
            // Sound: the mask keeps each index below the table's length.
            I32(each!(i in 2 => _mm256_i32gather_epi32::<4>(table.as_ptr(), index.0[i])))
        }
    }
}
