//! Kernels that treat each row of some buffers on its own.

use crate::executor::Divisible;
use crate::simd::{Kernel, Simd};
use crate::{Executor, Result};

/// Kernels on single values take them in rows of this many, which stay in the L1 cache.
pub(crate) const RUN: usize = 2048;

/// Buffers that are cut at the same rows.
pub(crate) trait Rows: Send + Sized {
    fn split_at(self, row: usize) -> (Self, Self);
}

/// A slice in rows of the given width. The last row may be short, and an empty slice has empty rows.
pub(crate) struct InRows<B>(pub B, pub usize);

impl<T: Sync> Rows for InRows<&[T]> {
    #[inline(always)]
    fn split_at(self, row: usize) -> (Self, Self) {
        let Self(slice, width) = self;
        let (front, back) = slice.split_at(slice.len().min(row * width));
        (Self(front, width), Self(back, width))
    }
}

impl<T: Send> Rows for InRows<&mut [T]> {
    #[inline(always)]
    fn split_at(self, row: usize) -> (Self, Self) {
        let Self(slice, width) = self;
        let (front, back) = slice.split_at_mut(slice.len().min(row * width));
        (Self(front, width), Self(back, width))
    }
}

impl<A: Rows, B: Rows> Rows for (A, B) {
    #[inline(always)]
    fn split_at(self, row: usize) -> (Self, Self) {
        let (a, b) = self;
        let (a_front, a_back) = a.split_at(row);
        let (b_front, b_back) = b.split_at(row);
        ((a_front, b_front), (a_back, b_back))
    }
}

/// The usual pair: what is read, and what is written.
pub(crate) type InOut<'a, I, O> = (InRows<&'a [I]>, InRows<&'a mut [O]>);

/// What happens to one row, which `index` counts from the start of the whole input.
pub(crate) trait RowKernel<R>: Sync {
    fn scalar(&self, index: usize, row: R) -> Result<()>;
    fn vector<S: Simd>(&self, simd: S, index: usize, row: R) -> Result<()>;
}

impl Executor {
    /// Runs `kernel` on `count` rows of about `width` values. Of several errors, the first row's is returned.
    pub(crate) fn for_rows<R: Rows>(
        self,
        kernel: &impl RowKernel<R>,
        count: usize,
        width: usize,
        rows: R,
    ) -> Result<()> {
        self.run(EachRow { kernel, first: 0, count, width, rows })
    }
}

struct EachRow<'a, K, R> {
    kernel: &'a K,
    first: usize,
    count: usize,
    width: usize,
    rows: R,
}

impl<K: RowKernel<R>, R: Rows> Kernel for EachRow<'_, K, R> {
    type Output = Result<()>;

    fn scalar(self) -> Result<()> {
        let mut rest = self.rows;
        for index in self.first..self.first + self.count {
            let row;
            (row, rest) = rest.split_at(1);
            self.kernel.scalar(index, row)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S) -> Result<()> {
        let mut rest = self.rows;
        for index in self.first..self.first + self.count {
            let row;
            (row, rest) = rest.split_at(1);
            self.kernel.vector(simd, index, row)?;
        }
        Ok(())
    }
}

impl<K: RowKernel<R>, R: Rows> Divisible for EachRow<'_, K, R> {
    fn len(&self) -> usize {
        self.count
    }

    fn weight(&self) -> usize {
        self.width
    }

    fn granule(&self) -> usize {
        1
    }

    fn split_at(self, middle: usize) -> (Self, Self) {
        let Self { kernel, first, count, width, rows } = self;
        let (front, back) = rows.split_at(middle);
        (
            Self { kernel, first, count: middle, width, rows: front },
            Self { kernel, first: first + middle, count: count - middle, width, rows: back },
        )
    }

    fn merge(front: Result<()>, back: Result<()>) -> Result<()> {
        front.and(back)
    }
}
