//! What a search must know of a scheme: where a row has each code, and what the codes stand for.

use core::ops::Range;

use crate::embedding::Embedding;
use crate::feedback::Feedback;
use crate::{Backend, Error, Result};

#[derive(Clone, Copy, Debug)]
pub(super) enum Layout {
    Embedding(Embedding),
    OneBit(Feedback<f32>),
}

impl Layout {
    pub fn bits(&self) -> u32 {
        match self {
            Self::Embedding(scheme) => scheme.bits,
            Self::OneBit(scheme) => scheme.layout().bits,
        }
    }

    pub fn columns(&self) -> usize {
        match self {
            Self::Embedding(scheme) => scheme.columns,
            Self::OneBit(scheme) => scheme.layout().count,
        }
    }

    pub fn backend(&self) -> Backend {
        match self {
            Self::Embedding(scheme) => scheme.executor.backend(),
            Self::OneBit(scheme) => scheme.executor.backend(),
        }
    }

    pub fn row_len(&self) -> usize {
        match self {
            Self::Embedding(scheme) => scheme.row_len(),
            Self::OneBit(scheme) => scheme.column_len(),
        }
    }

    /// The bytes of a row that hold its codes.
    pub fn codes(&self) -> Range<usize> {
        match self {
            Self::Embedding(scheme) => 0..scheme.code_bytes(),
            Self::OneBit(scheme) => 2 * size_of::<f32>()..scheme.column_len(),
        }
    }

    /// Where a column's code starts in those bytes, counted from the low bit of the first.
    pub fn bit_of(&self, column: usize) -> usize {
        match self {
            Self::Embedding(scheme) => column * scheme.bits as usize,
            Self::OneBit(scheme) => {
                let words = scheme.layout().words();
                column % words * u32::BITS as usize + column / words
            }
        }
    }

    /// What a row's codes are multiplied by, and what is then added. In a damaged row, one of them is not finite.
    #[inline(always)]
    pub fn scale_and_bias(&self, row: &[u8]) -> (f64, f64) {
        let (scale, bias) = match self {
            Self::Embedding(scheme) => scheme.scale_and_bias(row),
            Self::OneBit(scheme) => scheme.step_and_lowest(row),
        };
        (scale.into(), bias.into())
    }

    pub fn decode(&self, packed: &[u8], index: usize, values: &mut [f32]) -> Result<()> {
        let row = &packed[index * self.row_len()..][..self.row_len()];
        let outcome = match self {
            Self::Embedding(scheme) => scheme.decode(row, values),
            Self::OneBit(scheme) => scheme.decode(row, values),
        };
        // Next to the largest `f32`, a grid point can round to infinity, which no source held.
        for value in values {
            *value = crate::element::clamp(*value, f32::MIN, f32::MAX);
        }
        outcome.map_err(|_| Error::Corrupt { field: "row", index, problem: "without a finite range" })
    }
}
