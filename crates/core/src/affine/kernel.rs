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

impl Quantizer {
    /// What is added after rounding, and the bounds before it. Clamping first is what saturates any value.
    #[inline(always)]
    fn bounds(&self) -> (i32, f32, f32) {
        let added = if self.rounding == Rounding::BeforeZeroPoint { self.zero_point } else { 0 };
        (added, (self.least - added) as f32, (self.least + 255 - added) as f32)
    }

    #[inline(always)]
    fn code(&self, x: f32) -> u8 {
        let position = match self.rounding {
            Rounding::BeforeZeroPoint => x * self.inverse,
            Rounding::AfterZeroPoint => x / self.scale + self.zero_point as f32,
        };
        let (added, low, high) = self.bounds();
        (round_small(clamp(position, low, high)) + added) as u8
    }

    /// The codes, counted from the least.
    #[inline(always)]
    fn steps<S: Simd>(&self, simd: S, x: S::F32, rounding: Rounding) -> S::I32 {
        let position = match rounding {
            Rounding::BeforeZeroPoint => x * simd.splat(self.inverse),
            Rounding::AfterZeroPoint => x / simd.splat(self.scale) + simd.splat(self.zero_point as f32),
        };
        let (added, low, high) = self.bounds();
        simd.round_small(position.max(simd.splat(low)).min(simd.splat(high)))
            + simd.splat_i32(added - self.least)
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
        self.values.iter().zip(self.codes).try_fold(0_i32, |sum, (x, code)| {
            *code = self.quantizer.code(x.widen());
            x.widen()
                .is_finite()
                .then_some(sum.wrapping_add(code.wrapping_sub(self.quantizer.least as u8).into()))
        })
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
        let ((vectors, rest), (whole, rest_codes)) = (values.as_chunks(), self.codes.as_chunks_mut());
        let (mut sums, mut total) = (simd.splat_i32(0), simd.splat(0.0));
        for (x, target) in vectors.iter().zip(whole) {
            if let Some(ahead) = ahead {
                simd.prefetch(x.as_ptr().wrapping_add(ahead));
            }
            let x = T::load(simd, x);
            let steps = quantizer.steps(simd, x, rounding);
            (sums, total) = (sums + steps, total + x);
            writer.write(
                simd,
                simd.to_array_u8(simd.offset_u8(simd.narrow(steps), quantizer.least as u8)),
                target,
            );
        }
        // The total is the quick test, but finite values can overflow it.
        let finite = simd.reduce_max_i32(simd.magnitude_bits(total)) < f32::INFINITY.to_bits().cast_signed()
            || values.iter().all(|x| x.widen().is_finite());
        let rest = Encode { quantizer, writer, values: rest, codes: rest_codes, ahead }
            .scalar()
            .filter(|_| finite)?;
        Some(simd.to_array_i32(sums).into_iter().fold(rest, i32::wrapping_add))
    }
}

pub(super) struct EncodeRuns<'a>(pub Quantizer, pub Writer<'a>);

impl<'a, T: Element> RowKernel<InOut<'a, T, u8>> for EncodeRuns<'a> {
    fn scalar(&self, index: usize, (InRows(values, _), InRows(codes, _)): InOut<'a, T, u8>) -> Result<()> {
        Encode { quantizer: self.0, writer: self.1, values, codes, ahead: None }
            .scalar()
            .map_or_else(|| check_finite_from(index * RUN, values), |_| Ok(()))
    }

    #[inline(always)]
    fn vector<S: Simd>(
        &self,
        simd: S,
        index: usize,
        (InRows(values, _), InRows(codes, _)): InOut<'a, T, u8>,
    ) -> Result<()> {
        Encode { quantizer: self.0, writer: self.1, values, codes, ahead: None }
            .vector(simd)
            .map_or_else(|| check_finite_from(index * RUN, values), |_| Ok(()))
    }
}

pub(super) struct Decode<'a>(pub Quantizer, pub Writer<'a>);

impl Decode<'_> {
    /// Flipping a signed code's top bit counts it from the least code. Returns that bit, and the zero
    /// point counted likewise.
    #[inline(always)]
    fn unsigned(&self) -> (i32, i32) {
        (-self.0.least, self.0.zero_point - self.0.least)
    }

    #[inline(always)]
    fn values<S: Simd>(&self, simd: S, codes: &[u8; LANES]) -> [f32; LANES] {
        let (flip, zero_point) = self.unsigned();
        let steps = (simd.widen_u8(simd.load_u8(codes)) ^ simd.splat_i32(flip)) - simd.splat_i32(zero_point);
        (simd.i32_to_f32(steps) * simd.splat(self.0.scale)).to_array()
    }
}

impl<'a> RowKernel<InOut<'a, u8, f32>> for Decode<'a> {
    fn scalar(&self, _: usize, (InRows(codes, _), InRows(values, _)): InOut<'a, u8, f32>) -> Result<()> {
        let (flip, zero_point) = self.unsigned();
        for (y, &code) in values.iter_mut().zip(codes) {
            *y = ((i32::from(code) ^ flip) - zero_point) as f32 * self.0.scale;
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
        let ((whole, rest_codes), (vectors, rest)) = (codes.as_chunks(), values.as_chunks_mut());
        for (y, codes) in vectors.iter_mut().zip(whole) {
            self.1.write(simd, self.values(simd, codes), y);
        }
        if !rest.is_empty() {
            rest.copy_from_slice(&self.values(simd, &padded(rest_codes))[..rest.len()]);
        }
        Ok(())
    }
}
