//! The stored parts of a blockwise tensor, and its decoder.

use std::ops::Range;

use fewbits::Executor;
use fewbits::blockwise::{Blockwise, Codebook, Nested};

use super::parameters::{Parameters, Width};
use super::table;
use crate::base::{Buffer, Dtype};
use crate::scheme::codec::{Codec, Part, Parts, whole_units};

/// Its parts are `codes` and `absmax`; if nested, then `group_absmax` and `offset`; and last, unless it
/// is built in, `codebook`.
pub(super) struct BlockwiseCodec {
    width: Width,
    parameters: Parameters,
    count: u64,
}

impl BlockwiseCodec {
    pub fn new(width: Width, parameters: Parameters, count: u64) -> Result<Self, String> {
        let codec = Self { width, parameters, count };
        codec.parameters.check(codec.built_in().transpose()?.as_ref())?;
        Ok(codec)
    }

    /// Built on demand: a plan holds a codec for every tensor, and a codebook takes 2 KiB.
    fn built_in(&self) -> Option<Result<Codebook, String>> {
        match self.width {
            Width::Four(codebook) => Some(Ok(codebook())),
            Width::Eight => self.parameters.codebook.as_deref().map(table::built_in),
        }
    }

    /// Each part, with the elements of it that a chunk needs.
    fn layout(&self, chunk: &Range<u64>) -> Vec<(&'static str, Dtype, Range<u64>)> {
        let Parameters { block_size, group_size, codebook } = &self.parameters;
        let one_per = |values: u64| chunk.start / values..chunk.end.div_ceil(values);
        let eight_bits = matches!(self.width, Width::Eight);
        let mut parts = vec![("codes", Dtype::U8, one_per(if eight_bits { 1 } else { 2 }))];
        match group_size {
            None => parts.push(("absmax", Dtype::F32, one_per(*block_size))),
            Some(group_size) => parts.extend([
                ("absmax", Dtype::U8, one_per(*block_size)),
                ("group_absmax", Dtype::F32, one_per(block_size * group_size)),
                ("offset", Dtype::F32, 0..1),
            ]),
        }
        if eight_bits && codebook.is_none() {
            parts.push(("codebook", Dtype::F32, 0..256));
        }
        parts
    }
}

impl Codec for BlockwiseCodec {
    fn values_per_scale(&self) -> Option<u64> {
        Some(self.parameters.block_size)
    }

    fn parts(&self) -> Vec<Part> {
        let whole = self.layout(&(0..self.count)).into_iter();
        whole.map(|(role, dtype, elements)| Part { role, dtype, shape: vec![elements.end] }).collect()
    }

    fn unit(&self) -> u64 {
        self.parameters.block_size
    }

    /// A chunk holds whole groups, or lies inside one.
    fn chunk_end(&self, start: u64, size: u64) -> u64 {
        let group_values = self.unit() * self.parameters.group_size.unwrap_or(1);
        if start.is_multiple_of(group_values) && group_values <= size {
            return start + whole_units(size, group_values);
        }
        let group_end = (start + 1).next_multiple_of(group_values);
        group_end.min(start + whole_units(size, self.unit()))
    }

    fn elements(&self, chunk: &Range<u64>) -> Vec<Range<u64>> {
        self.layout(chunk).into_iter().map(|(_, _, elements)| elements).collect()
    }

    fn decode(
        &self,
        parts: &Parts<'_>,
        values: &mut [f32],
        scratch: &mut Buffer,
        executor: Executor,
    ) -> fewbits::Result<()> {
        let codebook = match self.built_in() {
            Some(codebook) => codebook.expect("the name was checked"),
            None => Codebook::new(parts.last())?,
        };
        let absmax = match self.parameters.group_size {
            None => parts.get(1),
            Some(group_size) => {
                let codes = parts.get::<u8>(1);
                let group_absmax = parts.get(2);
                let offset = parts.get(3)[0];
                let absmax = scratch.resize(codes.len());
                let nested = Nested::new(group_size as usize)?.with_executor(executor);
                nested.decode(codes, group_absmax, offset, absmax)?;
                &*absmax
            }
        };
        let scheme = Blockwise::new(&codebook, self.parameters.block_size as usize)?.with_executor(executor);
        scheme.decode(parts.get(0), absmax, values)
    }
}
