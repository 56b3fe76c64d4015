//! The encoder: its definition, and the vector kernel.

use super::{HEADER_BYTES, Noise, Rounding, Rowwise};
use crate::element::clamp;
use crate::error::range_error;
use crate::extremes::Extremes;
use crate::rows::{InOut, InRows, RowKernel};
use crate::simd::{Floats, Kernel, Simd, load_at, round_small};
use crate::strided::CodeSource;
use crate::{Element, Result};

pub(super) struct Encode<'a> {
    pub scheme: &'a Rowwise,
    pub rounding: Rounding<'a>,
}

/// A row on its way to codes.
struct Row<'a, T> {
    values: &'a [T],
    /// The index of its first value in the whole input.
    first: usize,
    low: f32,
    inverse_step: f32,
    top_code: f32,
}

impl Encode<'_> {
    /// Writes the header.
    #[inline(always)]
    fn start<'a, T: Element>(
        &'a self,
        index: usize,
        values: &'a [T],
        extremes: Option<(f32, f32)>,
        header: &mut [u8],
    ) -> Result<Row<'a, T>> {
        let first = index * values.len();
        let Some((low, high)) = extremes.filter(|(low, high)| (high - low).is_finite()) else {
            return Err(range_error("row", index, values));
        };
        // Of equal values Caffe2 keeps the first, which only shows in the sign of a zero.
        let first_zero = || values.iter().map(|x| x.widen()).find(|&x| x == 0.0).unwrap_or(0.0);
        let [low, high] = [low, high].map(|extreme| if extreme == 0.0 { first_zero() } else { extreme });
        header[..2].copy_from_slice(&self.scheme.signature());
        header[2..6].copy_from_slice(&low.to_le_bytes());
        header[6..].copy_from_slice(&high.to_le_bytes());
        let inverse_step = (1.0 / self.scheme.step(low, high)) as f32;
        Ok(Row { values, first, low, inverse_step, top_code: self.scheme.top_code() })
    }
}

impl<T: Element> RowKernel<InOut<'_, T, u8>> for Encode<'_> {
    fn scalar(&self, index: usize, (InRows(values, _), InRows(packed, _)): InOut<'_, T, u8>) -> Result<()> {
        let (header, data) = packed.split_at_mut(HEADER_BYTES);
        let Row { first, low, inverse_step, top_code, .. } =
            self.start(index, values, Extremes(values).scalar(), header)?;
        let position = |i: usize| (values[i].widen() - low) * inverse_step;
        // Truncating is flooring, once clamped.
        let stochastic = |i: usize, random: f32| clamp(position(i) + random, 0.0, top_code) as u32;
        let layout = self.scheme.layout();
        match self.rounding {
            Rounding::Nearest => {
                layout.pack(data, |i| round_small(clamp(position(i), 0.0, top_code)).cast_unsigned())
            }
            Rounding::Given(random) => layout.pack(data, |i| stochastic(i, random[first + i])),
            Rounding::Seeded(noise) => layout.pack(data, |i| stochastic(i, noise.at((first + i) as u64))),
        }
        Ok(())
    }

    #[inline(always)]
    fn vector<S: Simd>(
        &self,
        simd: S,
        index: usize,
        (InRows(values, _), InRows(packed, _)): InOut<'_, T, u8>,
    ) -> Result<()> {
        let (header, data) = packed.split_at_mut(HEADER_BYTES);
        let row = self.start(index, values, Extremes(values).vector(simd), header)?;
        let layout = self.scheme.layout();
        match self.rounding {
            Rounding::Nearest => layout.pack_vectors(simd, data, &Nearest(&row)),
            Rounding::Given(random) => {
                layout.pack_vectors(simd, data, &Stochastic { row: &row, numbers: random })
            }
            Rounding::Seeded(noise) => {
                layout.pack_vectors(simd, data, &Stochastic { row: &row, numbers: noise })
            }
        }
        Ok(())
    }
}

impl<T: Element> Row<'_, T> {
    /// How many steps each value is above the minimum.
    #[inline(always)]
    fn positions<S: Simd, const WHOLE: bool>(&self, simd: S, start: usize) -> S::F32 {
        simd.prefetch(self.values.as_ptr().wrapping_add(self.values.len() + start));
        (load_at::<S, T, WHOLE>(simd, self.values, start) - simd.splat(self.low))
            * simd.splat(self.inverse_step)
    }
}

struct Nearest<'a, T>(&'a Row<'a, T>);

impl<S: Simd, T: Element> CodeSource<S> for Nearest<'_, T> {
    /// A position is at most a few rounding errors past the top code, so it needs no clamp.
    #[inline(always)]
    fn codes<const WHOLE: bool>(&self, simd: S, start: usize) -> S::I32 {
        simd.round_small(self.0.positions::<S, WHOLE>(simd, start))
    }
}

/// Where stochastic rounding gets its numbers, by their index in the whole input.
trait Numbers {
    fn vector_at<S: Simd, const WHOLE: bool>(&self, simd: S, index: usize) -> S::F32;
}

impl Numbers for &[f32] {
    #[inline(always)]
    fn vector_at<S: Simd, const WHOLE: bool>(&self, simd: S, index: usize) -> S::F32 {
        load_at::<S, f32, WHOLE>(simd, self, index)
    }
}

impl Numbers for Noise {
    #[inline(always)]
    fn vector_at<S: Simd, const WHOLE: bool>(&self, simd: S, index: usize) -> S::F32 {
        self.vector(simd, index as u64)
    }
}

struct Stochastic<'a, T, N> {
    row: &'a Row<'a, T>,
    numbers: N,
}

impl<S: Simd, T: Element, N: Numbers> CodeSource<S> for Stochastic<'_, T, N> {
    #[inline(always)]
    fn codes<const WHOLE: bool>(&self, simd: S, start: usize) -> S::I32 {
        let Self { row, numbers } = self;
        let positions =
            row.positions::<S, WHOLE>(simd, start) + numbers.vector_at::<S, WHOLE>(simd, row.first + start);
        simd.truncate(positions.max(simd.splat(0.0)).min(simd.splat(row.top_code)))
    }
}
