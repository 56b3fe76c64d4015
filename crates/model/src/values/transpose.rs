//! A matrix with its axes swapped. Each row of the result touches every row of the matrix, so it needs all of that.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;

use super::interface::{Input, Room, SharedValues, Values};
use super::needs::{Needs, length};
use crate::base::{Float, Floats, Result, limits};

/// The rows of the matrix that are turned at once: enough to fill a cache line of each row of the result.
const BAND_ROWS: usize = 32;

pub(crate) struct Transpose {
    inner: SharedValues,
    /// Of the result.
    shape: [u64; 2],
}

impl Transpose {
    /// `inner` has two axes.
    pub fn of(inner: SharedValues) -> Result<SharedValues> {
        if let Some(original) = inner.transposed_from() {
            return Ok(Arc::clone(original));
        }
        limits::check_held(inner.count())?;
        let shape = [inner.shape()[1], inner.shape()[0]];
        Ok(Arc::new(Self { inner, shape }))
    }

    /// `T` is as wide as a value.
    fn fill<T: Pod>(
        &self,
        range: &Range<u64>,
        result: &mut [T],
        input: &Input<'_>,
        room: &mut Room,
    ) -> Result<()> {
        // A range is up to three rectangles: the end of a row, whole rows, and the start of a row.
        let row_length = self.shape[1];
        let mut start = range.start;
        while start < range.end {
            let left = range.end - start;
            let row = start / row_length;
            let column = start % row_length;
            let (height, width) = if column == 0 && left >= row_length {
                (left / row_length, row_length)
            } else {
                (1, left.min(row_length - column))
            };
            let target = &mut result[(start - range.start) as usize..][..(height * width) as usize];
            self.turn(column..column + width, row..row + height, target, input, room)?;
            start += height * width;
        }
        Ok(())
    }

    /// Transposes some `rows` and `columns` of the matrix into `target`.
    fn turn<T: Pod>(
        &self,
        rows: Range<u64>,
        columns: Range<u64>,
        target: &mut [T],
        input: &Input<'_>,
        room: &mut Room,
    ) -> Result<()> {
        let height = length(&rows);
        let width = length(&columns);
        let (buffer, room) = room.split();
        for done in (0..height).step_by(BAND_ROWS) {
            let band = buffer.resize::<T>(BAND_ROWS.min(height - done) * width);
            for (row, band_row) in (rows.start + done as u64..).zip(band.chunks_exact_mut(width)) {
                let start = row * self.shape[0];
                let values = self.inner.read(&(start + columns.start..start + columns.end), input, room)?;
                band_row.copy_from_slice(bytemuck::cast_slice(values.as_bytes()));
            }
            for (column, target_row) in target.chunks_exact_mut(height).enumerate() {
                for (value, band_row) in target_row[done..].iter_mut().zip(band.chunks_exact(width)) {
                    *value = band_row[column];
                }
            }
        }
        Ok(())
    }
}

impl Values for Transpose {
    fn shape(&self) -> &[u64] {
        &self.shape
    }

    fn float(&self) -> Float {
        self.inner.float()
    }

    fn grain(&self) -> u64 {
        1
    }

    fn transposed_from(&self) -> Option<&SharedValues> {
        Some(&self.inner)
    }

    fn needs(&self, _: &Range<u64>, needs: &mut Needs) {
        self.inner.needs(&(0..self.count()), needs);
    }

    fn read<'a>(&self, range: &Range<u64>, input: &Input<'a>, room: &'a mut Room) -> Result<Floats<'a>> {
        let (buffer, room) = room.split();
        match self.float() {
            Float::F32 => self.fill::<u32>(range, buffer.resize(length(range)), input, room)?,
            Float::F16 | Float::BF16 => self.fill::<u16>(range, buffer.resize(length(range)), input, room)?,
        }
        Ok(self.float().view(buffer.view()))
    }
}
