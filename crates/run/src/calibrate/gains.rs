//! Column scales that cost no bytes.
//!
//! A column that is stored times a gain gets finer levels, at the cost of the others in its group. The model stays the
//! same if what feeds the column is divided by the gain: a norm's weight, or a row of the matrix before. This is the
//! idea of AWQ (arXiv 2306.00978), with a formula in place of its search:
//!
//! ```text
//! gain = (the column's importance / its mean square) ^ ¼
//! ```

use super::statistics::{Factor, Factors};
use crate::net::{Block, Tensor};

const EXPONENT: f32 = 0.25;
/// Against the median. More would leave the rest of a group without levels.
const MOST_GAIN: f32 = 16.0;
/// Against the row's, for a column of zeros.
const LEAST_MEAN_SQUARE: f32 = 1e-4;

/// The size of each column, in rows that are all brought to one size.
pub(super) struct Columns {
    squares: Vec<f32>,
    rows: usize,
}

impl Columns {
    pub fn new(columns: usize) -> Self {
        Self { squares: vec![0.0; columns], rows: 0 }
    }

    pub fn add(&mut self, matrix: &Tensor) {
        for row in matrix.values.chunks_exact(matrix.columns) {
            let mean_square = row.iter().map(|value| value * value).sum::<f32>() / row.len() as f32;
            if mean_square.is_normal() {
                let factor = 1.0 / mean_square;
                self.squares.iter_mut().zip(row).for_each(|(sum, value)| *sum += value * value * factor);
                self.rows += 1;
            }
        }
    }

    /// One for each column. Those that have the same number among `feeds` get the same.
    pub fn gains(&self, factor: &Factor, feeds: Option<&[usize]>) -> Vec<f32> {
        let logarithm = |(importance, square): (f32, &f32)| {
            libm::logf(importance / (square / self.rows as f32).max(LEAST_MEAN_SQUARE))
                .min(f32::MAX_EXP as f32)
        };
        let mut logarithms =
            Vec::from_iter(factor.importance().into_iter().zip(&self.squares).map(logarithm));
        if let Some(feeds) = feeds {
            share(&mut logarithms, feeds);
        }
        let mut sorted = logarithms.clone();
        sorted.sort_by(f32::total_cmp);
        let median = sorted[sorted.len() / 2];
        logarithms
            .into_iter()
            .map(|own| libm::expf(EXPONENT * (own - median)).clamp(1.0 / MOST_GAIN, MOST_GAIN))
            .collect()
    }
}

/// For the matrices that read a block's inputs, if those have statistics.
pub(super) fn input_gains(block: &Block, factors: &Factors) -> Option<Vec<f32>> {
    Some(gains(block.inputs.iter().map(|input| &input.weight), factors.normed.as_ref()?, None))
}

/// For its last matrix, if that has statistics, and rows of the others feed its columns.
pub(super) fn output_gains(block: &Block, factors: &Factors) -> Option<Vec<f32>> {
    Some(gains([&block.output.weight], factors.mixed.as_ref()?, Some(&block.feeds()?)))
}

/// For matrices that have the same inputs.
pub(super) fn gains<'a>(
    matrices: impl IntoIterator<Item = &'a Tensor>,
    factor: &Factor,
    feeds: Option<&[usize]>,
) -> Vec<f32> {
    let mut columns = Columns::new(factor.order.len());
    matrices.into_iter().for_each(|matrix| columns.add(matrix));
    columns.gains(factor, feeds)
}

/// Replaces each value by the mean of those with its feed.
fn share(values: &mut [f32], feeds: &[usize]) {
    let mut sums = vec![(0.0, 0.0); feeds.iter().max().map_or(0, |last| last + 1)];
    for (value, &feed) in values.iter().zip(feeds) {
        sums[feed] = (sums[feed].0 + value, sums[feed].1 + 1.0);
    }
    for (value, &feed) in values.iter_mut().zip(feeds) {
        *value = sums[feed].0 / sums[feed].1;
    }
}
