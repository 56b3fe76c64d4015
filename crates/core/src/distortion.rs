//! How far decoded values are from the originals.

use core::ops::AddAssign;

use crate::error::check_length;
use crate::executor::Divisible;
use crate::simd::{Floats, Kernel, LANES, Simd, padded};
use crate::{Element, Executor, Result};

/// The error of a quantization. Add two with `+=` to get that of their values together.
///
/// ```
/// use fewbits::{Distortion, Executor};
///
/// let error = Distortion::between(&[3.0_f32, 4.0], &[3.0, 4.5], Executor::new())?;
/// assert_eq!((error.max_error(), error.snr_db()), (0.5, 20.0));
/// # Ok::<(), fewbits::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Distortion {
    count: u64,
    signal: f64,
    noise: f64,
    max_error: f32,
}

impl Distortion {
    /// Compares two slices of finite values. Differences are taken in `f32`, and summed in `f64`.
    ///
    /// # Errors
    /// If their lengths differ.
    pub fn between<T: Element>(original: &[T], decoded: &[f32], executor: Executor) -> Result<Self> {
        check_length("decoded", decoded.len(), original.len())?;
        Ok(executor.run(Compare { original, decoded }))
    }

    /// The root of the mean squared error; 0 for no values.
    pub fn rmse(&self) -> f64 {
        libm::sqrt(self.noise / self.count.max(1) as f64)
    }

    /// The ratio of signal to noise in decibels; infinite where there is no error.
    pub fn snr_db(&self) -> f64 {
        if self.noise == 0.0 { f64::INFINITY } else { 10.0 * libm::log10(self.signal / self.noise) }
    }

    /// The largest absolute error.
    pub fn max_error(&self) -> f32 {
        self.max_error
    }

    /// As if each value stood for `factor` values like it, as those of a sample do.
    #[must_use]
    pub fn weighted(self, factor: f64) -> Self {
        let count = libm::round(self.count as f64 * factor) as u64;
        Self { count, signal: self.signal * factor, noise: self.noise * factor, ..self }
    }

    fn from_lanes(count: usize, signal: [f64; LANES], noise: [f64; LANES], max_error: f32) -> Self {
        Self { count: count as u64, signal: signal.iter().sum(), noise: noise.iter().sum(), max_error }
    }
}

impl AddAssign for Distortion {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.signal += other.signal;
        self.noise += other.noise;
        self.max_error = self.max_error.max(other.max_error);
    }
}

struct Compare<'a, T> {
    original: &'a [T],
    decoded: &'a [f32],
}

impl<T: Element> Kernel for Compare<'_, T> {
    type Output = Distortion;

    fn scalar(self) -> Distortion {
        let mut signal = [0.0; LANES];
        let mut noise = [0.0; LANES];
        let mut max_error = 0.0_f32;
        for (index, (x, y)) in self.original.iter().zip(self.decoded).enumerate() {
            let x = x.widen();
            let error = x - y;
            signal[index % LANES] += f64::from(x) * f64::from(x);
            noise[index % LANES] += f64::from(error) * f64::from(error);
            max_error = max_error.max(error.abs());
        }
        Distortion::from_lanes(self.original.len(), signal, noise, max_error)
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S) -> Distortion {
        let (original, original_rest) = self.original.as_chunks();
        let (decoded, decoded_rest) = self.decoded.as_chunks();
        let zero = simd.splat_f64(0.0);
        let mut sums = Sums { signal: zero, noise: zero, max_error: simd.splat_i32(0) };
        for (x, y) in original.iter().zip(decoded) {
            sums.add(simd, x, y);
        }
        sums.add(simd, &padded(original_rest), &padded(decoded_rest));
        let max_error = f32::from_bits(simd.reduce_max_i32(sums.max_error).cast_unsigned());
        let signal = sums.signal.to_array();
        let noise = sums.noise.to_array();
        Distortion::from_lanes(self.original.len(), signal, noise, max_error)
    }
}

struct Sums<S: Simd> {
    signal: S::F64,
    noise: S::F64,
    max_error: S::I32,
}

impl<S: Simd> Sums<S> {
    #[inline(always)]
    fn add<T: Element>(&mut self, simd: S, original: &[T; LANES], decoded: &[f32; LANES]) {
        let x = T::load(simd, original);
        let error = x - simd.load(decoded);
        self.max_error = simd.max_i32(self.max_error, simd.magnitude_bits(error));
        let x = simd.widen(x);
        let error = simd.widen(error);
        self.signal = self.signal + x * x;
        self.noise = self.noise + error * error;
    }
}

impl<T: Element> Divisible for Compare<'_, T> {
    fn len(&self) -> usize {
        self.original.len()
    }

    fn granule(&self) -> usize {
        LANES
    }

    fn split_at(self, middle: usize) -> (Self, Self) {
        let (original, later_original) = self.original.split_at(middle);
        let (decoded, later_decoded) = self.decoded.split_at(middle);
        (Self { original, decoded }, Self { original: later_original, decoded: later_decoded })
    }

    fn merge(mut front: Distortion, back: Distortion) -> Distortion {
        front += back;
        front
    }
}
