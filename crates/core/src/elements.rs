//! A slice of any input type, for kernels that are too large to compile once for each.

use core::ops::Range;

use half::{bf16, f16};

use crate::Result;
use crate::error::check_finite_from;
use crate::simd::{LANES, Lanes, ahead};

#[derive(Clone, Copy)]
pub enum Elements<'a> {
    F32(&'a [f32]),
    F16(&'a [f16]),
    BF16(&'a [bf16]),
}

macro_rules! with_slice {
    ($elements:expr, $values:ident => $body:expr) => {
        match $elements {
            Elements::F32($values) => $body,
            Elements::F16($values) => $body,
            Elements::BF16($values) => $body,
        }
    };
}

impl<'a> Elements<'a> {
    pub(crate) fn len(self) -> usize {
        with_slice!(self, values => values.len())
    }

    pub(crate) fn slice(self, range: Range<usize>) -> Self {
        with_slice!(self, values => crate::Element::erase(&values[range]))
    }

    #[inline(always)]
    pub(crate) fn ahead_of(self, start: usize) -> *const f32 {
        with_slice!(self, values => ahead(&values[start..]).cast())
    }

    /// `first` is the index of this slice's first value in the whole input.
    #[cold]
    pub(crate) fn check_finite(self, range: Range<usize>, first: usize) -> Result<()> {
        with_slice!(self, values => check_finite_from(first + range.start, &values[range]))
    }

    /// The values from `start`, of which there are enough.
    #[inline(always)]
    pub(crate) fn load<L: Lanes>(self, lanes: L, start: usize) -> L::F {
        with_slice!(self, values => lanes.load(&values[start..]))
    }

    /// Fills `output`, which is whole vectors, with the values from `start`.
    #[inline(always)]
    pub(crate) fn widen<L: Lanes>(self, lanes: L, start: usize, output: &mut [f32]) {
        with_slice!(self, values => {
            for (x, y) in values[start..].chunks_exact(L::COUNT).zip(output.chunks_exact_mut(L::COUNT)) {
                lanes.store(lanes.load(x), y);
            }
        });
    }

    /// Sixteen rows, with zeros past the end of `range`. They are copied to `buffer` only if need be.
    #[inline(always)]
    pub(crate) fn tile<'b, L: Lanes, const N: usize>(
        self,
        lanes: L,
        range: Range<usize>,
        buffer: &'b mut [[f32; N]; LANES],
    ) -> &'b [[f32; N]; LANES]
    where
        'a: 'b,
    {
        if let Self::F32(values) = self
            && let Some(whole) = values[range.clone()].as_chunks().0.first_chunk()
        {
            return whole;
        }
        let (used, rest) = buffer.as_flattened_mut().split_at_mut(range.len());
        self.widen(lanes, range.start, used);
        rest.fill(0.0);
        buffer
    }
}
