//! A matrix, or a stack of them, with an adapter's update added in F32.

use std::ops::Range;

use fewbits::low_rank::LowRank;

use super::factor::Factor;
use super::interface::{Input, Room, SharedValues, Values};
use super::needs::{Needs, cover, length};
use crate::base::{Error, Float, Floats, Result};

pub(crate) struct Merged {
    pub base: SharedValues,
    /// Rows × rank.
    pub left: Factor,
    /// Rank × columns.
    pub right: Factor,
    pub scale: f32,
    /// DoRA's: the length that each row is then scaled to.
    pub lengths: Option<SharedValues>,
    /// Those of the tensors that this one takes turns with. To need them too saves reading them at every turn.
    pub neighbours: Vec<Factor>,
}

impl Merged {
    fn columns(&self) -> u64 {
        self.right.columns
    }

    /// Those of one matrix.
    fn rows(&self) -> u64 {
        self.shape()[self.shape().len() - 2]
    }

    /// `range` is whole rows.
    fn merge(
        &self,
        range: &Range<u64>,
        values: &mut [f32],
        input: &Input<'_>,
        room: &mut Room,
    ) -> Result<()> {
        let rows = range.start / self.columns()..range.end / self.columns();
        self.base.read(range, input, room)?.widen_into(values);
        self.add_update(rows.start, values, input, room)?;
        if let Some(lengths) = &self.lengths {
            let lengths = lengths.read(&rows, input, room)?;
            for (row, wanted) in values.chunks_exact_mut(self.columns() as usize).zip(lengths.iter()) {
                let factor = wanted / norm(row);
                row.iter_mut().for_each(|value| *value *= factor);
            }
        }
        Ok(())
    }

    /// `values` are whole rows from the `first` on, which count through all matrices.
    fn add_update(
        &self,
        first: u64,
        mut values: &mut [f32],
        input: &Input<'_>,
        room: &mut Room,
    ) -> Result<()> {
        let [left_room, right_room] = room.fork();
        let rank = self.left.columns;
        let mut next = first;
        while !values.is_empty() {
            let matrix = next / self.rows();
            let row = next % self.rows();
            let count = (self.rows() - row).min(values.len() as u64 / self.columns());
            let left = self.left.at(matrix, row).read(count, input, left_room)?;
            let right = self.right.at(matrix, 0).read(rank, input, right_room)?;
            let of_matrix;
            (of_matrix, values) = values.split_at_mut((count * self.columns()) as usize);
            LowRank::new(right, rank as usize, self.scale)
                .and_then(|update| update.with_executor(input.executor).add_to(left, of_matrix))
                .map_err(|error| Error::from_decoder(error, next * self.columns()))?;
            next += count;
        }
        Ok(())
    }
}

impl Values for Merged {
    fn shape(&self) -> &[u64] {
        self.base.shape()
    }

    fn float(&self) -> Float {
        Float::F32
    }

    fn grain(&self) -> u64 {
        self.columns()
    }

    fn needs(&self, range: &Range<u64>, needs: &mut Needs) {
        self.base.needs(&cover(range, self.columns()), needs);
        for factor in [&self.left, &self.right].into_iter().chain(&self.neighbours) {
            factor.needs(needs);
        }
        if let Some(lengths) = &self.lengths {
            lengths.needs(&(0..lengths.count()), needs);
        }
    }

    fn read<'a>(&self, range: &Range<u64>, input: &Input<'a>, room: &'a mut Room) -> Result<Floats<'a>> {
        let whole = cover(range, self.columns());
        let values = room.once(self, &whole, |values, room| self.merge(&whole, values, input, room))?;
        Ok(Floats::F32(&values[(range.start - whole.start) as usize..][..length(range)]))
    }
}

/// In sixteen interleaved sums, which a compiler may make a vector of, and may not reorder.
fn norm(row: &[f32]) -> f32 {
    let mut sums = [0.0_f32; 16];
    for values in row.chunks(sums.len()) {
        for (sum, value) in sums.iter_mut().zip(values) {
            *sum += value * value;
        }
    }
    libm::sqrtf(sums.iter().sum())
}
