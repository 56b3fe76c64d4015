//! Rows in blocks of 4 or 8 bits.

use std::ops::Range;

use fewbits::Executor;
use fewbits::nbits::{Columns, NBits};
use half::f16;

use crate::base::{Buffer, Dtype, Error, Floats, Result, RunOptions, with_slice};
use crate::scheme::codec::{Codec, Part, Parts};
use crate::scheme::method::{Encoder, Method};

/// Its parts are `codes` and `scales`; at 4 bits then `zeros`; and if it is balanced, `factors`.
#[derive(Clone, Copy)]
pub(crate) struct Blocks {
    pub bits: u32,
    pub block_size: u64,
    pub rows: u64,
    pub columns: u64,
    pub balance: Option<Balance>,
}

/// The columns get [factors](Columns::balance), by which a graph must divide its inputs.
#[derive(Clone, Copy)]
pub(crate) struct Balance {
    /// So many rows have one set of factors, and are encoded at once. Without it all rows do, which takes a survey.
    pub band_rows: Option<u64>,
    /// Whether no factor may be below 1, because the inputs are `f16` and could overflow.
    pub only_shrinks_inputs: bool,
}

impl Blocks {
    pub fn in_row(&self) -> u64 {
        self.columns.div_ceil(self.block_size)
    }

    fn band_rows(&self) -> Option<u64> {
        self.balance?.band_rows
    }

    /// Each part, with the elements of it that some rows need.
    fn layout(&self, rows: &Range<u64>) -> Vec<(&'static str, Dtype, Range<u64>)> {
        let each_row = |count: u64| rows.start * count..rows.end * count;
        let mut parts = vec![
            ("codes", Dtype::U8, each_row(self.in_row() * self.block_size * u64::from(self.bits) / 8)),
            ("scales", Dtype::F16, each_row(self.in_row())),
        ];
        parts.extend((self.bits == 4).then(|| ("zeros", Dtype::U8, each_row(self.in_row().div_ceil(2)))));
        let sets = self.band_rows().map_or(0..1, |band| rows.start / band..rows.end / band);
        parts.extend(
            self.balance.map(|_| ("factors", Dtype::F16, sets.start * self.columns..sets.end * self.columns)),
        );
        parts
    }

    /// For each run of rows that has one set of factors, among so many values: its values, and its elements of each part.
    fn runs(&self, values: usize) -> impl Iterator<Item = (Range<usize>, [Range<usize>; 4])> {
        let rows = values as u64 / self.columns;
        let run_rows = self.band_rows().unwrap_or(rows);
        let narrow = |range: &Range<u64>| range.start as usize..range.end as usize;
        (0..rows / run_rows).map(move |run| {
            let rows = run * run_rows..(run + 1) * run_rows;
            let layout = self.layout(&rows);
            let elements =
                std::array::from_fn(|part| layout.get(part).map_or(0..0, |(.., elements)| narrow(elements)));
            (narrow(&(rows.start * self.columns..rows.end * self.columns)), elements)
        })
    }

    fn kernel<'a>(&self, factors: &'a [f16], executor: Executor) -> fewbits::Result<NBits<'a>> {
        let kernel =
            NBits::new(self.bits, self.block_size as usize, self.columns as usize)?.with_executor(executor);
        if factors.is_empty() { Ok(kernel) } else { kernel.with_factors(factors) }
    }
}

impl Codec for Blocks {
    fn parts(&self) -> Vec<Part> {
        let whole = self.layout(&(0..self.rows)).into_iter();
        whole.map(|(role, dtype, elements)| Part { role, dtype, shape: vec![elements.end] }).collect()
    }

    fn values_per_scale(&self) -> Option<u64> {
        Some(self.block_size)
    }

    fn unit(&self) -> u64 {
        self.band_rows().unwrap_or(1) * self.columns
    }

    fn elements(&self, chunk: &Range<u64>) -> Vec<Range<u64>> {
        let rows = chunk.start / self.columns..chunk.end / self.columns;
        self.layout(&rows).into_iter().map(|(.., elements)| elements).collect()
    }

    fn decode(
        &self,
        parts: &Parts<'_>,
        values: &mut [f32],
        _: &mut Buffer,
        executor: Executor,
    ) -> fewbits::Result<()> {
        let all_zeros: &[u8] = if self.bits == 4 { parts.get(2) } else { &[] };
        let all_factors: &[f16] = if self.balance.is_some() { parts.last() } else { &[] };
        for (run, [codes, scales, zeros, factors]) in self.runs(values.len()) {
            let kernel = self.kernel(&all_factors[factors], executor)?;
            kernel.decode(
                &parts.get(0)[codes],
                &parts.get(1)[scales],
                &all_zeros[zeros],
                &mut values[run],
            )?;
        }
        Ok(())
    }
}

impl Method for Blocks {
    fn surveys(&self) -> bool {
        self.balance.is_some() && self.band_rows().is_none()
    }

    fn has_f16_scales(&self) -> bool {
        true
    }

    fn encoder(&self, _: &str, _: &[u64], options: RunOptions) -> Box<dyn Encoder> {
        let squares = vec![0.0; if self.balance.is_some() { self.columns as usize } else { 0 }];
        Box::new(BlocksEncoder { blocks: *self, squares, executor: options.executor })
    }
}

struct BlocksEncoder {
    blocks: Blocks,
    /// The sum for each column, if it is balanced.
    squares: Vec<f32>,
    executor: Executor,
}

impl BlocksEncoder {
    fn add_squares(&mut self, values: Floats<'_>) -> fewbits::Result<()> {
        let columns = Columns::new(self.squares.len())?.with_executor(self.executor);
        with_slice!(values => columns.add_squares(values, &mut self.squares))
    }

    fn find_factors(
        &mut self,
        balance: Balance,
        values: Floats<'_>,
        factors: &mut [f16],
    ) -> fewbits::Result<()> {
        if balance.band_rows.is_some() {
            self.squares.fill(0.0);
            self.add_squares(values)?;
        }
        let block_size = self.blocks.block_size as usize;
        Columns::new(self.squares.len())?.balance(&self.squares, block_size, factors)?;
        // Within a block only their ratios count.
        for block in factors.chunks_mut(block_size).filter(|_| balance.only_shrinks_inputs) {
            let least = block.iter().map(|factor| factor.to_f32()).fold(1.0, f32::min);
            block.iter_mut().for_each(|factor| *factor = f16::from_f32(factor.to_f32() / least));
        }
        Ok(())
    }

    fn encode_run(
        &mut self,
        values: Floats<'_>,
        elements: [Range<usize>; 4],
        parts: &mut [Buffer],
    ) -> fewbits::Result<()> {
        let [codes, scales, zeros, factors] = elements;
        let mut parts = parts.iter_mut();
        let codes = parts.next().map_or(&mut [][..], |part| &mut part.view_mut()[codes]);
        let scales = parts.next().map_or(&mut [][..], |part| &mut part.view_mut()[scales]);
        let zeros = parts.next().map_or(&mut [][..], |part| &mut part.view_mut()[zeros]);
        let factors = parts.next().map_or(&mut [][..], |part| &mut part.view_mut()[factors]);
        if let Some(balance) = self.blocks.balance {
            self.find_factors(balance, values, factors)?;
        }
        let kernel = self.blocks.kernel(factors, self.executor)?;
        with_slice!(values => kernel.encode(values, codes, scales, zeros))
    }
}

impl Encoder for BlocksEncoder {
    fn survey(&mut self, values: Floats<'_>, first: u64) -> Result<()> {
        self.add_squares(values).map_err(|error| Error::from_encoder(error, first))
    }

    fn encode(&mut self, values: Floats<'_>, first: u64, parts: &mut [Buffer]) -> Result<()> {
        let blocks = self.blocks;
        for (run, elements) in blocks.runs(values.len()) {
            let first = first + run.start as u64;
            let outcome = self.encode_run(values.slice(run), elements, parts);
            outcome.map_err(|error| Error::from_row_encoder(error, first, blocks.columns as usize))?;
        }
        Ok(())
    }
}
