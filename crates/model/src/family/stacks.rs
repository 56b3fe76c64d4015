//! Finds a layer's experts, which llama.cpp has as one stack of gate matrices, one of up and one of down.
//!
//! A checkpoint has a tensor for each matrix, perhaps in several shards, or two stacks, in one of which each expert's
//! gate is followed by its up. Either way each matrix becomes a piece with a task of its own, so the source is read
//! from front to back, and nothing is gathered in memory.

use super::entry::{Entry, Piece, Stack};
use super::module::ExpertForm;
use super::stock::{Stock, check_shape};
use crate::base::Result;
use crate::source::Weight;
use crate::values::{SharedValues, Slice, Transpose};

/// A layer's experts, as the config calls for them.
pub(super) struct Experts<'n> {
    /// The name of their module.
    pub source: &'n str,
    /// What their names in GGUF start with.
    pub gguf: &'n str,
    pub form: ExpertForm,
    pub count: u64,
    pub inner: u64,
    pub hidden: u64,
}

impl Experts<'_> {
    pub fn entries<'a>(&self, stock: &mut Stock<'a, '_>) -> Result<Vec<Entry<'a>>> {
        let Self { inner, hidden, .. } = *self;
        let [gate, up, down] = match self.take_stack(stock, "gate_up_proj") {
            Some(gate_up) => {
                let down = self.take_stack(stock, "down_proj");
                let down = down.ok_or_else(|| stock.missing(&format!("{}.down_proj", self.source)))?;
                [
                    self.cut(gate_up, [2 * inner, hidden], |both| Slice::rows(both, 0..inner))?,
                    self.cut(gate_up, [2 * inner, hidden], |both| Slice::rows(both, inner..2 * inner))?,
                    self.cut(down, [hidden, inner], |down| down)?,
                ]
            }
            None => {
                let [gate, up, down] = self.form.names;
                [
                    self.gather(stock, gate, [inner, hidden])?,
                    self.gather(stock, up, [inner, hidden])?,
                    self.gather(stock, down, [hidden, inner])?,
                ]
            }
        };
        let stacks = if self.form.is_fused {
            vec![("gate_up", fused(gate, up)), ("down", down)]
        } else {
            vec![("gate", gate), ("up", up), ("down", down)]
        };
        let entry = |(role, stack)| Entry::stacked(format!("{}_{role}_exps.weight", self.gguf), stack);
        Ok(stacks.into_iter().map(entry).collect())
    }

    /// Quantizers that make a module of a stack give it the usual ending.
    fn take_stack<'a>(&self, stock: &mut Stock<'a, '_>, name: &str) -> Option<&'a Weight<'a>> {
        ["", ".weight"]
            .iter()
            .find_map(|ending| stock.take_if_there(&format!("{}.{name}{ending}", self.source)))
    }

    /// `part` takes what is wanted out of one expert's matrix, which has this shape.
    fn cut<'a>(
        &self,
        weight: &'a Weight<'a>,
        [rows, columns]: [u64; 2],
        part: impl Fn(SharedValues) -> SharedValues,
    ) -> Result<Stack<'a>> {
        let is_transposed =
            self.form.may_be_transposed && rows != columns && weight.shape == [self.count, columns, rows];
        if !is_transposed {
            check_shape(weight, &[self.count, rows, columns])?;
        }
        let values = weight.values()?;
        let mut pieces = Vec::new();
        for expert in 0..self.count {
            let mut matrix = Slice::at(values.clone(), expert);
            if is_transposed {
                matrix = Transpose::of(matrix)
                    .map_err(|error| weight.model().blame(error).in_tensor(weight.name))?;
            }
            pieces.push(Piece { weight, mapped: Some(part(matrix)) });
        }
        Ok(self.stack(weight.name.to_owned(), pieces))
    }

    fn gather<'a>(&self, stock: &mut Stock<'a, '_>, matrix: &str, shape: [u64; 2]) -> Result<Stack<'a>> {
        let mut pieces = Vec::new();
        for expert in 0..self.count {
            let weight = stock.take(&format!("{}.{expert}.{matrix}.weight", self.source))?;
            check_shape(weight, &shape)?;
            pieces.push(Piece { weight, mapped: None });
        }
        let first = pieces[0].weight.name;
        let start = first.strip_suffix(&format!("0.{matrix}.weight")).unwrap_or(first);
        Ok(self.stack(format!("{start}*.{matrix}.weight"), pieces))
    }

    fn stack<'a>(&self, name: String, pieces: Vec<Piece<'a>>) -> Stack<'a> {
        let matrix = pieces[0].shape();
        Stack { name, shape: [self.count, matrix[0], matrix[1]], pieces }
    }
}

fn fused<'a>(gate: Stack<'a>, up: Stack<'a>) -> Stack<'a> {
    let [count, inner, hidden] = gate.shape;
    let pieces = gate.pieces.into_iter().zip(up.pieces).flat_map(<[Piece<'a>; 2]>::from).collect();
    Stack { name: gate.name, shape: [count, 2 * inner, hidden], pieces }
}
