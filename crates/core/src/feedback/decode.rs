//! The decoder: its checks, its definition, and the vector kernel.

use super::Feedback;
use super::grid::Grid;
use crate::error::{check_length, product, whole_rows};
use crate::rows::{InOut, InRows, RowKernel};
use crate::simd::{Floats, Simd, Writer, load_window};
use crate::strided::CodeSink;
use crate::{Error, Real, Result};

pub(super) fn run<R: Real>(scheme: &Feedback<R>, packed: &[u8], values: &mut [R], add: bool) -> Result<()> {
    let columns = whole_rows("packed", packed.len(), scheme.column_len())?;
    check_length("values", values.len(), product(columns, scheme.length)?)?;
    // Values that are added to are in the cache already.
    let writer = if add { Writer::CACHED } else { scheme.layout().writer(values.len()) };
    let decode = Decode { scheme, add, writer };
    let valid = |column: &[u8]| {
        let (words, grid) = decode.open(column);
        if scheme.passes_through() {
            words.chunks(size_of::<R>()).all(|word| R::read(word).is_finite())
        } else {
            grid.is_some()
        }
    };
    if let Some(index) = packed.chunks(scheme.column_len()).position(|column| !valid(column)) {
        return Err(Error::Corrupt { field: "column", index, problem: "not finite" });
    }
    let buffers = (InRows(packed, scheme.column_len()), InRows(values, scheme.length));
    scheme.executor.for_rows(&decode, columns, scheme.length, buffers)
}

struct Decode<'a, R> {
    scheme: &'a Feedback<R>,
    add: bool,
    writer: Writer<'a>,
}

impl<R: Real> Decode<'_, R> {
    /// The words, and the grid unless the values passed through.
    #[inline(always)]
    fn open<'a>(&self, column: &'a [u8]) -> (&'a [u8], Option<Grid<R>>) {
        let grid = self.scheme.grid(Feedback::read_range(column)).filter(|_| !self.scheme.passes_through());
        (&column[2 * size_of::<R>()..], grid)
    }
}

impl<'a, R: Real> RowKernel<InOut<'a, u8, R>> for Decode<'a, R> {
    fn scalar(&self, _: usize, (InRows(column, _), InRows(values, _)): InOut<'a, u8, R>) -> Result<()> {
        let mut put =
            |index: usize, value: R| values[index] = if self.add { value + values[index] } else { value };
        match self.open(column) {
            (words, Some(grid)) => {
                self.scheme.layout().unpack(words, |index, code| put(index, grid.value(code)))
            }
            (words, None) => {
                for (index, word) in words.chunks_exact(size_of::<R>()).enumerate() {
                    put(index, R::read(word));
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn vector<S: Simd>(&self, simd: S, index: usize, buffers: InOut<'a, u8, R>) -> Result<()> {
        let (InRows(column, _), _) = buffers;
        let (words, Some(grid)) = self.open(column) else { return self.scalar(index, buffers) };
        let (_, InRows(values, _)) = buffers;
        let mut target = Target { values, grid, add: self.add, writer: self.writer };
        self.scheme.layout().unpack_vectors(simd, words, &mut target);
        Ok(())
    }
}

struct Target<'a, R> {
    /// Those still to be written.
    values: &'a mut [R],
    grid: Grid<R>,
    add: bool,
    writer: Writer<'a>,
}

impl<R: Real, S: Simd> CodeSink<S> for Target<'_, R> {
    #[inline(always)]
    fn take(&mut self, simd: S, count: usize, codes: S::I32) {
        let mut values = self.grid.values(simd, R::from_codes(simd, codes));
        if self.add {
            values = values + load_window(simd, self.values, 0);
        }
        self.writer.write_next(simd, values.to_array(), count, &mut self.values);
    }
}
