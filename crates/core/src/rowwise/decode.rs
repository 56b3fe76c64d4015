//! The decoder: its checks, its definition, and the vector kernel.

use super::{HEADER_BYTES, Rowwise};
use crate::rows::{InOut, InRows, RowKernel};
use crate::simd::{Floats, Simd, Writer};
use crate::strided::CodeSink;
use crate::{Error, Real, Result};

/// The minimum and the maximum in a row's header.
fn range(row: &[u8]) -> (f32, f32) {
    (f32::read(&row[2..6]), f32::read(&row[6..10]))
}

pub(super) fn check(scheme: &Rowwise, index: usize, row: &[u8]) -> Result<()> {
    let (low, high) = range(row);
    let problem = if row[..2] != scheme.signature() {
        "of another width or length"
    } else if !(high - low).is_finite() || low > high {
        "without a valid range"
    } else {
        return Ok(());
    };
    Err(Error::Corrupt { field: "row", index, problem })
}

pub(super) struct Decode<'a> {
    pub scheme: &'a Rowwise,
    pub writer: Writer<'a>,
}

struct Row<'a> {
    writer: Writer<'a>,
    /// Those still to be written.
    values: &'a mut [f32],
    low: f32,
    step: f32,
}

impl<'a> Decode<'a> {
    #[inline(always)]
    fn start(&self, packed: &[u8], values: &'a mut [f32]) -> Row<'a> {
        let (low, high) = range(packed);
        Row { writer: self.writer, values, low, step: self.scheme.step(low, high) as f32 }
    }
}

impl<'a> RowKernel<InOut<'a, u8, f32>> for Decode<'a> {
    fn scalar(&self, _: usize, (InRows(packed, _), InRows(values, _)): InOut<'a, u8, f32>) -> Result<()> {
        let Row { values, low, step, .. } = self.start(packed, values);
        self.scheme.layout().unpack(&packed[HEADER_BYTES..], |i, code| values[i] = code as f32 * step + low);
        Ok(())
    }

    #[inline(always)]
    fn vector<S: Simd>(
        &self,
        simd: S,
        _: usize,
        (InRows(packed, _), InRows(values, _)): InOut<'a, u8, f32>,
    ) -> Result<()> {
        self.scheme.layout().unpack_vectors(simd, &packed[HEADER_BYTES..], &mut self.start(packed, values));
        Ok(())
    }
}

impl<S: Simd> CodeSink<S> for Row<'_> {
    #[inline(always)]
    fn take(&mut self, simd: S, count: usize, codes: S::I32) {
        let values = simd.i32_to_f32(codes) * simd.splat(self.step) + simd.splat(self.low);
        self.writer.write_next(simd, values.to_array(), count, &mut self.values);
    }
}
