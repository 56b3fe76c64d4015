//! A view of a matrix, or of a part of one.

use core::ops::Range;

use crate::Result;
use crate::error::{check_parameter, whole_rows};

/// Rows of values, one after the other or at even distances.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    /// From the start of one row to that of the next.
    stride: usize,
}

impl<'a> Matrix<'a> {
    /// `values` as rows of `columns`.
    ///
    /// # Errors
    /// If there are no columns, or the last row is short.
    pub fn new(values: &'a [f32], columns: usize) -> Result<Self> {
        check_parameter(columns > 0, "the number of columns", 0.0, "at least 1")?;
        Ok(Self { values, rows: whole_rows("values", values.len(), columns)?, columns, stride: columns })
    }

    /// Some of its rows and columns.
    ///
    /// # Panics
    /// If it does not have them, as slicing does.
    #[must_use]
    pub fn part(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= self.rows, "the rows are out of range");
        assert!(columns.start <= columns.end && columns.end <= self.columns, "the columns are out of range");
        let start = (rows.start * self.stride + columns.start).min(self.values.len());
        Self { values: &self.values[start..], rows: rows.len(), columns: columns.len(), ..self }
    }

    /// The number of its rows.
    pub fn rows(self) -> usize {
        self.rows
    }

    /// The number of its columns.
    pub fn columns(self) -> usize {
        self.columns
    }

    #[inline(always)]
    pub(super) fn row(self, row: usize) -> &'a [f32] {
        &self.values[row * self.stride..][..self.columns]
    }
}
