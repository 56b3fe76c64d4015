//! The SIMD layer: all `unsafe` code of this crate, and no scheme logic.
//!
//! A vector always has sixteen lanes: one AVX-512 register, two of AVX2 or four of simd128. So a
//! kernel is written once, over arrays of a fixed length, and adds in the same order everywhere.
//!
//! A value of a [`Simd`] type is a token: it can only be made on a CPU that has the instructions,
//! and vectors can only be made from a token. That is what makes their operations safe.
//!
//! Everything between [`Backend::run`] and an intrinsic must be `#[inline(always)]`, because only the
//! entry point carries `#[target_feature]`. For the same reason kernels use loops, not closures.

#![allow(unsafe_code)]

use core::ops::{Add, BitAnd, Mul, Sub};

use half::{bf16, f16};

#[macro_use]
mod macros;

// Soft-float x86 targets, such as kernels and firmware, must not touch vector registers.
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod avx2;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod avx512;
mod backend;
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
mod simd128;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod x86;

pub use backend::Backend;

pub const LANES: usize = 16;

/// One call of a kernel, with its arguments. Both forms must give the same bits.
pub(crate) trait Kernel {
    type Output;
    /// The definition, which reads like the specification.
    fn scalar(self) -> Self::Output;
    #[allow(dead_code, reason = "some targets have no vector backend")]
    fn vector<S: Simd>(self, simd: S) -> Self::Output;
}

/// The vector operations that kernels use. Float operations are single IEEE operations, never fused;
/// integer operations wrap.
pub trait Simd: Copy {
    type F32: Copy + Sub<Output = Self::F32> + Mul<Output = Self::F32>;
    type F64: Copy + Add<Output = Self::F64> + Mul<Output = Self::F64>;
    type I32: Copy + Add<Output = Self::I32> + Sub<Output = Self::I32> + BitAnd<Output = Self::I32>;
    type U8: Copy;
    type Mask: Copy;
    /// Sixteen floats, arranged for [`Simd::lookup_nibbles`].
    type NibbleTable: Copy;

    fn splat(self, value: f32) -> Self::F32;
    fn splat_i32(self, value: i32) -> Self::I32;

    fn load(self, values: &[f32; LANES]) -> Self::F32;
    fn load_f16(self, values: &[f16; LANES]) -> Self::F32;
    fn load_bf16(self, values: &[bf16; LANES]) -> Self::F32;
    fn load_u8(self, bytes: &[u8; LANES]) -> Self::U8;
    /// Each byte gives two lanes, its high nibble first.
    fn load_nibbles(self, bytes: &[u8; LANES / 2]) -> Self::U8;
    /// Hints that the values at this address, which need not be valid, will be read soon.
    fn prefetch<T>(self, address: *const T);

    fn to_array(self, vector: Self::F32) -> [f32; LANES];
    fn to_array_f64(self, vector: Self::F64) -> [f64; LANES];
    fn to_array_u8(self, vector: Self::U8) -> [u8; LANES];
    /// The inverse of [`Simd::load_nibbles`], for lanes below 16.
    fn to_nibbles(self, vector: Self::U8) -> [u8; LANES / 2];

    fn to_bits(self, vector: Self::F32) -> Self::I32;
    fn with_bits(self, bits: Self::I32) -> Self::F32;
    fn widen(self, vector: Self::F32) -> Self::F64;
    /// For lanes in 0..=255.
    fn narrow(self, vector: Self::I32) -> Self::U8;

    fn max_i32(self, a: Self::I32, b: Self::I32) -> Self::I32;
    fn reduce_max_i32(self, vector: Self::I32) -> i32;
    /// For counts below 32.
    fn shift_left(self, vector: Self::I32, count: u32) -> Self::I32;
    /// Keeps the sign. For counts below 32.
    fn shift_right(self, vector: Self::I32, count: u32) -> Self::I32;

    /// False where either lane is NaN.
    fn greater(self, a: Self::F32, b: Self::F32) -> Self::Mask;
    fn increment_where(self, mask: Self::Mask, vector: Self::I32) -> Self::I32;
    /// Flips every bit of the chosen lanes.
    fn invert_where(self, mask: Self::Mask, vector: Self::I32) -> Self::I32;

    /// `table[index]` within a register, for lanes in 0..4.
    fn lookup_4(self, table: &[f32; 4], index: Self::I32) -> Self::F32;
    /// `table[index]` within a register, for lanes in 0..16.
    fn lookup_u8(self, table: Self::U8, index: Self::U8) -> Self::U8;
    fn nibble_table(self, table: &[f32; 16]) -> Self::NibbleTable;
    /// `table[index]` within registers, for lanes in 0..16.
    fn lookup_nibbles(self, table: Self::NibbleTable, index: Self::U8) -> Self::F32;
    /// `table[index]` from memory.
    fn lookup_bytes(self, table: &[f32; 256], index: &[u8; LANES]) -> Self::F32;
    /// `table[index mod N]` from memory. `N` is a power of two.
    fn gather<const N: usize>(self, table: &[i32; N], index: Self::I32) -> Self::I32;

    /// The bits of each lane's magnitude. As integers they order like the magnitudes, with infinity
    /// and NaN on top, so one integer maximum both finds the largest value and notices a bad one.
    #[inline(always)]
    fn magnitude_bits(self, vector: Self::F32) -> Self::I32 {
        self.to_bits(vector) & self.splat_i32(i32::MAX)
    }
}

/// The short end of a slice, filled up with zeros.
#[inline(always)]
pub(crate) fn padded<T: Copy + Default, const N: usize>(rest: &[T]) -> [T; N] {
    let mut whole = [T::default(); N];
    whole[..rest.len()].copy_from_slice(rest);
    whole
}

/// Byte `i` of each entry in row `i`, so that byte shuffles can look floats up.
#[inline(always)]
#[allow(dead_code, reason = "some targets have no vector backend")]
fn byte_planes(table: &[f32; 16]) -> [[u8; 16]; 4] {
    core::array::from_fn(|plane| table.map(|entry| entry.to_le_bytes()[plane]))
}

/// The mask that keeps an index inside a table of this length.
#[allow(dead_code, reason = "some targets have no vector backend")]
const fn index_mask(length: usize) -> i32 {
    assert!(length.is_power_of_two() && length <= 1 << 16);
    length as i32 - 1
}
