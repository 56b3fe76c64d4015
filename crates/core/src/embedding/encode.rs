//! The encoder: its definition, and the vector kernel.

use half::f16;

use super::Embedding;
use crate::element::clamp;
use crate::error::range_error;
use crate::extremes::Extremes;
use crate::rows::{InOut, InRows, RowKernel};
use crate::simd::{Floats, Kernel, LANES, Simd, Writer, padded, round_small};
use crate::{Element, Result};

pub(super) struct Encode<'a> {
    pub scheme: &'a Embedding,
    pub writer: Writer<'a>,
}

/// A code is `(x - bias) * inverse_scale`, rounded.
#[derive(Clone, Copy)]
struct Grid {
    bias: f32,
    inverse_scale: f32,
    top_code: f32,
}

impl Encode<'_> {
    /// Writes the scale and the bias.
    #[inline(always)]
    fn start<T: Element>(
        &self,
        index: usize,
        values: &[T],
        extremes: Option<(f32, f32)>,
        trailer: &mut [u8],
    ) -> Result<Grid> {
        if let Some((low, high)) = extremes
            && let Some(grid) = self.grid(low, high, trailer)
        {
            return Ok(grid);
        }
        Err(range_error("row", index, values))
    }

    /// `None` if the scale or the bias overflows.
    #[inline(always)]
    fn grid(&self, low: f32, high: f32, trailer: &mut [u8]) -> Option<Grid> {
        let top_code = f32::from(self.scheme.top_code());
        if self.scheme.bits == 8 {
            let width = high - low;
            trailer.copy_from_slice([width / top_code, low].map(f32::to_le_bytes).as_flattened());
            // FBGEMM's 1e-8 keeps the inverse finite where all values are equal.
            let inverse_scale = top_code / (width + 1e-8);
            return width.is_finite().then_some(Grid { bias: low, inverse_scale, top_code });
        }
        let bias = f16::from_f32(low);
        let scale = f16::from_f32((high - bias.to_f32()) / top_code);
        let scale = if scale == f16::ZERO { f16::ONE } else { scale };
        trailer.copy_from_slice([scale, bias].map(f16::to_le_bytes).as_flattened());
        let grid = Grid { bias: bias.to_f32(), inverse_scale: 1.0 / scale.to_f32(), top_code };
        (bias.is_finite() && scale.is_finite()).then_some(grid)
    }
}

impl<'a, T: Element> RowKernel<InOut<'a, T, u8>> for Encode<'a> {
    fn scalar(&self, index: usize, (InRows(values, _), InRows(packed, _)): InOut<'a, T, u8>) -> Result<()> {
        let (codes, trailer) = packed.split_at_mut(self.scheme.code_bytes());
        let Grid { bias, inverse_scale, top_code } =
            self.start(index, values, Extremes(values).scalar(), trailer)?;
        let code = |x: &T| round_small(clamp((x.widen() - bias) * inverse_scale, 0.0, top_code));
        for (byte, values) in codes.iter_mut().zip(values.chunks_exact(self.scheme.codes_per_byte())) {
            // The first value ends up in the low bits.
            let mut joined = 0;
            for x in values.iter().rev() {
                joined = (joined << self.scheme.bits) | code(x);
            }
            *byte = joined as u8;
        }
        Ok(())
    }

    #[inline(always)]
    fn vector<S: Simd>(
        &self,
        simd: S,
        index: usize,
        (InRows(values, _), InRows(packed, _)): InOut<'a, T, u8>,
    ) -> Result<()> {
        let (codes, trailer) = packed.split_at_mut(self.scheme.code_bytes());
        let grid = self.start(index, values, Extremes(values).vector(simd), trailer)?;
        match self.scheme.bits {
            8 => grid.encode::<S, T, 16>(simd, self.writer, values, codes),
            4 => grid.encode::<S, T, 8>(simd, self.writer, values, codes),
            _ => grid.encode::<S, T, 4>(simd, self.writer, values, codes),
        }
        Ok(())
    }
}

impl Grid {
    /// Sixteen codes take `BYTES` bytes.
    #[inline(always)]
    fn encode<'a, S: Simd, T: Element, const BYTES: usize>(
        self,
        simd: S,
        writer: Writer<'a>,
        values: &[T],
        codes: &'a mut [u8],
    ) {
        let (vectors, rest) = values.as_chunks();
        let (whole, rest_codes) = codes.as_chunks_mut::<BYTES>();
        for (x, codes) in vectors.iter().zip(whole) {
            simd.prefetch(x.as_ptr().wrapping_add(values.len()));
            writer.write(simd, padded(&self.codes::<S, T, BYTES>(simd, x)[..BYTES]), codes);
        }
        if !rest.is_empty() {
            rest_codes.copy_from_slice(&self.codes::<S, T, BYTES>(simd, &padded(rest))[..rest_codes.len()]);
        }
    }

    #[inline(always)]
    fn codes<S: Simd, T: Element, const BYTES: usize>(self, simd: S, values: &[T; LANES]) -> [u8; LANES] {
        let position = (T::load(simd, values) - simd.splat(self.bias)) * simd.splat(self.inverse_scale);
        let clamped = position.max(simd.splat(0.0)).min(simd.splat(self.top_code));
        let codes = simd.narrow(simd.round_small(clamped));
        simd.to_array_u8(match BYTES {
            16 => codes,
            8 => simd.join_pairs(codes, [1, 16]),
            _ => simd.join_pairs(simd.join_pairs(codes, [1, 4]), [1, 16]),
        })
    }
}
