//! One of the two thin matrices whose product is an adapter's update, as it lies in a stored one.

use std::ops::Range;

use super::interface::{Input, Room, SharedValues};
use super::needs::{Needs, length};
use crate::base::{Floats, Result};

/// Its value at a row and a column is the stored one at `start + row · row_step + column · column_step`.
#[derive(Clone)]
pub(crate) struct Factor {
    pub stored: SharedValues,
    pub columns: u64,
    pub start: u64,
    pub row_step: u64,
    pub column_step: u64,
    /// What is added to `start` for each further matrix of a stack.
    pub matrix_step: u64,
}

impl Factor {
    /// `stored` has two axes.
    pub fn of(stored: SharedValues) -> Self {
        let columns = stored.shape()[1];
        Self { stored, columns, start: 0, row_step: columns, column_step: 1, matrix_step: 0 }
    }

    pub fn transpose_of(stored: SharedValues) -> Self {
        let [columns, column_step] = [stored.shape()[0], stored.shape()[1]];
        Self { stored, columns, start: 0, row_step: 1, column_step, matrix_step: 0 }
    }

    /// From this row on, of this matrix of a stack.
    pub fn at(&self, matrix: u64, row: u64) -> Self {
        Self { start: self.start + matrix * self.matrix_step + row * self.row_step, ..self.clone() }
    }

    /// All of it, so that a job reads it once, and keeps it for as long as the tensor lasts.
    pub(super) fn needs(&self, needs: &mut Needs) {
        self.stored.needs(&(0..self.stored.count()), needs);
    }

    /// Its first `rows`, one after the other.
    pub(super) fn read<'a>(&self, rows: u64, input: &Input<'a>, room: &'a mut Room) -> Result<&'a [f32]> {
        let (buffer, room) = room.split();
        let last = self.start + (rows - 1) * self.row_step + (self.columns - 1) * self.column_step;
        let span: Range<u64> = self.start..last + 1;
        let stored = self.stored.read(&span, input, room)?;
        let is_in_order = self.column_step == 1 && self.row_step == self.columns;
        match stored {
            Floats::F32(values) if is_in_order => return Ok(values),
            _ if is_in_order => stored.widen_into(buffer.resize(length(&span))),
            _ => {
                let values = buffer.resize::<f32>((rows * self.columns) as usize);
                for (row, values) in (0..).zip(values.chunks_exact_mut(self.columns as usize)) {
                    for (column, value) in (0..).zip(values) {
                        *value = stored.get((row * self.row_step + column * self.column_step) as usize);
                    }
                }
            }
        }
        Ok(buffer.view())
    }
}
