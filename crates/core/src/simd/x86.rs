//! What AVX2 and AVX-512 share: tokens, and byte vectors, which fill one 128-bit register in both.

/// Defines a token that exists only on CPUs with these features, and its entry point.
macro_rules! token {
    ($name:ident: $($feature:tt),+) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub struct $name(());

        impl $name {
            pub(super) fn detect() -> Option<Self> {
                cpufeatures::new!(features, $($feature),+);
                features::get().then_some(Self(()))
            }

            pub(super) fn run<K: super::Kernel>(self, kernel: K) -> K::Output {
                $(#[target_feature(enable = $feature)])+
                fn enter<K: super::Kernel>(simd: $name, kernel: K) -> K::Output {
                    kernel.vector(simd)
                }
                // SAFETY: `self` comes from `detect`, which found each of these features.
                unsafe { enter(self, kernel) }
            }
        }
    };
}

/// The `Simd` items on byte vectors.
macro_rules! byte_operations {
    () => {
        type U8 = __m128i;

        #[inline(always)]
        fn prefetch<T>(self, address: *const T) {
            // SAFETY: SSE is part of x86-64, and a prefetch never faults, whatever the address.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
        }

        operations! {
            fn load_u8(self, bytes: &[u8; LANES]) -> __m128i {
                // Sound: both types are 16 plain bytes.
                transmute::<[u8; LANES], __m128i>(*bytes)
            }

            fn load_nibbles(self, bytes: &[u8; LANES / 2]) -> __m128i {
                let packed = _mm_cvtsi64_si128(i64::from_le_bytes(*bytes));
                _mm_and_si128(_mm_unpacklo_epi8(_mm_srli_epi16::<4>(packed), packed), _mm_set1_epi8(0x0f))
            }

            fn to_array_u8(self, vector: __m128i) -> [u8; LANES] {
                // Sound: both types are 16 plain bytes.
                transmute::<__m128i, [u8; LANES]>(vector)
            }

            fn to_nibbles(self, vector: __m128i) -> [u8; LANES / 2] {
                let pairs = _mm_maddubs_epi16(vector, _mm_set1_epi16(i16::from_le_bytes([16, 1])));
                _mm_cvtsi128_si64(_mm_packus_epi16(pairs, pairs)).to_le_bytes()
            }

            fn lookup_u8(self, table: __m128i, index: __m128i) -> __m128i {
                _mm_shuffle_epi8(table, index)
            }
        }
    };
}

pub(super) use {byte_operations, token};
