//! Affine 8-bit quantization, as in FBGEMM and PyTorch: a value is `(code - zero_point) * scale`.
//!
//! [`Affine`] holds the two numbers. [`Packing`] quantizes a matrix into the tiles and row sums that
//! [`gemm`](crate::gemm) multiplies.
//!
//! ```
//! use fewbits::affine::{Affine, Calibration};
//! use fewbits::{Executor, min_max};
//!
//! let x = [-1.0_f32, 0.0, 0.5, 4.1];
//! let (min, max) = min_max(&x, Executor::new())?;
//! let affine = Affine::<u8>::choose(min, max, Calibration::new())?;
//! assert_eq!((affine.scale(), affine.zero_point()), (0.02, 50));
//!
//! let mut codes = [0; 4];
//! affine.encode(&x, &mut codes, Executor::new())?;
//! assert_eq!(codes, [0, 50, 75, 255]);
//! # Ok::<(), fewbits::Error>(())
//! ```

mod channels;
mod choose;
mod kernel;
mod pack;
mod tiles;

use core::fmt::Debug;

pub use choose::Calibration;
pub use pack::Matrix;
pub use tiles::{Packing, Tile, TileShape};

use crate::error::{check_length, check_parameter};
use crate::rows::{InRows, RUN};
use crate::simd::Writer;
use crate::{Element, Executor, Result};

/// [`u8`] or [`i8`]. It is sealed, so no other crate can implement it:
///
/// ```compile_fail,E0277
/// #[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
/// #[repr(transparent)]
/// struct Mine(u8);
///
/// impl From<Mine> for i32 {
///     fn from(code: Mine) -> i32 {
///         code.0.into()
///     }
/// }
///
/// impl fewbits::affine::Code for Mine {}
/// ```
pub trait Code: sealed::Limits + bytemuck::Pod + Debug + Into<i32> + Send + Sync {}

impl Code for u8 {}
impl Code for i8 {}

mod sealed {
    pub trait Limits {
        /// The greatest code is 255 more.
        const LEAST: i32;
    }

    impl Limits for u8 {
        const LEAST: i32 = 0;
    }

    impl Limits for i8 {
        const LEAST: i32 = -128;
    }
}

/// How a value gets its code. Both saturate, and round ties to even.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rounding {
    /// `round(x * (1 / scale)) + zero_point`: today's FBGEMM and PyTorch.
    #[default]
    BeforeZeroPoint,
    /// `round(x / scale + zero_point)`: the portable code of FBGEMM in 2018.
    AfterZeroPoint,
}

/// A scale and a zero point, for codes of type `Q`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Affine<Q> {
    scale: f32,
    zero_point: Q,
    rounding: Rounding,
}

/// Each code stands for itself.
impl<Q: Code> Default for Affine<Q> {
    fn default() -> Self {
        Self { scale: 1.0, zero_point: Q::zeroed(), rounding: Rounding::default() }
    }
}

impl<Q: Code> Affine<Q> {
    /// Codes that are `scale` apart, with `zero_point` for 0.
    ///
    /// # Errors
    /// Unless `scale` is positive, and both it and its reciprocal are finite.
    pub fn new(scale: f32, zero_point: Q) -> Result<Self> {
        let usable = scale > 0.0 && scale.is_finite() && (1.0 / scale).is_finite();
        check_parameter(usable, "the scale", scale.into(), "positive and finite, with a finite reciprocal")?;
        Ok(Self { scale, zero_point, rounding: Rounding::default() })
    }

    /// Encodes with `rounding`.
    #[must_use]
    pub fn with_rounding(self, rounding: Rounding) -> Self {
        Self { rounding, ..self }
    }

    /// The distance between the values of neighbouring codes.
    pub fn scale(&self) -> f32 {
        self.scale
    }

    /// The code of 0.
    pub fn zero_point(&self) -> Q {
        self.zero_point
    }

    /// Writes the code of each value.
    ///
    /// # Errors
    /// If a value is not finite, or the lengths differ.
    pub fn encode<T: Element>(&self, values: &[T], codes: &mut [Q], executor: Executor) -> Result<()> {
        check_length("codes", codes.len(), values.len())?;
        let buffers = (InRows(values, RUN), InRows(bytemuck::cast_slice_mut(codes), RUN));
        let encode = kernel::EncodeRuns { quantizer: self.quantizer(), writer: Writer::new(values.len()) };
        executor.for_rows(&encode, values.len().div_ceil(RUN), RUN, buffers)
    }

    /// Writes the value of each code.
    ///
    /// # Errors
    /// If the lengths differ.
    pub fn decode(&self, codes: &[Q], values: &mut [f32], executor: Executor) -> Result<()> {
        check_length("values", values.len(), codes.len())?;
        let buffers = (InRows(bytemuck::cast_slice(codes), RUN), InRows(values, RUN));
        let decode = kernel::Decode { quantizer: self.quantizer(), writer: Writer::new(codes.len()) };
        executor.for_rows(&decode, codes.len().div_ceil(RUN), RUN, buffers)
    }

    fn quantizer(&self) -> kernel::Quantizer {
        let Self { scale, zero_point, rounding } = *self;
        kernel::Quantizer {
            scale,
            inverse: 1.0 / scale,
            zero_point: zero_point.into(),
            least: Q::LEAST,
            rounding,
        }
    }
}
