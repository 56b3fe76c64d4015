//! The decoder: its definition, and the vector kernel.

use super::Embedding;
use crate::rows::{InRows, RowKernel};
use crate::simd::{Floats, LANES, Simd, Writer, padded};
use crate::{Error, Result};

pub(super) struct Decode<'a> {
    pub scheme: &'a Embedding,
    pub writer: Writer<'a>,
    pub packed: &'a [u8],
    /// The rows to decode, if not all.
    pub indices: Option<&'a [usize]>,
}

struct Record<'a> {
    codes: &'a [u8],
    scale: f32,
    bias: f32,
}

impl Decode<'_> {
    #[inline(always)]
    fn record(&self, position: usize) -> Result<Record<'_>> {
        let index = self.indices.map_or(position, |indices| indices[position]);
        let length = self.scheme.row_len();
        let row = &self.packed[index * length..][..length];
        let codes = &row[..self.scheme.code_bytes()];
        let (scale, bias) = self.scheme.scale_and_bias(row);
        if !(scale.is_finite() && bias.is_finite()) {
            return Err(Error::Corrupt { field: "row", index, problem: "without a finite scale and bias" });
        }
        Ok(Record { codes, scale, bias })
    }
}

impl<'a> RowKernel<InRows<&'a mut [f32]>> for Decode<'a> {
    fn scalar(&self, position: usize, InRows(values, _): InRows<&mut [f32]>) -> Result<()> {
        let Record { codes, scale, bias } = self.record(position)?;
        for (values, byte) in values.chunks_exact_mut(self.scheme.codes_per_byte()).zip(codes) {
            for (slot, y) in (0..).zip(values) {
                let code = (byte >> (slot * self.scheme.bits)) & self.scheme.top_code();
                // At 8 bits upstream fuses the two operations, and `f64` gives the same on every target.
                *y = match self.scheme.bits {
                    8 => (f64::from(code) * f64::from(scale) + f64::from(bias)) as f32,
                    _ => f32::from(code) * scale + bias,
                };
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn vector<S: Simd>(
        &self,
        simd: S,
        position: usize,
        InRows(values, _): InRows<&'a mut [f32]>,
    ) -> Result<()> {
        let record = self.record(position)?;
        match self.scheme.bits {
            8 => record.decode::<S, 16>(simd, self.writer, values),
            4 => record.decode::<S, 8>(simd, self.writer, values),
            _ => record.decode::<S, 4>(simd, self.writer, values),
        }
        Ok(())
    }
}

impl Record<'_> {
    /// Sixteen codes take `BYTES` bytes.
    #[inline(always)]
    fn decode<'a, S: Simd, const BYTES: usize>(&self, simd: S, writer: Writer<'a>, values: &'a mut [f32]) {
        let (vectors, rest) = values.as_chunks_mut();
        let (whole, rest_codes) = self.codes.as_chunks::<BYTES>();
        for (y, codes) in vectors.iter_mut().zip(whole) {
            writer.write(simd, self.values::<S, BYTES>(simd, codes), y);
        }
        if !rest.is_empty() {
            rest.copy_from_slice(&self.values::<S, BYTES>(simd, rest_codes)[..rest.len()]);
        }
    }

    #[inline(always)]
    fn values<S: Simd, const BYTES: usize>(&self, simd: S, codes: &[u8]) -> [f32; LANES] {
        let bytes = simd.load_u8(&padded(codes));
        if BYTES == 16 {
            let scale = simd.splat_f64(self.scale.into());
            let bias = simd.splat_f64(self.bias.into());
            return simd.round_to_f32(simd.i32_to_f64(simd.widen_u8(bytes)) * scale + bias).to_array();
        }
        let nibbles = simd.split_pairs(bytes, [0, 4], 4);
        let codes = if BYTES == 4 { simd.split_pairs(nibbles, [0, 2], 2) } else { nibbles };
        (simd.i32_to_f32(simd.widen_u8(codes)) * simd.splat(self.scale) + simd.splat(self.bias)).to_array()
    }
}
