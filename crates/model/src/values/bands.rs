//! A matrix whose blocks run down its columns, in an order in which it can be streamed.
//!
//! Its rows are taken in *bands*, and each band is transposed. So a row of these values is a piece of one column, and
//! needs only one band of the source. The last band is filled up with zeros.
//!
//! ```text
//! a b c        a d   b e   c f        two bands of two rows
//! d e f   ─▶   g 0   h 0   i 0
//! g h i
//! ```

use std::ops::Range;

use fewbits::dense::transpose_rows;

use super::interface::{Input, Room, Values};
use super::needs::{Needs, bytes_of, cover, length};
use crate::base::{Buffer, Float, Floats, Place, Result};

pub(crate) struct Bands {
    array: Place,
    float: Float,
    /// Of the whole matrix.
    rows: u64,
    columns: u64,
    /// The columns that it takes.
    strip: Range<u64>,
    height: u64,
    shape: [u64; 2],
}

impl Bands {
    pub fn new(
        array: Place,
        float: Float,
        [rows, columns]: [u64; 2],
        strip: Range<u64>,
        height: u64,
    ) -> Self {
        let shape = [rows.div_ceil(height) * (strip.end - strip.start), height];
        Self { array, float, rows, columns, strip, height, shape }
    }

    fn width(&self) -> u64 {
        self.strip.end - self.strip.start
    }

    /// The source's rows in the bands that a range touches.
    fn rows_of(&self, range: &Range<u64>) -> Range<u64> {
        let bands = cover(range, self.grain());
        bands.start / self.width()..self.rows.min(bands.end / self.width())
    }

    /// Where some rows are. In a strip they do not touch, so each counts as an array of its own.
    fn spans(&self, rows: Range<u64>) -> impl Iterator<Item = (Place, Range<u64>)> {
        let is_whole = self.width() == self.columns;
        let size = self.float.bytes();
        let together = is_whole.then(|| (self.array, bytes_of(&rows, self.columns * size)));
        let row_start = move |row: u64| self.array.plus((row * self.columns + self.strip.start) * size);
        let apart =
            (if is_whole { 0..0 } else { rows }).map(move |row| (row_start(row), 0..self.width() * size));
        together.into_iter().chain(apart)
    }

    /// The rows of the band that has this value. They are copied to `buffer` only if need be.
    fn band<'a>(&self, value: u64, input: &Input<'a>, buffer: &'a mut Buffer) -> Vec<&'a [f32]> {
        let rows = self.rows_of(&(value..value + 1));
        let width = self.width() as usize;
        let is_ready = self.float == Float::F32 && length(&rows) == self.height as usize;
        let pieces = self.spans(rows);
        if is_ready {
            let floats = |(array, bytes)| bytemuck::cast_slice::<u8, f32>(input.bytes(array, &bytes));
            return pieces.flat_map(|span| floats(span).chunks(width)).collect();
        }
        let band = buffer.resize::<f32>(self.grain() as usize);
        let mut filled = 0;
        for piece in pieces.map(|(array, bytes)| self.float.view(input.bytes(array, &bytes))) {
            piece.widen_into(&mut band[filled..][..piece.len()]);
            filled += piece.len();
        }
        band[filled..].fill(0.0);
        band.chunks(width).collect()
    }
}

impl Values for Bands {
    fn shape(&self) -> &[u64] {
        &self.shape
    }

    fn float(&self) -> Float {
        Float::F32
    }

    fn grain(&self) -> u64 {
        self.width() * self.height
    }

    fn needs(&self, range: &Range<u64>, needs: &mut Needs) {
        for (array, bytes) in self.spans(self.rows_of(range)) {
            needs.add(array, bytes);
        }
    }

    fn read<'a>(&self, range: &Range<u64>, input: &Input<'a>, room: &'a mut Room) -> Result<Floats<'a>> {
        let whole = cover(range, self.height);
        let (buffer, room) = room.split();
        let (scratch, _) = room.split();
        let values = buffer.resize::<f32>(length(&whole));
        let height = self.height as usize;
        let mut start = whole.start;
        while start < whole.end {
            let piece = start..(start + 1).next_multiple_of(self.grain()).min(whole.end);
            let first_column = (start % self.grain()) as usize / height;
            let columns = first_column..first_column + length(&piece) / height;
            let mut rows = self.band(start, input, scratch);
            rows.iter_mut().for_each(|row| *row = &row[columns.clone()]);
            let target = &mut values[(start - whole.start) as usize..][..length(&piece)];
            transpose_rows(&rows, target, input.executor).expect("the lengths agree");
            start = piece.end;
        }
        Ok(Floats::F32(&values[(range.start - whole.start) as usize..][..length(range)]))
    }
}
