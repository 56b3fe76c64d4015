//! The SIMD layer: all `unsafe` code of this crate, and no scheme logic.
//!
//! A vector always has sixteen lanes: one AVX-512 register, two of AVX2 or four of NEON or simd128. So a
//! kernel is written once, over arrays of a fixed length, and adds in the same order everywhere.
//!
//! A value of a [`Simd`] type is a token: it can only be made on a CPU that has the instructions,
//! and vectors can only be made from a token. That is what makes their operations safe.
//!
//! Everything between [`Backend::run`] and an intrinsic must be `#[inline(always)]`, because only the
//! entry point carries `#[target_feature]`. For the same reason kernels use loops, not closures.
//! [`Simd::out_of_line`] is the one way to call a function that is not inlined and still uses vectors.

#![allow(unsafe_code)]

use core::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Sub};

use half::{bf16, f16};

#[macro_use]
mod macros;

// Soft-float x86 targets, such as kernels and firmware, must not touch vector registers.
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod avx2;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod avx512;
mod backend;
mod ends;
mod lanes;
#[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
mod neon;
mod pairs;
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
mod simd128;
mod writer;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod x86;

pub use backend::Backend;
pub(crate) use ends::{load_at, load_window, padded, store_some, window};
pub(crate) use lanes::{Lanes, One, Sixteen};
pub(crate) use pairs::FRACTION_ONE;
pub use pairs::Pairs;
pub(crate) use writer::Writer;

pub const LANES: usize = 16;

/// Where a stream through memory will be soon. CPUs do not prefetch past the end of a page by themselves.
#[inline(always)]
pub(crate) fn ahead<T>(values: &[T]) -> *const T {
    values.as_ptr().wrapping_byte_add(4096)
}

/// One call of a kernel, with its arguments. Both forms must give the same bits.
pub(crate) trait Kernel {
    type Output;
    /// Whether it calls [`Simd::dot`], the one operation that VNNI changes. The others are not compiled again for it.
    #[allow(dead_code, reason = "only x86 has VNNI")]
    const USES_DOT: bool = false;
    /// The definition, which reads like the specification.
    fn scalar(self) -> Self::Output;
    #[allow(dead_code, reason = "some targets have no vector backend")]
    fn vector<S: Simd>(self, simd: S) -> Self::Output;
}

/// Sixteen floats of type `T`. Each operation is a single IEEE operation, never fused.
pub trait Floats<T>:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// `if self < other { self } else { other }`, so `other` where either is NaN.
    fn min(self, other: Self) -> Self;
    /// `if self > other { self } else { other }`, so `other` where either is NaN.
    fn max(self, other: Self) -> Self;
    fn floor(self) -> Self;
    /// `if self < other { then } else { otherwise }`.
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self;
    fn to_array(self) -> [T; LANES];
}

/// Sixteen integers of 32 bits, whose operations wrap.
pub trait Integers:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
{
}

/// The vector operations that kernels use.
pub trait Simd: Copy {
    /// How many vectors of sums fit in the registers beside the operands of [`Simd::dot`]: 2, 4 or 16.
    const DOT_SUMS: usize;
    /// Whether [`Simd::lookup_32`] is one instruction.
    const PERMUTES_32: bool = false;

    type F32: Floats<f32>;
    type F64: Floats<f64>;
    type I32: Integers;
    type I16: Pairs<Wide = Self::I32>;
    type U8: Copy;
    type Mask: Copy;
    /// Sixteen floats, arranged for [`Simd::lookup_nibbles`].
    type NibbleTable: Copy;

    fn splat(self, value: f32) -> Self::F32;
    fn splat_f64(self, value: f64) -> Self::F64;
    fn splat_i32(self, value: i32) -> Self::I32;

    fn load(self, values: &[f32; LANES]) -> Self::F32;
    fn load_f16(self, values: &[f16; LANES]) -> Self::F32;
    fn load_bf16(self, values: &[bf16; LANES]) -> Self::F32;
    fn load_f64(self, values: &[f64; LANES]) -> Self::F64;
    fn load_u8(self, bytes: &[u8; LANES]) -> Self::U8;
    /// The four columns from `4 * quad` of sixteen rows.
    fn load_columns<const N: usize>(self, rows: &[[f32; N]; LANES], quad: usize) -> [Self::F32; 4];
    /// The even lanes of `a` and then of `b`, and likewise the odd ones.
    fn unzip(self, a: Self::F32, b: Self::F32) -> [Self::F32; 2];
    /// Hints that the values at this address, which need not be valid, will be read or written soon.
    fn prefetch<T>(self, address: *const T);

    /// Rounds finite lanes to the nearest, ties to even.
    fn to_array_f16(self, vector: Self::F32) -> [f16; LANES];
    /// For lanes in 0..=65535.
    fn to_array_u16(self, vector: Self::I32) -> [u16; LANES];
    fn to_array_u8(self, vector: Self::U8) -> [u8; LANES];

    /// Adds `offset` to each lane, wrapping.
    fn offset_u8(self, vector: Self::U8, offset: u8) -> Self::U8;
    /// Lane `k` of the first eight is `weights[0] * vector[2k] + weights[1] * vector[2k + 1]`. For lanes
    /// below 16 and weights up to 16, whose sums stay below 256.
    fn join_pairs(self, vector: Self::U8, weights: [u8; 2]) -> Self::U8;
    /// Each of the first eight lanes gives two: its fields of `bits` bits at the two `shifts`.
    fn split_pairs(self, vector: Self::U8, shifts: [u32; 2], bits: u32) -> Self::U8;

    fn sqrt(self, vector: Self::F32) -> Self::F32;
    fn to_bits(self, vector: Self::F32) -> Self::I32;
    fn with_bits(self, bits: Self::I32) -> Self::F32;
    /// The low and the high half of each lane.
    fn to_pairs(self, vector: Self::I32) -> Self::I16;
    fn widen(self, vector: Self::F32) -> Self::F64;
    fn round_to_f32(self, vector: Self::F64) -> Self::F32;
    /// Towards zero, for magnitudes up to 2^22.
    fn truncate(self, vector: Self::F32) -> Self::I32;
    fn i32_to_f32(self, vector: Self::I32) -> Self::F32;
    fn i32_to_f64(self, vector: Self::I32) -> Self::F64;
    /// The low 32 of each lane's 64 bits.
    fn low_bits(self, vector: Self::F64) -> Self::I32;
    fn widen_u8(self, vector: Self::U8) -> Self::I32;
    /// For lanes in 0..=255.
    fn narrow(self, vector: Self::I32) -> Self::U8;

    fn max_i32(self, a: Self::I32, b: Self::I32) -> Self::I32;
    fn max_u32(self, a: Self::I32, b: Self::I32) -> Self::I32;
    fn reduce_max_i32(self, vector: Self::I32) -> i32;
    /// The sum of the lanes, wrapping.
    fn reduce_add_i32(self, vector: Self::I32) -> i32;
    /// For counts below 32.
    fn shift_left(self, vector: Self::I32, count: u32) -> Self::I32;
    /// Keeps the sign. For counts below 32.
    fn shift_right(self, vector: Self::I32, count: u32) -> Self::I32;
    /// Shifts zeros in. For counts below 32.
    fn shift_right_unsigned(self, vector: Self::I32, count: u32) -> Self::I32;

    /// Adds to each lane the exact dot product of the four `activations` with that lane's four bytes of
    /// `weights`, which are signed.
    fn dot(self, sums: Self::I32, activations: [u8; 4], weights: Self::I32) -> Self::I32;

    /// False where either lane is NaN.
    fn greater(self, a: Self::F32, b: Self::F32) -> Self::Mask;
    fn increment_where(self, mask: Self::Mask, vector: Self::I32) -> Self::I32;
    /// Flips every bit of the chosen lanes.
    fn invert_where(self, mask: Self::Mask, vector: Self::I32) -> Self::I32;

    /// `table[index]` within a register, for lanes in 0..4.
    fn lookup_4(self, table: &[f32; 4], index: Self::I32) -> Self::F32;
    /// `table[index]` within a register, for lanes in 0..16.
    fn lookup_u8(self, table: Self::U8, index: Self::U8) -> Self::U8;
    /// `table[index mod 256]` within a register, for lanes whose lowest byte is below 16.
    fn lookup_i8(self, table: &[i8; 16], index: Self::I32) -> Self::F32;
    fn nibble_table(self, table: &[f32; 16]) -> Self::NibbleTable;
    /// `table[index]` within registers, for lanes in 0..16.
    fn lookup_nibbles(self, table: Self::NibbleTable, index: Self::U8) -> Self::F32;
    /// `table[index mod N]` from memory. `N` is a power of two.
    fn gather<const N: usize>(self, table: &[i32; N], index: Self::I32) -> Self::I32;

    /// Stores past the cache, and tells whether the backend and the target's alignment allowed that.
    ///
    /// # Safety
    /// Nothing touches the target until the running kernel has ended.
    #[inline(always)]
    unsafe fn stream<T: writer::Plain, const N: usize>(self, _values: [T; N], _target: &mut [T; N]) -> bool {
        false
    }

    /// Runs `body` in a function of its own that has this instruction set, so that kernels can share one copy of a
    /// large routine. The closure must be `#[inline(always)]`.
    #[inline(never)]
    fn out_of_line<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }

    /// `table[index]`, by single loads, which beat a gather.
    #[inline(always)]
    fn lookup_bytes(self, table: &[f32; 256], index: &[u8; LANES]) -> Self::F32 {
        self.load(&each!(i in 16 => table[usize::from(index[i])]))
    }

    /// `table[index mod 32]`.
    #[inline(always)]
    fn lookup_32(self, table: &[f32; 32], index: Self::I32) -> Self::F32 {
        self.with_bits(self.gather::<32>(bytemuck::must_cast_ref(table), index))
    }

    /// The bits of each lane's magnitude. As integers they order like the magnitudes, with infinity
    /// and NaN on top, so one integer maximum both finds the largest value and notices a bad one.
    #[inline(always)]
    fn magnitude_bits(self, vector: Self::F32) -> Self::I32 {
        self.to_bits(vector) & self.splat_i32(i32::MAX)
    }

    /// Rounds to the nearest integer, ties to even, for magnitudes up to 2^22: see [`round_small`].
    #[inline(always)]
    fn round_small(self, vector: Self::F32) -> Self::I32 {
        self.to_bits(vector + self.splat(ROUNDER)) - self.to_bits(self.splat(ROUNDER))
    }

    #[inline(always)]
    fn load_i32(self, values: &[i32; LANES]) -> Self::I32 {
        self.to_bits(self.load(bytemuck::must_cast_ref(values)))
    }

    #[inline(always)]
    fn to_array_i32(self, vector: Self::I32) -> [i32; LANES] {
        bytemuck::must_cast(self.with_bits(vector).to_array())
    }
}

/// Near 1.5 × 2^23, floats are 1 apart.
const ROUNDER: f32 = 12_582_912.0;

/// Rounds to the nearest integer, ties to even, for magnitudes up to 2^22. Adding a constant makes the
/// hardware round, and leaves the integer in the low bits; conversions are slow in WebAssembly.
#[inline(always)]
pub(crate) fn round_small(value: f32) -> i32 {
    (value + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()).cast_signed()
}

/// Each lane's own number.
pub(crate) const LANE_NUMBERS: [i32; LANES] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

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
