//! What the weights in a checkpoint of bitsandbytes decode to.

use std::ops::Range;

use fewbits::blockwise::{Blockwise, Codebook, Int8};

use super::interface::{Input, Room, Values};
use super::needs::{Needs, bytes_of, cover, length};
use crate::base::{Error, Float, Floats, Place, Result};

const SCALE_BYTES: u64 = 4;
const TABLE_ENTRIES: u64 = 256;

/// Codes in blocks, each with its greatest magnitude as its scale.
pub(crate) struct Packed {
    pub codes: Place,
    /// Of NF4 or FP4. Without one the codes are signed bytes, and a block is a row.
    pub codebook: Option<Codebook>,
    pub block_size: u64,
    /// In F32, or if they are nested a byte each.
    pub scales: Place,
    pub nesting: Option<Nesting>,
    pub shape: Vec<u64>,
}

/// A block's scale is `table[its byte] · its group's scale + offset`.
pub(crate) struct Nesting {
    pub table: Place,
    /// In blocks.
    pub group_size: u64,
    pub group_scales: Place,
    pub offset: f32,
}

impl Packed {
    /// The values of the whole blocks around a range, and those blocks. The last one may be short.
    fn blocks_around(&self, range: &Range<u64>) -> (Range<u64>, Range<u64>) {
        let whole = cover(range, self.block_size);
        (whole.start..whole.end.min(self.count()), whole.start / self.block_size..whole.end / self.block_size)
    }

    fn code_bytes(&self, values: &Range<u64>) -> Range<u64> {
        if self.codebook.is_some() { values.start / 2..values.end.div_ceil(2) } else { values.clone() }
    }

    fn read_scales(&self, blocks: &Range<u64>, input: &Input<'_>, scales: &mut [f32]) {
        let floats = |array, elements: &Range<u64>| -> &[f32] {
            bytemuck::cast_slice(input.bytes(array, &bytes_of(elements, SCALE_BYTES)))
        };
        let Some(nesting) = &self.nesting else { return scales.copy_from_slice(floats(self.scales, blocks)) };
        let table = floats(nesting.table, &(0..TABLE_ENTRIES));
        let groups = nesting.groups_of(blocks);
        let group_scales = floats(nesting.group_scales, &groups);
        for ((scale, &code), block) in
            scales.iter_mut().zip(input.bytes(self.scales, blocks)).zip(blocks.clone())
        {
            let group = block / nesting.group_size - groups.start;
            *scale = table[usize::from(code)] * group_scales[group as usize] + nesting.offset;
        }
    }
}

impl Nesting {
    fn groups_of(&self, blocks: &Range<u64>) -> Range<u64> {
        blocks.start / self.group_size..blocks.end.div_ceil(self.group_size)
    }
}

impl Values for Packed {
    fn shape(&self) -> &[u64] {
        &self.shape
    }

    fn float(&self) -> Float {
        Float::F32
    }

    fn grain(&self) -> u64 {
        self.block_size
    }

    fn needs(&self, range: &Range<u64>, needs: &mut Needs) {
        let (whole, blocks) = self.blocks_around(range);
        needs.add(self.codes, self.code_bytes(&whole));
        let Some(nesting) = &self.nesting else {
            return needs.add(self.scales, bytes_of(&blocks, SCALE_BYTES));
        };
        needs.add(nesting.table, bytes_of(&(0..TABLE_ENTRIES), SCALE_BYTES));
        needs.add(nesting.group_scales, bytes_of(&nesting.groups_of(&blocks), SCALE_BYTES));
        needs.add(self.scales, blocks);
    }

    fn read<'a>(&self, range: &Range<u64>, input: &Input<'a>, room: &'a mut Room) -> Result<Floats<'a>> {
        let (whole, blocks) = self.blocks_around(range);
        let (buffer, room) = room.split();
        let values = buffer.resize::<f32>(length(&whole));
        let scales = room.split().0.resize::<f32>(length(&blocks));
        self.read_scales(&blocks, input, scales);
        let codes = input.bytes(self.codes, &self.code_bytes(&whole));
        let block_size = self.block_size as usize;
        let outcome = match &self.codebook {
            Some(codebook) => Blockwise::new(codebook, block_size)
                .and_then(|scheme| scheme.with_executor(input.executor).decode(codes, scales, values)),
            None => Int8::new(block_size).and_then(|scheme| {
                scheme.with_executor(input.executor).decode(bytemuck::cast_slice(codes), scales, values)
            }),
        };
        outcome.map_err(|error| Error::from_decoder(error, whole.start))?;
        Ok(Floats::F32(&values[(range.start - whole.start) as usize..][..length(range)]))
    }
}
