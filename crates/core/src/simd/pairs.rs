//! Two integers of 16 bits in each lane, so that one instruction does twice the work that it does on floats.

use core::num::Wrapping;
use core::ops::{Add, Mul};

/// What [`Pairs::mul_fraction`] divides by.
pub(crate) const FRACTION_ONE: f32 = 32768.0;

/// One pair, or sixteen. Sums and products wrap.
pub trait Pairs: Copy + Add<Output = Self> + Mul<Output = Self> {
    /// An integer of 32 bits for each pair.
    type Wide: Copy + Add<Output = Self::Wide>;

    /// `self * other / 2^15` to the nearest, with ties up. They must not both be -2^15.
    fn mul_fraction(self, other: Self) -> Self;
    /// Keeps the sign. For counts below 16.
    fn shift_right(self, count: u32) -> Self;
    /// For `low <= high`.
    fn clamp(self, low: Self, high: Self) -> Self;
    /// `if self < other { then } else { otherwise }`.
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self;
    /// `table[self >> 8]` within a register, for integers in 0..4096.
    fn look_up(self, table: &[i8; 16]) -> Self;
    /// The sum of each pair's two products.
    fn dot(self, other: Self) -> Self::Wide;
}

#[derive(Clone, Copy)]
pub(crate) struct Pair(pub [i16; 2]);

impl Add for Pair {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(each!(i in 2 => self.0[i].wrapping_add(other.0[i])))
    }
}

impl Mul for Pair {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self(each!(i in 2 => self.0[i].wrapping_mul(other.0[i])))
    }
}

impl Pair {
    #[inline(always)]
    fn products(self, other: Self) -> [i32; 2] {
        each!(i in 2 => i32::from(self.0[i]) * i32::from(other.0[i]))
    }
}

impl Pairs for Pair {
    type Wide = Wrapping<i32>;

    #[inline(always)]
    fn mul_fraction(self, other: Self) -> Self {
        let products = self.products(other);
        Self(each!(i in 2 => ((products[i] + (1 << 14)) >> 15) as i16))
    }

    #[inline(always)]
    fn shift_right(self, count: u32) -> Self {
        Self(each!(i in 2 => self.0[i] >> count))
    }

    #[inline(always)]
    fn clamp(self, low: Self, high: Self) -> Self {
        Self(each!(i in 2 => self.0[i].max(low.0[i]).min(high.0[i])))
    }

    #[inline(always)]
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self(each!(i in 2 => if self.0[i] < other.0[i] { then.0[i] } else { otherwise.0[i] }))
    }

    #[inline(always)]
    fn look_up(self, table: &[i8; 16]) -> Self {
        Self(each!(i in 2 => table[((self.0[i] >> 8) & 15) as usize].into()))
    }

    #[inline(always)]
    fn dot(self, other: Self) -> Wrapping<i32> {
        let [first, second] = self.products(other);
        Wrapping(first) + Wrapping(second)
    }
}
