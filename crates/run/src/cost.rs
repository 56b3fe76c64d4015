//! What the pieces of work take. Time is counted in the multiplications and additions of a product that takes as long.

use fewbits_model::{Effort, ErrorKind, Result};

use crate::net::{Block, Outline, SLAB_ROWS, Tensor};

/// To fit the scales of one weight, and to find its level.
const SEARCH: u64 = 600;
/// For one value between two products: its norm, its activation or its share of attention.
const MIXING: u64 = 150;
/// To read one weight.
const LOADING: u64 = 30;
/// For the exponential of one logit, and its sums.
const SOFTMAX: u64 = 120;

/// The program, and the buffers of its reads.
const BASE_BYTES: u64 = 12 << 20;
/// What the allocator keeps of freed buffers is about as much as is in use, up to this. Larger ones it gives back.
const MOST_SLACK_BYTES: u64 = 34 << 20;
/// The copies of the vocabulary that a job keeps, for each token of it.
const KEPT_BYTES_OF_TOKEN: u64 = 250;
/// What it takes for a moment to build the tokenizer, likewise.
const BUILDING_BYTES_OF_TOKEN: u64 = 900;

/// All that WebAssembly has, less what its allocator wastes.
const MAX_BYTES_OF_32_BITS: u64 = 3 << 30;

pub(crate) fn loading(block: &Block) -> u64 {
    LOADING * weights(block)
}

pub(crate) fn forward(block: &Block, tokens: usize) -> u64 {
    (2 * weights(block) + MIXING * block.projected_features() as u64) * tokens as u64
}

pub(crate) fn logits(slab: usize, hidden: usize, tokens: usize) -> u64 {
    slab as u64 * (2 * hidden as u64 + SOFTMAX) * tokens as u64
}

pub(crate) fn gram(features: usize, tokens: usize) -> u64 {
    (features as u64).pow(2) * tokens as u64
}

pub(crate) fn factoring(features: usize) -> u64 {
    (features as u64).pow(3) / 3
}

pub(crate) fn rounding(rows: usize, columns: usize) -> u64 {
    rows as u64 * columns as u64 * (columns as u64 + SEARCH)
}

pub(crate) fn weights(block: &Block) -> u64 {
    block.matrices().map(Tensor::count).sum()
}

/// The floats of a block, and of one window's way through it.
pub(crate) fn floats_of_block(block: &Block, window: usize) -> u64 {
    let Tensor { rows: hidden, columns: mixed, .. } = block.output.weight;
    weights(block) + (2 * hidden + block.projected_features() + mixed) as u64 * window as u64
}

pub(crate) fn floats_of_slab(tensor: &Tensor) -> u64 {
    tensor.rows.min(SLAB_ROWS) as u64 * tensor.columns as u64
}

/// Of a job that holds so many `floats` at its peak.
pub(crate) fn effort(outline: &Outline, tokens: usize, floats: u64, operations: u64) -> Result<Effort> {
    let vocabulary = outline.vocabulary() as u64;
    let peak = (floats * size_of::<f32>() as u64).max(vocabulary * BUILDING_BYTES_OF_TOKEN);
    let memory_bytes = BASE_BYTES + vocabulary * KEPT_BYTES_OF_TOKEN + peak + peak.min(MOST_SLACK_BYTES);
    if usize::BITS == 32 && memory_bytes > MAX_BYTES_OF_32_BITS {
        return Err(ErrorKind::TooLarge.because(format!(
            "to run this model takes about {} MiB of memory, and here the limit is {}; use the command, or fewer tokens",
            memory_bytes >> 20,
            MAX_BYTES_OF_32_BITS >> 20
        )));
    }
    let mut effort = Effort::default();
    effort.tokens = tokens as u64;
    effort.memory_bytes = memory_bytes;
    effort.operations = operations as f64;
    Ok(effort)
}
