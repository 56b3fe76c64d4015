//! Finds the packed rows that are nearest to a query, and gives exactly what a search of the decoded rows would.
//!
//! A row decodes to `code * scale + bias`, so its product with a query follows from that of its codes. With the query
//! rounded to 16 bits that takes only integers, and its error has a known bound. A row is decoded, and scored in
//! `f64`, only if the bound leaves it a chance to be among the best so far. Few rows have one.
//!
//! ```
//! use fewbits::embedding::Embedding;
//! use fewbits::search::{Hit, Metric, Search};
//!
//! let scheme = Embedding::new(2, 4)?;
//! let packed = scheme.quantize(&[0.0_f32, 1.0, 2.0, 3.0, 8.0, 6.0, 4.0, 2.0, 3.0, 0.0, 0.0, 0.0])?;
//! let search = Search::of_embedding(scheme, &packed)?;
//!
//! let mut scratch = vec![0.0; search.scratch_len()];
//! let mut room = [Hit::default(); 2];
//! let best = search.best(&[0.0, 0.0, 1.0, 2.0], Metric::Dot, &mut scratch, &mut room)?;
//! assert_eq!([(best[0].row, best[0].score), (best[1].row, best[1].score)], [(0, 8.0), (1, 8.0)]);
//! # Ok::<(), fewbits::Error>(())
//! ```

mod best;
mod layout;
mod query;
mod scan;

pub use best::Hit;

use crate::embedding::Embedding;
use crate::error::{check_finite, check_length, check_parameter, whole_rows};
use crate::feedback::Feedback;
use crate::{Backend, Result};
use best::Best;
use layout::Layout;
use query::Query;
use scan::{Scan, dot};

/// The longest row whose sums of codes leave the query a few bits.
const MAX_COLUMNS: usize = 1 << 16;

/// What a row's score is.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Metric<'a> {
    /// Its dot product with the query.
    Dot,
    /// The cosine of its angle with the query, or 0 if either is all zeros. This takes the [`lengths`](Search::lengths)
    /// of the rows.
    Cosine(&'a [f64]),
}

/// Packed rows, which it borrows. It runs on the calling thread, with the backend of their scheme.
#[derive(Clone, Copy, Debug)]
pub struct Search<'a> {
    layout: Layout,
    packed: &'a [u8],
    rows: usize,
    backend: Backend,
}

impl<'a> Search<'a> {
    /// Over the rows of an embedding table.
    ///
    /// # Errors
    /// If the last row is short, or a row has more than 65,536 values.
    pub fn of_embedding(scheme: Embedding, packed: &'a [u8]) -> Result<Self> {
        Self::new(Layout::Embedding(scheme), packed)
    }

    /// Over vectors of 1 bit a value, each of which `scheme` has packed as a column.
    ///
    /// # Errors
    /// As for [`of_embedding`](Self::of_embedding), or if the scheme has more bits.
    pub fn of_one_bit(scheme: Feedback<f32>, packed: &'a [u8]) -> Result<Self> {
        let layout = Layout::OneBit(scheme);
        check_parameter(layout.bits() == 1, "the number of bits", layout.bits().into(), "1")?;
        Self::new(layout, packed)
    }

    fn new(layout: Layout, packed: &'a [u8]) -> Result<Self> {
        let columns = layout.columns();
        check_parameter(columns <= MAX_COLUMNS, "the row length", columns as f64, "at most 65536")?;
        let rows = whole_rows("packed", packed.len(), layout.row_len())?;
        Ok(Self { layout, packed, rows, backend: layout.backend() })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of floats that a call needs to work in.
    pub fn scratch_len(&self) -> usize {
        self.layout.columns() + Query::room(self.layout)
    }

    /// Decodes one row.
    ///
    /// # Errors
    /// If there is no such row, it is damaged, or `values` has another length.
    pub fn look_up(&self, row: usize, values: &mut [f32]) -> Result<()> {
        check_parameter(row < self.rows, "a row's index", row as f64, "below the number of rows")?;
        check_length("values", values.len(), self.layout.columns())?;
        self.layout.decode(self.packed, row, values)
    }

    /// Gives the Euclidean length of each row. They serve every later search by cosine.
    ///
    /// # Errors
    /// If a row is damaged, or a buffer has the wrong length.
    pub fn lengths(&self, scratch: &mut [f32], lengths: &mut [f64]) -> Result<()> {
        check_length("scratch", scratch.len(), self.scratch_len())?;
        check_length("lengths", lengths.len(), self.rows)?;
        let values = &mut scratch[..self.layout.columns()];
        for (row, length) in lengths.iter_mut().enumerate() {
            self.layout.decode(self.packed, row, values)?;
            *length = libm::sqrt(dot(values, values));
        }
        Ok(())
    }

    /// The rows with the highest scores, the best first: as many as `room` takes, or all. Of two equal scores, the
    /// earlier row goes first.
    ///
    /// # Errors
    /// If the query is not finite, a row is damaged, or a buffer has the wrong length.
    pub fn best<'h>(
        &self,
        query: &[f32],
        metric: Metric<'_>,
        scratch: &mut [f32],
        room: &'h mut [Hit],
    ) -> Result<&'h [Hit]> {
        check_length("query", query.len(), self.layout.columns())?;
        check_length("scratch", scratch.len(), self.scratch_len())?;
        check_finite(query)?;
        let lengths = match metric {
            Metric::Dot => None,
            Metric::Cosine(lengths) => {
                check_length("lengths", lengths.len(), self.rows)?;
                Some(lengths)
            }
        };
        let wanted = room.len().min(self.rows);
        let Some(mut best) = Best::new(&mut room[..wanted]) else { return Ok(&[]) };
        let (decoded, query_room) = scratch.split_at_mut(query.len());
        let query = Query::new(self.layout, query, query_room);
        self.backend.run(Scan {
            layout: self.layout,
            packed: self.packed,
            query,
            lengths,
            decoded,
            best: &mut best,
        })?;
        Ok(best.in_order())
    }
}
