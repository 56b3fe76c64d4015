//! What AVX2 and AVX-512 share: tokens, streaming stores, and byte vectors, which fill one 128-bit register in both.

use core::arch::x86_64::{__cpuid, __m128, _mm_sfence};
use core::sync::atomic::{AtomicU32, Ordering};

/// Whether AMD made this CPU. The answer is kept, because in a virtual machine asking takes many microseconds.
pub(super) fn is_amd() -> bool {
    const UNKNOWN: u32 = 0;
    static MAKER: AtomicU32 = AtomicU32::new(UNKNOWN);
    // An enclave may not ask.
    if MAKER.load(Ordering::Relaxed) == UNKNOWN && !cfg!(target_env = "sgx") {
        MAKER.store(__cpuid(0).ebx, Ordering::Relaxed);
    }
    MAKER.load(Ordering::Relaxed) == u32::from_le_bytes(*b"Auth")
}

/// Gives a token its only constructor, which checks for these features, and its entry point.
macro_rules! token {
    ($name:ty: $($feature:tt),+) => {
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
                let _fence = super::x86::Fence;
                // SAFETY: `self` comes from `detect`, which found each of these features.
                unsafe { enter(self, kernel) }
            }

            #[inline(always)]
            fn call<R>(self, body: impl FnOnce() -> R) -> R {
                #[inline(never)]
                $(#[target_feature(enable = $feature)])+
                fn shared<R>(body: impl FnOnce() -> R) -> R {
                    body()
                }
                // SAFETY: `self` comes from `detect`, which found each of these features.
                unsafe { shared(body) }
            }
        }
    };
}

/// When dropped, waits for this thread's streaming stores.
pub(super) struct Fence;

impl Drop for Fence {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: SSE is part of x86-64.
        unsafe { _mm_sfence() }
    }
}

/// The `Simd` items that are the same in both.
macro_rules! shared_operations {
    () => {
        type U8 = __m128i;

        #[inline(always)]
        fn prefetch<T>(self, address: *const T) {
            // Into L2 only: a row that is fetched early would push the one in use out of L1.
            // SAFETY: SSE is part of x86-64, and a prefetch never faults, whatever the address.
            unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
        }

        #[inline(always)]
        unsafe fn stream<T: super::writer::Plain, const N: usize>(self, values: [T; N], target: &mut [T; N]) -> bool {
            let from = values.as_ptr();
            let to = target.as_mut_ptr();
            let size = size_of_val(target);
            // Rows of codes are seldom aligned for vectors.
            let word = if size_of::<T>() == 1 { 8 } else { super::writer::STREAMED_WORD };
            if !size.is_multiple_of(word) || !to.addr().is_multiple_of(word) {
                return false;
            }
            for index in 0..size / word {
                // SAFETY: the token proves AVX, and `run` ends each kernel with a `Fence`. Each word lies inside both
                // arrays, which are `Plain`, and is aligned in the target.
                unsafe {
                    let from = from.byte_add(index * word);
                    let to = to.byte_add(index * word);
                    match word {
                        8 => _mm_stream_si64(to.cast(), from.cast::<i64>().read_unaligned()),
                        _ => _mm256_stream_si256(to.cast(), from.cast::<__m256i>().read_unaligned()),
                    }
                }
            }
            true
        }

        operations! {
            fn load_u8(self, bytes: &[u8; LANES]) -> __m128i {
                // Sound: both types are 16 plain bytes.
                transmute::<[u8; LANES], __m128i>(*bytes)
            }

            fn to_array_u8(self, vector: __m128i) -> [u8; LANES] {
                // Sound: both types are 16 plain bytes.
                transmute::<__m128i, [u8; LANES]>(vector)
            }

            fn offset_u8(self, vector: __m128i, offset: u8) -> __m128i {
                _mm_add_epi8(vector, _mm_set1_epi8(offset.cast_signed()))
            }

            fn join_pairs(self, vector: __m128i, weights: [u8; 2]) -> __m128i {
                let pairs = _mm_maddubs_epi16(vector, _mm_set1_epi16(i16::from_le_bytes(weights)));
                _mm_packus_epi16(pairs, pairs)
            }

            fn split_pairs(self, vector: __m128i, shifts: [u32; 2], bits: u32) -> __m128i {
                let [first, second] = each!(i in 2 => _mm_srl_epi16(vector, _mm_cvtsi32_si128(shifts[i] as i32)));
                _mm_and_si128(_mm_unpacklo_epi8(first, second), _mm_set1_epi8((1 << bits) - 1))
            }

            fn lookup_u8(self, table: __m128i, index: __m128i) -> __m128i {
                _mm_shuffle_epi8(table, index)
            }
        }
    };
}

/// The four values from `4 * quad` of a row, in a register.
#[inline(always)]
pub(super) fn quad_of(row: &[f32], quad: usize) -> __m128 {
    bytemuck::must_cast(row.as_chunks::<4>().0[quad])
}

pub(super) use {shared_operations, token};
