//! Stores that go past the cache, for outputs that it could not hold anyway.
//!
//! An ordinary store first reads its cache line from memory. A streaming one does not, which halves the traffic.

use core::marker::PhantomData;

use super::{LANES, Simd, ahead, store_some};
use crate::Float;

/// As `f32`, this many values fill the last cache of a Zen core.
const LEAST_STREAMED: usize = 1 << 23;

/// Each ordinary store among streaming ones costs a trip to memory, so they must be this many values apart.
const LEAST_STRETCH: usize = 1024;

/// Floats are streamed in aligned words of this many bytes. In smaller ones they gain too little.
pub(super) const STREAMED_WORD: usize = 32;

/// Types whose bytes [`Simd::stream`] may read as integers.
///
/// # Safety
/// The type has no padding and no pointer.
pub unsafe trait Plain: Copy {}

// SAFETY: it is one initialized byte.
unsafe impl Plain for u8 {}
// SAFETY: `Float` is sealed, and each of its four types is a number with no other bytes.
unsafe impl<T: Float> Plain for T {}

/// How a kernel stores whole vectors.
///
/// Nothing may touch streamed memory until the fence that ends each kernel. So a writer is made before the kernel runs,
/// and keeps each target borrowed for all of `'a`.
#[derive(Clone, Copy)]
pub(crate) struct Writer<'a> {
    streams: bool,
    targets: PhantomData<&'a mut &'a ()>,
}

impl<'a> Writer<'a> {
    pub const CACHED: Self = Self { streams: false, targets: PhantomData };

    /// For a call on `count` values.
    #[inline]
    pub fn new(count: usize) -> Self {
        Self::in_stretches(count, count)
    }

    /// For one that stores the short end of each row in another way.
    #[inline]
    pub fn in_rows(count: usize, width: usize) -> Self {
        Self::in_stretches(count, if width.is_multiple_of(LANES) { count } else { width })
    }

    /// For one that stores something else after every `stretch` values.
    #[inline]
    pub fn in_stretches(count: usize, stretch: usize) -> Self {
        Self {
            streams: count >= LEAST_STREAMED && stretch >= LEAST_STRETCH && streaming_pays(),
            ..Self::CACHED
        }
    }

    /// Hints that the floats at this address will be written soon.
    #[inline(always)]
    pub fn prefetch<S: Simd, T>(self, simd: S, address: *const T) {
        if !(self.streams && address.addr().is_multiple_of(STREAMED_WORD)) {
            simd.prefetch(address);
        }
    }

    #[inline(always)]
    pub fn write<S: Simd, T: Plain, const N: usize>(self, simd: S, values: [T; N], target: &'a mut [T; N]) {
        // SAFETY: only a running kernel has a token, and it ends before `'a` does.
        let streamed = self.streams && unsafe { simd.stream(values, target) };
        if !streamed {
            *target = values;
        }
    }

    /// Writes the first `count` values to the start of `rest`, and cuts that off.
    #[inline(always)]
    pub fn write_next<S: Simd, T: Plain>(
        self,
        simd: S,
        values: [T; LANES],
        count: usize,
        rest: &mut &'a mut [T],
    ) {
        let target = rest.split_off_mut(..count).expect("the row has room");
        self.prefetch(simd, ahead(target));
        match count {
            LANES => self.write(simd, values, &mut target.as_chunks_mut().0[0]),
            _ => store_some(values, target),
        }
    }
}

/// It has only been measured on AMD's CPUs, and one core of Intel's servers is reported to stream slowly.
#[inline]
fn streaming_pays() -> bool {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    return super::x86::is_amd();
    #[cfg(not(all(target_arch = "x86_64", target_feature = "sse2")))]
    false
}
