//! The float types that kernels read, and the two that they compute in.
//!
//! The hidden items are the SIMD layer's.

use core::fmt::Debug;
use core::ops::{Add, Div, Mul, Sub};

use half::{bf16, f16};

use crate::elements::Elements;
use crate::simd::{Floats, LANES, Simd};

mod sealed {
    /// Other crates cannot name this, and so cannot implement what requires it.
    pub trait Sealed {}

    impl Sealed for f32 {}
    impl Sealed for f64 {}
    impl Sealed for half::f16 {}
    impl Sealed for half::bf16 {}
}

/// [`f32`], [`f64`], [`f16`](struct@f16) or [`bf16`].
///
/// It is sealed: no other crate can implement it, nor therefore [`Element`] or [`Real`].
pub trait Float: sealed::Sealed + Copy + Default + Send + Sync + 'static {
    /// The type that it is computed in: `f64` for `f64`, and else `f32`.
    type Wide: Real;

    /// The same number in that type.
    fn widen(self) -> Self::Wide;
    /// The nearest number of this type.
    fn narrow(value: Self::Wide) -> Self;

    #[doc(hidden)]
    fn load<S: Simd>(simd: S, values: &[Self; LANES]) -> Vector<Self::Wide, S>;
    /// For finite lanes.
    #[doc(hidden)]
    fn store<S: Simd>(simd: S, vector: Vector<Self::Wide, S>) -> [Self; LANES];
}

/// The input of most kernels: [`f32`], [`f16`](struct@f16) or [`bf16`], which they widen to `f32`.
pub trait Element: Float<Wide = f32> {
    #[doc(hidden)]
    fn erase(values: &[Self]) -> Elements<'_>;
}

macro_rules! element {
    ($($type:ty: $variant:ident),*) => {
        $(impl Element for $type {
            fn erase(values: &[Self]) -> Elements<'_> {
                Elements::$variant(values)
            }
        })*
    };
}

element!(f32: F32, f16: F16, bf16: BF16);

pub(crate) type Vector<R, S> = <R as Real>::Vector<S>;

/// [`f32`] or [`f64`].
pub trait Real:
    Float<Wide = Self>
    + Debug
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    #[doc(hidden)]
    type Vector<S: Simd>: Floats<Self>;
    /// The nearest to `value`.
    #[doc(hidden)]
    fn of(value: f64) -> Self;
    #[doc(hidden)]
    fn to_f64(self) -> f64;
    #[doc(hidden)]
    fn is_finite(self) -> bool;
    #[doc(hidden)]
    fn floor(self) -> Self;
    #[doc(hidden)]
    fn sqrt(self) -> Self;
    /// From exactly as many little-endian bytes as the type has.
    #[doc(hidden)]
    fn read(bytes: &[u8]) -> Self;
    #[doc(hidden)]
    fn write(self, bytes: &mut [u8]);
    #[doc(hidden)]
    fn splat<S: Simd>(self, simd: S) -> Self::Vector<S>;
    /// For whole numbers from 0 that fit half of the type's bits.
    #[doc(hidden)]
    fn to_codes<S: Simd>(simd: S, whole: Self::Vector<S>) -> S::I32;
    #[doc(hidden)]
    fn from_codes<S: Simd>(simd: S, codes: S::I32) -> Self::Vector<S>;
}

/// Clamps as vectors do, so that NaN gives `low`.
#[inline(always)]
pub(crate) fn clamp<R: Real>(value: R, low: R, high: R) -> R {
    let value = if value > low { value } else { low };
    if value < high { value } else { high }
}

macro_rules! float {
    ($type:ty as $wide:ty: $widen:path, $narrow:path, $load:ident, |$simd:pat_param, $vector:ident| $store:expr) => {
        impl Float for $type {
            type Wide = $wide;

            #[inline(always)]
            fn widen(self) -> $wide {
                $widen(self)
            }

            #[inline(always)]
            fn narrow(value: $wide) -> Self {
                $narrow(value)
            }

            #[inline(always)]
            fn load<S: Simd>(simd: S, values: &[Self; LANES]) -> Vector<$wide, S> {
                simd.$load(values)
            }

            #[inline(always)]
            fn store<S: Simd>($simd: S, $vector: Vector<$wide, S>) -> [Self; LANES] {
                $store
            }
        }
    };
}

float!(f32 as f32: f32::from, f32::from, load, |_, vector| vector.to_array());
float!(f64 as f64: f64::from, f64::from, load_f64, |_, vector| vector.to_array());
float!(f16 as f32: f16::to_f32, f16::from_f32, load_f16, |simd, vector| simd.to_array_f16(vector));
float!(bf16 as f32: widen_bf16, bf16::from_f32, load_bf16, |simd, vector| {
    // Adding just under half of the last kept bit, and 1 more if that bit is set, rounds ties to even.
    let bits = simd.to_bits(vector);
    let odd = simd.shift_right(bits, 16) & simd.splat_i32(1);
    let rounded = bits + odd + simd.splat_i32(0x7fff);
    bytemuck::must_cast(simd.to_array_u16(simd.shift_right_unsigned(rounded, 16)))
});

/// `bf16::to_f32` branches to quiet a NaN, which no kernel needs.
#[inline(always)]
fn widen_bf16(value: bf16) -> f32 {
    f32::from_bits(u32::from(value.to_bits()) << 16)
}

macro_rules! real {
    ($type:ty: $vector:ident, $splat:ident, |$simd:ident, $lanes:ident| $to_codes:expr, $from_codes:expr) => {
        impl Real for $type {
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn is_finite(self) -> bool {
                <$type>::is_finite(self)
            }

            #[inline(always)]
            fn floor(self) -> Self {
                libm::Libm::<$type>::floor(self)
            }

            #[inline(always)]
            fn sqrt(self) -> Self {
                libm::Libm::<$type>::sqrt(self)
            }

            #[inline(always)]
            fn read(bytes: &[u8]) -> Self {
                Self::from_le_bytes(bytemuck::pod_read_unaligned(bytes))
            }

            #[inline(always)]
            fn write(self, bytes: &mut [u8]) {
                bytes.copy_from_slice(&self.to_le_bytes());
            }

            #[inline(always)]
            fn splat<S: Simd>(self, simd: S) -> S::$vector {
                simd.$splat(self)
            }

            #[inline(always)]
            fn to_codes<S: Simd>($simd: S, $lanes: S::$vector) -> S::I32 {
                $to_codes
            }

            #[inline(always)]
            fn from_codes<S: Simd>($simd: S, $lanes: S::I32) -> S::$vector {
                $from_codes
            }
        }
    };
}

real!(f32: F32, splat, |simd, lanes| simd.round_small(lanes), simd.i32_to_f32(lanes));
// Adding 2^52 moves a whole number into the low bits. Codes of 32 bits are unsigned, so they are converted less 2^31.
real!(f64: F64, splat_f64, |simd, lanes|
    simd.low_bits(lanes + simd.splat_f64(4_503_599_627_370_496.0)),
    simd.i32_to_f64(lanes ^ simd.splat_i32(i32::MIN)) + simd.splat_f64(2_147_483_648.0)
);
