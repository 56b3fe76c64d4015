//! Finds out whether a head that the config ties, and that is stored all the same, is a copy of the token embedding.
//!
//! Some trainers save the tied matrix twice. Others train or merge the head on its own, and leave the config as it was.
//! The size of the output turns on which it is, so the two are compared before any plan, piece by piece, until one
//! differs. The pieces count from the end, where the rows of added tokens are.

use crate::base::{Buffer, Extent, Float, Format, Place};
use crate::family::{self, HEAD};
use crate::source::{Likeness, Model, Weight, weights_of};

const PIECE_VALUES: u64 = 1 << 20;

pub(super) struct Tie {
    embedding: Side,
    head: Side,
    count: u64,
    /// The pieces still to compare. The next is the last.
    pieces: Vec<u64>,
    /// What it is if none of them differs.
    likeness: Likeness,
    /// The embedding's part of the next piece, once that has been read.
    held: Option<Buffer>,
}

#[derive(Clone, Copy)]
struct Side {
    array: Place,
    float: Float,
}

impl Tie {
    /// If the model has such a pair, and they could be equal. To `sample` is to compare a few pieces only.
    pub fn of(model: &Model, sample: bool) -> Option<Self> {
        model.tensors.keys().find(|name| name.ends_with(HEAD))?;
        let weights = weights_of(model, false).ok()?;
        // Whatever is wrong with the model is for a plan to say.
        let [embedding, head] = family::checkpoint(&weights, Format::Fewbits).ok()?.stored_twice()?;
        if embedding.shape != head.shape || embedding.count() == 0 {
            return None;
        }
        let total = embedding.count().div_ceil(PIECE_VALUES);
        let (pieces, likeness) = if sample && total > 4 {
            (vec![total / 2, total - 1, 1, 0], Likeness::SameInSample)
        } else {
            ((0..total).rev().collect(), Likeness::Same)
        };
        let side = |weight: &Weight<'_>| {
            let float = Float::of(weight.dtype).filter(|_| weight.computed().is_none())?;
            Some(Side { array: weight.place(), float })
        };
        Some(Self {
            embedding: side(embedding)?,
            head: side(head)?,
            count: embedding.count(),
            pieces,
            likeness,
            held: None,
        })
    }

    pub fn wants(&self) -> Option<Extent> {
        let end = self.count - self.pieces.last()? * PIECE_VALUES;
        let start = end.saturating_sub(PIECE_VALUES);
        let Side { array, float } = if self.held.is_none() { self.embedding } else { self.head };
        Some(array.plus(start * float.bytes()).extent(((end - start) * float.bytes()) as usize))
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        let mut aligned = Buffer::default();
        aligned.resize(bytes.len()).copy_from_slice(bytes);
        let Some(embedding) = self.held.take() else {
            self.held = Some(aligned);
            return;
        };
        self.pieces.pop();
        if !self.embedding.float.view(embedding.view()).equals(self.head.float.view(aligned.view())) {
            self.likeness = Likeness::Different;
            self.pieces.clear();
        }
    }

    /// When it wants no more.
    pub fn likeness(&self) -> Likeness {
        self.likeness
    }
}
