//! A weight and its bias, with their names on both sides.

use crate::base::Result;
use crate::values::SharedValues;

pub(super) struct Module {
    /// Its name in transformers, within its layer if it has one.
    pub source: &'static str,
    pub gguf: &'static str,
    /// Of its weight, outputs first. A bias has the first size alone.
    pub shape: Vec<u64>,
    pub bias: Presence,
    /// What is done to the weight and to the bias, in this order.
    pub transforms: Vec<Box<dyn Fn(SharedValues) -> Result<SharedValues>>>,
}

/// Whether llama.cpp wants a tensor.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Presence {
    Never,
    Optional,
    Always,
}

impl Module {
    /// Without a bias.
    pub fn new(source: &'static str, gguf: &'static str, shape: &[u64]) -> Self {
        Self { source, gguf, shape: shape.to_vec(), bias: Presence::Never, transforms: Vec::new() }
    }

    pub fn bias(self, bias: Presence) -> Self {
        Self { bias, ..self }
    }

    pub fn then(mut self, transform: impl Fn(SharedValues) -> Result<SharedValues> + 'static) -> Self {
        self.transforms.push(Box::new(transform));
        self
    }
}
