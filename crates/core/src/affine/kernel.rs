//! Encoding and decoding: the definitions, and the vector kernels. Signed codes are handled as their bytes.

use super::Rounding;
use crate::element::clamp;
use crate::error::check_finite_from;
use crate::rows::{InOut, InRows, RUN, RowKernel};
use crate::simd::{Floats, Kernel, LANES, Simd, Writer, padded, round_small};
use crate::{Element, Result};

#[derive(Clone, Copy)]
pub(super) struct Quantizer {
    pub scale: f32,
    pub inverse: f32,
    pub zero_point: i32,
    /// The least code: 0 or -128.
    pub least: i32,
    pub rounding: Rounding,
}

/// A position is clamped to `low..=high`, then rounded, and then gets `added`. Clamping first is what saturates any value.
struct Bounds {
    low: f32,
    high: f32,
    added: i32,
}

impl Quantizer {
    #[inline(always)]
    fn bounds(&self) -> Bounds {
        let added = if self.rounding == Rounding::BeforeZeroPoint { self.zero_point } else { 0 };
        Bounds { low: (self.least - added) as f32, high: (self.least + 255 - added) as f32, added }
    }

    #[inline(always)]
    fn code(&self, x: f32) -> u8 {
        let position = match self.rounding {
            Rounding::BeforeZeroPoint => x * self.inverse,
            Rounding::AfterZeroPoint => x / self.scale + self.zero_point as f32,
        };
        let Bounds { low, high, added } = self.bounds();
        (round_small(clamp(position, low, high)) + added) as u8
    }

    /// The codes, counted from the least.
    #[inline(always)]
    fn steps<S: Simd>(&self, simd: S, x: S::F32, rounding: Rounding) -> S::I32 {
        let position = match rounding {
            Rounding::BeforeZeroPoint => x * simd.splat(self.inverse),
            Rounding::AfterZeroPoint => x / simd.splat(self.scale) + simd.splat(self.zero_point as f32),
        };
        let Bounds { low, high, added } = self.bounds();
        let clamped = position.max(simd.splat(low)).min(simd.splat(high));
        simd.round_small(clamped) + simd.splat_i32(added - self.least)
    }
}

/// Encodes a run of values. Its output is the sum of the codes, counted from the least, or `None` if a value is not finite.
pub(super) struct Encode<'a, T> {
    pub quantizer: Quantizer,
    pub writer: Writer<'a>,
    pub values: &'a [T],
    pub codes: &'a mut [u8],
    /// How many values on the next run starts, unless it follows this one, which the CPU foresees.
    pub ahead: Option<usize>,
}

impl<T: Element> Kernel for Encode<'_, T> {
    type Output = Option<i32>;

    fn scalar(self) -> Option<i32> {
        let mut sum = 0_i32;
        for (x, code) in self.values.iter().zip(self.codes) {
            let x = x.widen();
            if !x.is_finite() {
                return None;
            }
            *code = self.quantizer.code(x);
            let steps = code.wrapping_sub(self.quantizer.least as u8);
            sum = sum.wrapping_add(steps.into());
        }
        Some(sum)
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S) -> Option<i32> {
        // A loop for each, so that the choice is made once.
        match self.quantizer.rounding {
            Rounding::BeforeZeroPoint => self.with_rounding(simd, Rounding::BeforeZeroPoint),
            Rounding::AfterZeroPoint => self.with_rounding(simd, Rounding::AfterZeroPoint),
        }
    }
}

impl<T: Element> Encode<'_, T> {
    #[inline(always)]
    fn with_rounding<S: Simd>(self, simd: S, rounding: Rounding) -> Option<i32> {
        let Self { quantizer, writer, values, ahead, .. } = self;
        let (vectors, rest) = values.as_chunks();
        let (whole, rest_codes) = self.codes.as_chunks_mut();
        let mut sums = simd.splat_i32(0);
        let mut total = simd.splat(0.0);
        for (x, target) in vectors.iter().zip(whole) {
            if let Some(ahead) = ahead {
                simd.prefetch(x.as_ptr().wrapping_add(ahead));
            }
            let x = T::load(simd, x);
            let steps = quantizer.steps(simd, x, rounding);
            sums = sums + steps;
            total = total + x;
            let codes = simd.offset_u8(simd.narrow(steps), quantizer.least as u8);
            writer.write(simd, simd.to_array_u8(codes), target);
        }
        // The total is the quick test, but finite values can overflow it.
        let total_is_finite =
            simd.reduce_max_i32(simd.magnitude_bits(total)) < f32::INFINITY.to_bits().cast_signed();
        if !total_is_finite && values.iter().any(|x| !x.widen().is_finite()) {
            return None;
        }
        let rest_sum = Encode { quantizer, writer, values: rest, codes: rest_codes, ahead }.scalar()?;
        Some(simd.to_array_i32(sums).into_iter().fold(rest_sum, i32::wrapping_add))
    }
}

pub(super) struct EncodeRuns<'a> {
    pub quantizer: Quantizer,
    pub writer: Writer<'a>,
}

impl<'a, T: Element> RowKernel<InOut<'a, T, u8>> for EncodeRuns<'a> {
    fn scalar(&self, index: usize, (InRows(values, _), InRows(codes, _)): InOut<'a, T, u8>) -> Result<()> {
        let Self { quantizer, writer } = *self;
        let sum = Encode { quantizer, writer, values, codes, ahead: None }.scalar();
        if sum.is_some() { Ok(()) } else { check_finite_from(index * RUN, values) }
    }

    #[inline(always)]
    fn vector<S: Simd>(
        &self,
        simd: S,
        index: usize,
        (InRows(values, _), InRows(codes, _)): InOut<'a, T, u8>,
    ) -> Result<()> {
        let Self { quantizer, writer } = *self;
        let sum = Encode { quantizer, writer, values, codes, ahead: None }.vector(simd);
        if sum.is_some() { Ok(()) } else { check_finite_from(index * RUN, values) }
    }
}

pub(super) struct Decode<'a> {
    pub quantizer: Quantizer,
    pub writer: Writer<'a>,
}

impl Decode<'_> {
    /// The top bit if codes are signed, and else 0. Flipping it counts a code from the least.
    #[inline(always)]
    fn sign_bit(&self) -> i32 {
        -self.quantizer.least
    }

    /// The zero point, counted from the least code.
    #[inline(always)]
    fn zero_steps(&self) -> i32 {
        self.quantizer.zero_point - self.quantizer.least
    }

    #[inline(always)]
    fn values<S: Simd>(&self, simd: S, codes: &[u8; LANES]) -> [f32; LANES] {
        let flip = self.sign_bit();
        let zero_point = self.zero_steps();
        let steps = (simd.widen_u8(simd.load_u8(codes)) ^ simd.splat_i32(flip)) - simd.splat_i32(zero_point);
        (simd.i32_to_f32(steps) * simd.splat(self.quantizer.scale)).to_array()
    }
}

impl<'a> RowKernel<InOut<'a, u8, f32>> for Decode<'a> {
    fn scalar(&self, _: usize, (InRows(codes, _), InRows(values, _)): InOut<'a, u8, f32>) -> Result<()> {
        let flip = self.sign_bit();
        let zero_point = self.zero_steps();
        for (y, &code) in values.iter_mut().zip(codes) {
            *y = ((i32::from(code) ^ flip) - zero_point) as f32 * self.quantizer.scale;
        }
        Ok(())
    }

    #[inline(always)]
    fn vector<S: Simd>(
        &self,
        simd: S,
        _: usize,
        (InRows(codes, _), InRows(values, _)): InOut<'a, u8, f32>,
    ) -> Result<()> {
        let (whole, rest_codes) = codes.as_chunks();
        let (vectors, rest) = values.as_chunks_mut();
        for (y, codes) in vectors.iter_mut().zip(whole) {
            self.writer.write(simd, self.values(simd, codes), y);
        }
        if !rest.is_empty() {
            rest.copy_from_slice(&self.values(simd, &padded(rest_codes))[..rest.len()]);
        }
        Ok(())
    }
}
