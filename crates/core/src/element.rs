//! The float types that kernels read.

use half::{bf16, f16};

use crate::simd::{LANES, Simd};

/// An input type: [`f32`], [`f16`](struct@f16) or [`bf16`]. Kernels widen it to `f32`, which is exact.
pub trait Element: Load + Copy + Default + Send + Sync + 'static {
    /// The same number as an `f32`.
    fn widen(self) -> f32;
}

/// Widening in registers. Other crates cannot name this trait, which seals [`Element`].
pub trait Load: Sized {
    fn load<S: Simd>(simd: S, values: &[Self; LANES]) -> S::F32;
}

macro_rules! element {
    ($type:ty, $load:ident, $widen:path) => {
        impl Element for $type {
            #[inline(always)]
            fn widen(self) -> f32 {
                $widen(self)
            }
        }

        impl Load for $type {
            #[inline(always)]
            fn load<S: Simd>(simd: S, values: &[Self; LANES]) -> S::F32 {
                simd.$load(values)
            }
        }
    };
}

element!(f32, load, core::convert::identity);
element!(f16, load_f16, f16::to_f32);
element!(bf16, load_bf16, widen_bf16);

/// `bf16::to_f32` branches to quiet a NaN, which no kernel needs.
#[inline(always)]
fn widen_bf16(value: bf16) -> f32 {
    f32::from_bits(u32::from(value.to_bits()) << 16)
}
