//! Chooses the types that lose least within a size.
//!
//! The loss of a matrix is its sensitivity times the noise of its type, and losses add up.
//!
//! ```text
//! give each matrix its narrowest type
//! of all moves to a wider type that still fit, make the one that gains most for each byte; repeat
//! ```

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use fewbits::ggml::BlockType::{self, *};

use crate::base::{Dtype, Float};
use crate::container::gguf::ALIGNMENT;
use crate::family::Entry;
use crate::scheme::Storage;

/// The types from narrow to wide, each with its squared error against that of IQ4_NL, on GPT-2's and Granite's
/// weights; for Q5_0 and Q5_1 a little less than without a search. Q4_0 and Q4_1 are left out,
/// since IQ4_NL is as good and no larger.
const NOISE: [(BlockType, f64); 10] = [
    (Q2_K, 13.6),
    (Q3_K, 3.9),
    (IQ4_XS, 1.02),
    (Q4_K, 0.88),
    (IQ4_NL, 1.0),
    (Q5_K, 0.22),
    (Q5_0, 0.3),
    (Q5_1, 0.23),
    (Q6_K, 0.054),
    (Q8_0, 0.005),
];

#[derive(Clone, Copy)]
struct Rung {
    storage: Storage,
    /// With the padding after it.
    bytes: u64,
    loss: f64,
}

/// The types that one matrix may get, from narrow to wide.
pub(super) struct Ladder(Vec<Rung>);

impl Ladder {
    pub fn new(entry: &Entry<'_>, sensitivity: f64) -> Self {
        let floats = Storage::Floats(if entry.dtype() == Dtype::BF16 { Float::BF16 } else { Float::F16 });
        let types =
            NOISE.into_iter().map(|(block, noise)| (Storage::Blocks(block), noise)).chain([(floats, 0.0)]);
        let rung = |(storage, noise): (Storage, f64)| {
            let bytes = storage.tensor_type().size(entry.shape())?.next_multiple_of(ALIGNMENT);
            Some(Rung { storage, bytes, loss: sensitivity * noise })
        };
        Self(types.filter_map(rung).collect())
    }

    pub fn narrowest(&self) -> Storage {
        self.0[0].storage
    }

    /// From the rung `from`, within `spare` bytes.
    fn best_move(&self, matrix: usize, from: usize, spare: u64) -> Option<Move> {
        let moves = self.0.iter().enumerate().skip(from + 1).filter_map(|(to, rung)| {
            let bytes = rung.bytes.saturating_sub(self.0[from].bytes);
            let gain = self.0[from].loss - rung.loss;
            (bytes <= spare && gain > 0.0).then_some(Move { worth: gain / bytes as f64, matrix, to, bytes })
        });
        moves.max()
    }
}

#[derive(PartialEq)]
struct Move {
    /// The gain for each byte.
    worth: f64,
    matrix: usize,
    to: usize,
    bytes: u64,
}

impl Eq for Move {}

/// Of two that are worth the same, that of the earlier matrix is the greater.
impl Ord for Move {
    fn cmp(&self, other: &Self) -> Ordering {
        self.worth.total_cmp(&other.worth).then(other.matrix.cmp(&self.matrix))
    }
}

impl PartialOrd for Move {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A type for each ladder. Together they take at most `spare` bytes more than the narrowest.
pub(super) fn spend(ladders: &[Ladder], mut spare: u64) -> Vec<Storage> {
    let mut rungs = vec![0; ladders.len()];
    let mut moves = BinaryHeap::new();
    for (matrix, ladder) in ladders.iter().enumerate() {
        moves.extend(ladder.best_move(matrix, 0, spare));
    }
    while let Some(Move { matrix, to, bytes, .. }) = moves.pop() {
        // One that no longer fits gives way to a smaller one.
        if let Some(left) = spare.checked_sub(bytes) {
            (rungs[matrix], spare) = (to, left);
        }
        moves.extend(ladders[matrix].best_move(matrix, rungs[matrix], spare));
    }
    ladders.iter().zip(rungs).map(|(ladder, rung)| ladder.0[rung].storage).collect()
}
