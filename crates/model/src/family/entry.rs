//! One tensor of a GGUF file, and what it is made from.

use crate::base::{Dtype, Result, TensorReport};
use crate::source::Weight;
use crate::values::{SharedValues, Slice};

pub(crate) struct Entry<'a> {
    pub name: String,
    origin: Origin<'a>,
}

enum Origin<'a> {
    One(Piece<'a>),
    Stack(Box<Stack<'a>>),
}

/// The matrices of a layer's experts, one after the other.
pub(super) struct Stack<'a> {
    /// In the source. If each expert has a tensor of its own there, a `*` stands for its number.
    pub name: String,
    /// Experts first.
    pub shape: [u64; 3],
    /// They are equally large. An expert is one of them, or several in a row.
    pub pieces: Vec<Piece<'a>>,
}

/// What one task makes of one weight.
#[derive(Clone)]
pub(crate) struct Piece<'a> {
    pub weight: &'a Weight<'a>,
    /// Its values as its family has mapped them. A tensor from a GGUF file has none: it is taken as it is stored.
    pub mapped: Option<SharedValues>,
}

impl<'a> Entry<'a> {
    pub fn as_stored(weight: &'a Weight<'a>) -> Self {
        Self { name: weight.name.to_owned(), origin: Origin::One(Piece { weight, mapped: None }) }
    }

    pub(super) fn mapped(name: String, weight: &'a Weight<'a>, values: SharedValues) -> Self {
        Self { name, origin: Origin::One(Piece { weight, mapped: Some(values) }) }
    }

    pub(super) fn stacked(name: String, stack: Stack<'a>) -> Self {
        Self { name, origin: Origin::Stack(Box::new(stack)) }
    }

    /// Cuts a tensor that a GGUF file has as a stack into its experts.
    pub fn take_by_expert(&mut self) -> Result<()> {
        let (Origin::One(whole), &[experts, rows, columns]) = (&self.origin, self.shape()) else {
            return Ok(());
        };
        let weight = whole.weight;
        let values = whole.values()?;
        let piece = |expert| Piece { weight, mapped: Some(Slice::at(values.clone(), expert)) };
        let pieces = (0..experts).map(piece).collect();
        let stack = Stack { name: weight.name.to_owned(), shape: [experts, rows, columns], pieces };
        self.origin = Origin::Stack(Box::new(stack));
        Ok(())
    }

    pub fn pieces(&self) -> &[Piece<'a>] {
        match &self.origin {
            Origin::One(piece) => std::slice::from_ref(piece),
            Origin::Stack(stack) => &stack.pieces,
        }
    }

    /// The weight that it is made from, or the first of them.
    pub fn weight(&self) -> &'a Weight<'a> {
        self.pieces()[0].weight
    }

    /// What reports and errors call it.
    pub fn source_name(&self) -> &str {
        match &self.origin {
            Origin::One(piece) => piece.weight.name,
            Origin::Stack(stack) => &stack.name,
        }
    }

    /// A pattern that matches any of these is for all of it.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        let of_experts = self.pieces().iter().map(|piece| piece.weight.name);
        let of_experts = of_experts.filter(|&name| name != self.source_name());
        [self.source_name(), &self.name].into_iter().chain(of_experts)
    }

    pub fn shape(&self) -> &[u64] {
        match &self.origin {
            Origin::One(piece) => piece.shape(),
            Origin::Stack(stack) => &stack.shape,
        }
    }

    /// The length of a row, which in ggml is the last axis alone.
    pub fn columns(&self) -> u64 {
        self.shape().last().copied().unwrap_or(1)
    }

    /// It is 1 for a plain matrix.
    pub fn experts(&self) -> u64 {
        if let [experts, _, _] = *self.shape() { experts } else { 1 }
    }

    /// The expert that a piece belongs to, by its index.
    pub fn expert_of(&self, piece: usize) -> u64 {
        piece as u64 * self.experts() / self.pieces().len() as u64
    }

    /// The type that holds all of its source's values.
    pub fn dtype(&self) -> Dtype {
        let first = self.weight().dtype;
        if self.pieces().iter().all(|piece| piece.weight.dtype == first) { first } else { Dtype::F32 }
    }

    /// Its line in a report, which does not yet say whether it is quantized or kept.
    pub fn report(&self, output_bytes: u64) -> TensorReport {
        let mut report = match &self.origin {
            Origin::One(piece) if piece.count() == piece.weight.count() => piece.weight.report(output_bytes),
            _ => {
                let input_bytes = self.pieces().iter().map(Piece::source_bytes).sum();
                TensorReport::new(self.source_name(), self.dtype(), self.shape(), input_bytes, output_bytes)
            }
        };
        report.stored_as = (self.name != report.name).then(|| self.name.clone());
        report
    }
}

impl Piece<'_> {
    pub fn shape(&self) -> &[u64] {
        self.mapped.as_ref().map_or(self.weight.shape, |values| values.shape())
    }

    pub fn values(&self) -> Result<SharedValues> {
        self.mapped.clone().map_or_else(|| self.weight.values(), Ok)
    }

    fn count(&self) -> u64 {
        self.mapped.as_ref().map_or(self.weight.count(), |values| values.count())
    }

    /// Its share of its weight's.
    fn source_bytes(&self) -> u64 {
        let share = u128::from(self.weight.source_bytes()) * u128::from(self.count());
        (share / u128::from(self.weight.count().max(1))) as u64
    }
}
