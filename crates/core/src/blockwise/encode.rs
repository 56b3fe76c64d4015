//! The encoder: its definition, and the vector kernel.

use super::Blockwise;
use super::buckets::Buckets;
use super::search::{Bisection, Quarters, Search};
use crate::Element;
use crate::executor::Divisible;
use crate::simd::{Kernel, LANES, Simd, padded};

/// The vector kernel finds the maxima of about this many values, then codes them from the L1 cache.
/// Apart, the two loops hide the latency of each block's reduction and division.
const SPAN_VALUES: usize = 1024;

/// The floor, which is bitsandbytes', keeps the reciprocal finite.
#[inline(always)]
fn reciprocal(absmax: f32) -> f32 {
    1.0 / absmax.max(1e-38)
}

/// Its output is whether every value was finite.
pub(super) struct Encode<'a, T> {
    pub scheme: &'a Blockwise<'a>,
    pub buckets: Option<&'a Buckets>,
    pub values: &'a [T],
    pub codes: &'a mut [u8],
    pub absmax: &'a mut [f32],
}

impl<T: Element> Kernel for Encode<'_, T> {
    type Output = bool;

    fn scalar(self) -> bool {
        let Blockwise { codebook, block_size, .. } = *self.scheme;
        let blocks =
            self.values.chunks(block_size).zip(self.codes.chunks_mut(self.scheme.codes_len(block_size)));
        for ((block, codes), absmax) in blocks.zip(self.absmax) {
            *absmax = largest_magnitude(block);
            if !absmax.is_finite() {
                return false;
            }
            let scale = reciprocal(*absmax);
            let code = |x: &T| codebook.nearest((x.widen() * scale).clamp(-1.0, 1.0));
            if codebook.bits() == 8 {
                for (byte, x) in codes.iter_mut().zip(block) {
                    *byte = code(x);
                }
            } else {
                for (byte, pair) in codes.iter_mut().zip(block.chunks(2)) {
                    let second = pair.get(1).copied().unwrap_or_default();
                    *byte = (code(&pair[0]) << 4) | code(&second);
                }
            }
        }
        true
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S) -> bool {
        let codebook = self.scheme.codebook;
        match (codebook.nibbles(), self.buckets) {
            (Some(_), _) if S::PERMUTES_32 => self.with_search(simd, &Bisection::<4>::new(codebook)),
            (Some(codes), _) => self.with_search(simd, &Quarters::new(codebook, codes)),
            (None, Some(buckets)) => self.with_search(simd, buckets),
            (None, None) => self.with_search(simd, &Bisection::<8>::new(codebook)),
        }
    }
}

impl<T: Element> Encode<'_, T> {
    #[inline(always)]
    fn with_search<S: Simd, const BYTES: usize>(self, simd: S, search: &impl Search<BYTES>) -> bool {
        let block_size = self.scheme.block_size;
        let span_blocks = SPAN_VALUES.div_ceil(block_size);
        let span_values = span_blocks * block_size;
        let block_bytes = self.scheme.codes_len(block_size);
        let spans = self.values.chunks(span_values).zip(self.codes.chunks_mut(span_blocks * block_bytes));
        for ((values, codes), absmax) in spans.zip(self.absmax.chunks_mut(span_blocks)) {
            if !(Absmax { block_size, values, absmax }).vector(simd) {
                return false;
            }
            let blocks = values.chunks(block_size).zip(codes.chunks_mut(block_bytes));
            for ((block, codes), &absmax) in blocks.zip(&*absmax) {
                let scale = simd.splat(reciprocal(absmax));
                let (vectors, rest) = block.as_chunks::<LANES>();
                let (whole, rest_codes) = codes.split_at_mut(vectors.len() * BYTES);
                let whole = whole.as_chunks_mut().0;
                // Bisection in registers is a long chain of steps, so there four vectors go at a time.
                let fours = if S::PERMUTES_32 { vectors.len() / 4 } else { 0 };
                for (x, codes) in vectors.as_chunks::<4>().0[..fours].iter().zip(whole.as_chunks_mut::<4>().0)
                {
                    *codes = search.codes_of_four(
                        simd,
                        each!(i in 4 => {
                            simd.prefetch(x[i].as_ptr().wrapping_add(span_values));
                            T::load(simd, &x[i]) * scale
                        }),
                    );
                }
                for (x, codes) in vectors.iter().zip(whole).skip(4 * fours) {
                    simd.prefetch(x.as_ptr().wrapping_add(span_values));
                    *codes = search.codes(simd, T::load(simd, x) * scale);
                }
                if !rest.is_empty() {
                    let codes = search.codes(simd, T::load(simd, &padded(rest)) * scale);
                    rest_codes.copy_from_slice(&codes[..rest_codes.len()]);
                }
            }
        }
        true
    }
}

impl<T: Element> Divisible for Encode<'_, T> {
    fn len(&self) -> usize {
        self.values.len()
    }

    fn granule(&self) -> usize {
        self.scheme.block_size
    }

    fn split_at(self, middle: usize) -> (Self, Self) {
        let Self { scheme, buckets, .. } = self;
        let (values, later_values) = self.values.split_at(middle);
        let (codes, later_codes) = self.codes.split_at_mut(scheme.codes_len(middle));
        let (absmax, later_absmax) = self.absmax.split_at_mut(scheme.absmax_len(middle));
        (
            Self { scheme, buckets, values, codes, absmax },
            Self { scheme, buckets, values: later_values, codes: later_codes, absmax: later_absmax },
        )
    }

    fn merge(front: bool, back: bool) -> bool {
        front && back
    }
}

/// Compares bits, which order like the magnitudes, so that NaN comes out on top and is noticed.
fn largest_magnitude<T: Element>(block: &[T]) -> f32 {
    f32::from_bits(block.iter().map(|x| x.widen().abs().to_bits()).max().unwrap_or(0))
}

/// Its output is whether every value was finite.
pub(super) struct Absmax<'a, T> {
    pub block_size: usize,
    pub values: &'a [T],
    pub absmax: &'a mut [f32],
}

impl<T: Element> Kernel for Absmax<'_, T> {
    type Output = bool;

    fn scalar(self) -> bool {
        for (block, absmax) in self.values.chunks(self.block_size).zip(self.absmax) {
            *absmax = largest_magnitude(block);
            if !absmax.is_finite() {
                return false;
            }
        }
        true
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S) -> bool {
        let mut finite = true;
        for (block, absmax) in self.values.chunks(self.block_size).zip(self.absmax) {
            let (vectors, rest) = block.as_chunks();
            let mut largest = simd.splat_i32(0);
            for x in vectors {
                largest = simd.max_i32(largest, simd.magnitude_bits(T::load(simd, x)));
            }
            if !rest.is_empty() {
                largest = simd.max_i32(largest, simd.magnitude_bits(T::load(simd, &padded(rest))));
            }
            *absmax = f32::from_bits(simd.reduce_max_i32(largest).cast_unsigned());
            finite &= absmax.is_finite();
        }
        finite
    }
}

impl<T: Element> Divisible for Absmax<'_, T> {
    fn len(&self) -> usize {
        self.values.len()
    }

    fn granule(&self) -> usize {
        self.block_size
    }

    fn split_at(self, middle: usize) -> (Self, Self) {
        let block_size = self.block_size;
        let (values, later_values) = self.values.split_at(middle);
        let (absmax, later_absmax) = self.absmax.split_at_mut(middle / block_size);
        (Self { block_size, values, absmax }, Self { block_size, values: later_values, absmax: later_absmax })
    }

    fn merge(front: bool, back: bool) -> bool {
        front && back
    }
}
