//! The decoder: its definition, and the vector kernel.

use super::Blockwise;
use crate::executor::Divisible;
use crate::simd::{Floats, Kernel, LANES, Simd, Writer, padded};

pub(super) struct Decode<'a> {
    pub scheme: &'a Blockwise<'a>,
    pub writer: Writer<'a>,
    pub codes: &'a [u8],
    pub absmax: &'a [f32],
    pub values: &'a mut [f32],
}

impl Kernel for Decode<'_> {
    type Output = ();

    fn scalar(self) {
        let codebook = self.scheme.codebook;
        for ((block, codes), absmax) in self.blocks() {
            let value = |code: u8| codebook.padded_entries()[usize::from(code)] * absmax;
            if codebook.bits() == 8 {
                for (y, &code) in block.iter_mut().zip(codes) {
                    *y = value(code);
                }
            } else {
                for (pair, byte) in block.chunks_mut(2).zip(codes) {
                    for (y, code) in pair.iter_mut().zip([byte >> 4, byte & 0x0f]) {
                        *y = value(code);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S) {
        let entries = self.scheme.codebook.padded_entries();
        if self.scheme.codebook.bits() == 8 {
            // No store can reach a copy, so it may stay in registers.
            let copy = *entries;
            self.with_table(simd, &copy);
        } else {
            self.with_table(simd, &InRegisters(simd.nibble_table(&entries.as_chunks().0[0])));
        }
    }
}

impl<'a> Decode<'a> {
    #[inline(always)]
    fn blocks(self) -> impl Iterator<Item = ((&'a mut [f32], &'a [u8]), &'a f32)> {
        let block_size = self.scheme.block_size;
        let codes = self.codes.chunks(self.scheme.codes_len(block_size));
        self.values.chunks_mut(block_size).zip(codes).zip(self.absmax)
    }

    #[inline(always)]
    fn with_table<S: Simd, const BYTES: usize>(self, simd: S, table: &impl Table<S, BYTES>) {
        let writer = self.writer;
        for ((block, codes), &absmax) in self.blocks() {
            let absmax = simd.splat(absmax);
            let (vectors, rest) = block.as_chunks_mut();
            let (whole, rest_codes) = codes.split_at(vectors.len() * BYTES);
            for (y, codes) in vectors.iter_mut().zip(whole.as_chunks().0) {
                writer.write(simd, (table.entries(simd, codes) * absmax).to_array(), y);
            }
            if !rest.is_empty() {
                let y = (table.entries(simd, &padded(rest_codes)) * absmax).to_array();
                rest.copy_from_slice(&y[..rest.len()]);
            }
        }
    }
}

/// Turns `BYTES` bytes of codes into their sixteen entries.
trait Table<S: Simd, const BYTES: usize> {
    fn entries(&self, simd: S, codes: &[u8; BYTES]) -> S::F32;
}

impl<S: Simd> Table<S, LANES> for [f32; 256] {
    #[inline(always)]
    fn entries(&self, simd: S, codes: &[u8; LANES]) -> S::F32 {
        simd.lookup_bytes(self, codes)
    }
}

struct InRegisters<S: Simd>(S::NibbleTable);

impl<S: Simd> Table<S, { LANES / 2 }> for InRegisters<S> {
    #[inline(always)]
    fn entries(&self, simd: S, codes: &[u8; LANES / 2]) -> S::F32 {
        // The first of two codes has the high nibble.
        let nibbles = simd.split_pairs(simd.load_u8(&padded(codes)), [4, 0], 4);
        simd.lookup_nibbles(self.0, nibbles)
    }
}

impl Divisible for Decode<'_> {
    fn len(&self) -> usize {
        self.values.len()
    }

    fn granule(&self) -> usize {
        self.scheme.block_size
    }

    fn split_at(self, middle: usize) -> (Self, Self) {
        let Self { scheme, writer, .. } = self;
        let (codes, later_codes) = self.codes.split_at(scheme.codes_len(middle));
        let (absmax, later_absmax) = self.absmax.split_at(scheme.absmax_len(middle));
        let (values, later_values) = self.values.split_at_mut(middle);
        (
            Self { scheme, writer, codes, absmax, values },
            Self { scheme, writer, codes: later_codes, absmax: later_absmax, values: later_values },
        )
    }

    fn merge((): (), (): ()) {}
}
