//! The least and the greatest value.

use crate::error::check_finite;
use crate::executor::Divisible;
use crate::simd::{Kernel, LANES, Simd};
use crate::{Element, Executor, Result};

/// The least and the greatest of `values`, with -0 counted as +0. Both are 0 if there is no value.
///
/// # Errors
/// If a value is not finite.
pub fn min_max<T: Element>(values: &[T], executor: Executor) -> Result<(f32, f32)> {
    if let Some(extremes) = executor.run(Extremes(values)) {
        return Ok(extremes);
    }
    check_finite(values)?;
    Ok((0.0, 0.0))
}

/// Its output is `None` if there is no value, or one is not finite.
pub(crate) struct Extremes<'a, T>(pub &'a [T]);

impl<T: Element> Kernel for Extremes<'_, T> {
    type Output = Option<(f32, f32)>;

    fn scalar(self) -> Self::Output {
        let mut low = self.0.first()?.widen();
        let mut high = low;
        for x in self.0.iter().map(|x| x.widen()) {
            if !x.is_finite() {
                return None;
            }
            low = if x < low { x } else { low };
            high = if x > high { x } else { high };
        }
        // Adding 0 turns -0 into +0.
        Some((low + 0.0, high + 0.0))
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S) -> Self::Output {
        // The last sixteen values cover the short end, and seeing a value twice does no harm.
        let Some(last) = self.0.last_chunk() else { return self.scalar() };
        let last = simd.to_bits(T::load(simd, last));
        let vectors = self.0.as_chunks().0;
        // As signed integers, the greatest bits are the greatest value that is not negative, and as unsigned ones
        // the least that is. Infinity and NaN lie beyond both.
        let mut signed = last;
        let mut unsigned = last;
        for x in vectors {
            let bits = simd.to_bits(T::load(simd, x));
            signed = simd.max_i32(signed, bits);
            unsigned = simd.max_u32(unsigned, bits);
        }
        let mut high = simd.reduce_max_i32(signed);
        // Flipping the top bit makes a signed maximum find the unsigned one.
        let mut low = simd.reduce_max_i32(unsigned ^ simd.splat_i32(i32::MIN)) ^ i32::MIN;
        if low == high {
            // All have one sign, so the other end is the one with the least bits.
            let ones = simd.splat_i32(-1);
            let mut inverted = last ^ ones;
            for x in vectors {
                inverted = simd.max_i32(inverted, simd.to_bits(T::load(simd, x)) ^ ones);
            }
            let nearest_zero = !simd.reduce_max_i32(inverted);
            if low < 0 {
                high = nearest_zero;
            } else {
                low = nearest_zero;
            }
        }
        let low = f32::from_bits(low.cast_unsigned());
        let high = f32::from_bits(high.cast_unsigned());
        (low.is_finite() && high.is_finite()).then_some((low + 0.0, high + 0.0))
    }
}

impl<T: Element> Divisible for Extremes<'_, T> {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn granule(&self) -> usize {
        LANES
    }

    fn split_at(self, middle: usize) -> (Self, Self) {
        let (front, back) = self.0.split_at(middle);
        (Self(front), Self(back))
    }

    fn merge(front: Self::Output, back: Self::Output) -> Self::Output {
        let (front_low, front_high) = front?;
        let (back_low, back_high) = back?;
        Some((front_low.min(back_low), front_high.max(back_high)))
    }
}
