//! The tensors of a model as modules: each a weight and its bias, with their names on both sides.

use std::rc::Rc;

use crate::base::Result;
use crate::source::Config;
use crate::values::SharedValues;

/// All of a model but its token embedding and its head, which every family has.
pub(super) struct Modules {
    /// The width of those two.
    pub hidden: u64,
    /// Those that lie outside the layers.
    pub outer: Vec<Module>,
    pub layers: u32,
    /// Those of each layer.
    pub layer: Vec<Module>,
}

pub(super) struct Module {
    /// Its name in transformers, within its layer if it has one.
    pub source: &'static str,
    pub gguf: &'static str,
    /// Of its weight, outputs first. A bias has the first size alone.
    pub shape: Vec<u64>,
    pub bias: Bias,
    /// What is done to the weight and to the bias for GGUF, in this order.
    pub transforms: Vec<Transform>,
}

pub(super) type Transform = Rc<dyn Fn(SharedValues) -> Result<SharedValues>>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bias {
    Never,
    Always,
    /// Both runtimes take a missing one for zeros.
    Optional,
    /// transformers ignores a stored one, where llama.cpp would use it.
    Ignored,
    /// transformers uses it, and llama.cpp has no place for it.
    BeyondGguf,
}

impl Bias {
    /// One that a flag of the config switches on.
    pub fn if_set(config: &Config<'_>, flag: &str) -> Result<Self> {
        Ok(if config.flag(flag)? == Some(true) { Self::Optional } else { Self::Ignored })
    }

    /// The same, where llama.cpp has no place for it.
    pub fn beyond_gguf_if_set(config: &Config<'_>, flag: &str) -> Result<Self> {
        Ok(if config.flag(flag)? == Some(true) { Self::BeyondGguf } else { Self::Never })
    }
}

impl Module {
    /// Without a bias.
    pub fn new(source: &'static str, gguf: &'static str, shape: &[u64]) -> Self {
        Self { source, gguf, shape: shape.to_vec(), bias: Bias::Never, transforms: Vec::new() }
    }

    pub fn bias(self, bias: Bias) -> Self {
        Self { bias, ..self }
    }

    pub fn then(mut self, transform: impl Fn(SharedValues) -> Result<SharedValues> + 'static) -> Self {
        self.transforms.push(Rc::new(transform));
        self
    }
}
