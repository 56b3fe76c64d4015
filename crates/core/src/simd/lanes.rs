//! Arithmetic that is written once for one float and for sixteen.
//!
//! Where no step mixes lanes, the code for one lane is the plain definition, and needs no scalar twin.

use core::num::Wrapping;

use half::f16;

use super::pairs::Pair;
use super::{Floats, LANES, Pairs, ROUNDER, Simd, Writer, round_small};
use crate::Element;

/// [`One`] or [`Sixteen`]. Loads and stores use the first `COUNT` elements of a slice.
pub(crate) trait Lanes: Copy {
    const COUNT: usize;
    type F: Floats<f32>;
    type Pairs: Pairs;

    fn splat(self, value: f32) -> Self::F;
    fn abs(self, x: Self::F) -> Self::F;
    fn sqrt(self, x: Self::F) -> Self::F;
    /// Rounds both to the nearest, ties to even, and keeps 16 bits of each.
    fn pair(self, x: [Self::F; 2]) -> Self::Pairs;
    fn wide_to_float(self, x: <Self::Pairs as Pairs>::Wide) -> Self::F;

    fn load<T: Element>(self, values: &[T]) -> Self::F;
    fn store(self, x: Self::F, values: &mut [f32]);
    /// The same, for a kernel's output.
    fn write<'a>(self, writer: Writer<'a>, x: Self::F, values: &'a mut [f32]);
    /// For lanes that are not NaN.
    fn store_f16(self, x: Self::F, values: &mut [f16]);
    fn load_bytes(self, bytes: &[u8]) -> Self::F;
    /// `table[index]`, for indices below 16.
    fn look_up(self, table: &[u8; 16], indices: &[u8]) -> Self::F;
    /// The entry whose index is nearest to each lane, for lanes from 0 to 15. The table should be a constant.
    fn entry_nearest(self, table: &[i8; 16], index: Self::F) -> Self::F;
    /// Rounds towards zero and adds `bias`, which must give 0..=255.
    fn store_bytes(self, x: Self::F, bias: i32, bytes: &mut [u8]);
    /// Packs codes below 16 in pairs, the first in the low bits.
    fn join_nibbles(self, codes: [u8; LANES]) -> [u8; LANES / 2];
    fn prefetch<T>(self, address: *const T);
    /// Of the lanes of `a` and then `b`, the even ones and the odd ones.
    fn unzip(self, a: Self::F, b: Self::F) -> [Self::F; 2];
    /// Gives each lane one of the rows from `first` on: `columns[i]` gets their values at `i`.
    fn transpose<const N: usize>(self, rows: &[[f32; N]; LANES], first: usize, columns: &mut [Self::F; N]);
    /// See [`Simd::out_of_line`].
    fn out_of_line<R>(self, body: impl FnOnce() -> R) -> R;

    /// To the nearest whole number, ties to even, for magnitudes up to 2^22.
    #[inline(always)]
    fn round(self, x: Self::F) -> Self::F {
        x + self.splat(ROUNDER) - self.splat(ROUNDER)
    }

    /// Both integers of every pair are the one nearest to `value`.
    #[inline(always)]
    fn splat_pairs(self, value: f32) -> Self::Pairs {
        self.pair([self.splat(value); 2])
    }

    /// NaN gives `low`.
    #[inline(always)]
    fn clamp(self, x: Self::F, low: f32, high: f32) -> Self::F {
        x.max(self.splat(low)).min(self.splat(high))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct One;

impl Floats<f32> for f32 {
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        self.if_less(other, self, other)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        other.if_less(self, self, other)
    }

    #[inline(always)]
    fn floor(self) -> Self {
        libm::floorf(self)
    }

    #[inline(always)]
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
        if self < other { then } else { otherwise }
    }

    fn to_array(self) -> [f32; LANES] {
        [self; LANES]
    }
}

impl Lanes for One {
    const COUNT: usize = 1;
    type F = f32;
    type Pairs = Pair;

    fn splat(self, value: f32) -> f32 {
        value
    }

    fn abs(self, x: f32) -> f32 {
        x.abs()
    }

    fn sqrt(self, x: f32) -> f32 {
        libm::sqrtf(x)
    }

    fn pair(self, x: [f32; 2]) -> Pair {
        Pair(each!(i in 2 => round_small(x[i]) as i16))
    }

    fn wide_to_float(self, Wrapping(x): Wrapping<i32>) -> f32 {
        x as f32
    }

    fn load<T: Element>(self, values: &[T]) -> f32 {
        values[0].widen()
    }

    fn store(self, x: f32, values: &mut [f32]) {
        values[0] = x;
    }

    fn write(self, _: Writer<'_>, x: f32, values: &mut [f32]) {
        values[0] = x;
    }

    fn store_f16(self, x: f32, values: &mut [f16]) {
        values[0] = f16::from_f32(x);
    }

    fn load_bytes(self, bytes: &[u8]) -> f32 {
        bytes[0].into()
    }

    fn look_up(self, table: &[u8; 16], indices: &[u8]) -> f32 {
        table[usize::from(indices[0] & 15)].into()
    }

    fn entry_nearest(self, table: &[i8; 16], index: f32) -> f32 {
        table[(round_small(index) & 15) as usize].into()
    }

    fn store_bytes(self, x: f32, bias: i32, bytes: &mut [u8]) {
        bytes[0] = (x as i32 + bias) as u8;
    }

    fn join_nibbles(self, codes: [u8; LANES]) -> [u8; LANES / 2] {
        each!(i in 8 => codes[2 * i] | (codes[2 * i + 1] << 4))
    }

    fn prefetch<T>(self, _: *const T) {}

    fn unzip(self, a: f32, b: f32) -> [f32; 2] {
        [a, b]
    }

    fn transpose<const N: usize>(self, rows: &[[f32; N]; LANES], first: usize, columns: &mut [f32; N]) {
        *columns = rows[first];
    }

    #[inline(never)]
    fn out_of_line<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Sixteen<S>(pub S);

#[inline(always)]
fn start<T>(values: &[T]) -> &[T; LANES] {
    values.first_chunk().expect("the vector is whole")
}

impl<S: Simd> Lanes for Sixteen<S> {
    const COUNT: usize = LANES;
    type F = S::F32;
    type Pairs = S::I16;

    #[inline(always)]
    fn splat(self, value: f32) -> S::F32 {
        self.0.splat(value)
    }

    #[inline(always)]
    fn abs(self, x: S::F32) -> S::F32 {
        self.0.with_bits(self.0.magnitude_bits(x))
    }

    #[inline(always)]
    fn sqrt(self, x: S::F32) -> S::F32 {
        self.0.sqrt(x)
    }

    #[inline(always)]
    fn pair(self, x: [S::F32; 2]) -> S::I16 {
        let Self(simd) = self;
        let [low, high] = each!(i in 2 => simd.to_bits(x[i] + simd.splat(ROUNDER)));
        simd.to_pairs((low & simd.splat_i32(0xffff)) | simd.shift_left(high, 16))
    }

    #[inline(always)]
    fn wide_to_float(self, x: S::I32) -> S::F32 {
        self.0.i32_to_f32(x)
    }

    #[inline(always)]
    fn load<T: Element>(self, values: &[T]) -> S::F32 {
        T::load(self.0, start(values))
    }

    #[inline(always)]
    fn store(self, x: S::F32, values: &mut [f32]) {
        values[..LANES].copy_from_slice(&x.to_array());
    }

    #[inline(always)]
    fn write<'a>(self, writer: Writer<'a>, x: S::F32, values: &'a mut [f32]) {
        writer.write(self.0, x.to_array(), &mut values.as_chunks_mut().0[0]);
    }

    #[inline(always)]
    fn store_f16(self, x: S::F32, values: &mut [f16]) {
        values[..LANES].copy_from_slice(&self.0.to_array_f16(x));
    }

    #[inline(always)]
    fn load_bytes(self, bytes: &[u8]) -> S::F32 {
        self.0.i32_to_f32(self.0.widen_u8(self.0.load_u8(start(bytes))))
    }

    #[inline(always)]
    fn look_up(self, table: &[u8; 16], indices: &[u8]) -> S::F32 {
        let entries = self.0.lookup_u8(self.0.load_u8(table), self.0.load_u8(start(indices)));
        self.0.i32_to_f32(self.0.widen_u8(entries))
    }

    #[inline(always)]
    fn entry_nearest(self, table: &[i8; 16], index: S::F32) -> S::F32 {
        let Self(simd) = self;
        // The sum has the whole number in its lowest byte, and the look-up reads no other.
        simd.lookup_i8(table, simd.to_bits(index + simd.splat(ROUNDER)))
    }

    #[inline(always)]
    fn store_bytes(self, x: S::F32, bias: i32, bytes: &mut [u8]) {
        let codes = self.0.truncate(x) + self.0.splat_i32(bias);
        bytes[..LANES].copy_from_slice(&self.0.to_array_u8(self.0.narrow(codes)));
    }

    #[inline(always)]
    fn join_nibbles(self, codes: [u8; LANES]) -> [u8; LANES / 2] {
        let joined = self.0.to_array_u8(self.0.join_pairs(self.0.load_u8(&codes), [1, 16]));
        joined.as_chunks().0[0]
    }

    #[inline(always)]
    fn prefetch<T>(self, address: *const T) {
        self.0.prefetch(address);
    }

    #[inline(always)]
    fn unzip(self, a: S::F32, b: S::F32) -> [S::F32; 2] {
        self.0.unzip(a, b)
    }

    #[inline(always)]
    fn transpose<const N: usize>(self, rows: &[[f32; N]; LANES], _: usize, columns: &mut [S::F32; N]) {
        for (quad, columns) in columns.as_chunks_mut().0.iter_mut().enumerate() {
            *columns = self.0.load_columns(rows, quad);
        }
    }

    #[inline(always)]
    fn out_of_line<R>(self, body: impl FnOnce() -> R) -> R {
        self.0.out_of_line(body)
    }
}
