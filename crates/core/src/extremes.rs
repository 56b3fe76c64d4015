//! The least and the greatest value.

use crate::error::check_finite;
use crate::executor::Divisible;
use crate::simd::{Floats, Kernel, LANES, Simd};
use crate::{Element, Executor, Result};

/// The least and the greatest of `values`, with -0 counted as +0. Both are 0 if there is no value.
///
/// # Errors
/// If a value is not finite.
pub fn min_max<T: Element>(values: &[T], executor: Executor) -> Result<(f32, f32)> {
    match executor.run(Extremes(values)) {
        Some(extremes) => Ok(extremes),
        None => check_finite(values).map(|()| (0.0, 0.0)),
    }
}

/// Its output is `None` if there is no value, or one is not finite.
pub(crate) struct Extremes<'a, T>(pub &'a [T]);

impl<T: Element> Kernel for Extremes<'_, T> {
    type Output = Option<(f32, f32)>;

    fn scalar(self) -> Self::Output {
        let (mut low, mut high) = (self.0.first()?.widen(), self.0[0].widen());
        for x in self.0.iter().map(|x| x.widen()) {
            if !x.is_finite() {
                return None;
            }
            low = if x < low { x } else { low };
            high = if x > high { x } else { high };
        }
        Some((low + 0.0, high + 0.0))
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S) -> Self::Output {
        // The last sixteen values cover the short end, and seeing a value twice does no harm.
        let Some(last) = self.0.last_chunk() else { return self.scalar() };
        let last = T::load(simd, last);
        let (mut low, mut high, mut largest) = (last, last, simd.magnitude_bits(last));
        for x in self.0.as_chunks().0 {
            let x = T::load(simd, x);
            (low, high, largest) = (low.min(x), high.max(x), simd.max_i32(largest, simd.magnitude_bits(x)));
        }
        let finite = f32::from_bits(simd.reduce_max_i32(largest).cast_unsigned()).is_finite();
        finite.then_some((0.0 - reduce_max(simd, simd.splat(0.0) - low), reduce_max(simd, high) + 0.0))
    }
}

/// Flipping the magnitude of negative floats makes their bits order like them, and flips it back.
#[inline(always)]
fn reduce_max<S: Simd>(simd: S, vector: S::F32) -> f32 {
    let bits = simd.to_bits(vector);
    let key = simd.reduce_max_i32(bits ^ (simd.shift_right(bits, 31) & simd.splat_i32(i32::MAX)));
    f32::from_bits((key ^ (key >> 31 & i32::MAX)).cast_unsigned())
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
        front.zip(back).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)))
    }
}
