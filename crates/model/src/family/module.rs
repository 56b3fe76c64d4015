//! The tensors of a model as modules: each a weight and its bias, with their names on both sides.

use std::rc::Rc;

use crate::base::Result;
use crate::source::Config;
use crate::values::{Mapped, SharedValues};

/// All of a model but its token embedding and its head, which every family has.
pub(super) struct Modules {
    /// The width of those two.
    pub hidden: u64,
    /// Those that lie outside the layers.
    pub outer: Vec<Module>,
    pub layers: u32,
    /// Those of a layer, by its number.
    pub layer: Box<dyn Fn(u32) -> Vec<Module>>,
}

#[derive(Clone)]
pub(super) struct Module {
    /// Its name in transformers, within its layer if it has one.
    pub source: &'static str,
    pub gguf: &'static str,
    /// Of its weight, outputs first. A bias has the first size alone.
    pub shape: Vec<u64>,
    pub form: Form,
    pub bias: Bias,
    /// What is done to the weight and to the bias for GGUF, in this order.
    pub transforms: Vec<Transform>,
}

/// How a module's tensors are named and cut.
#[derive(Clone, Copy)]
pub(super) enum Form {
    /// Both names go on with `.weight` and `.bias`.
    Weight,
    /// Both names are whole.
    Tensor,
    /// llama.cpp has the second half of the rows under this name.
    Halves(&'static str),
    /// A checkpoint may have it, and no runtime uses it.
    Unused,
    /// The shape is experts × inner width × the model's width.
    Experts(ExpertForm),
}

/// How a family stores its experts. Each may also come stacked, as `gate_up_proj` and `down_proj`.
#[derive(Clone, Copy)]
pub(super) struct ExpertForm {
    /// Those of one expert's gate, up and down matrices.
    pub names: [&'static str; 3],
    /// Whether llama.cpp has gate and up as one tensor.
    pub is_fused: bool,
    /// Whether a stack may have its last two axes swapped.
    pub may_be_transposed: bool,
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
        Self {
            source,
            gguf,
            shape: shape.to_vec(),
            form: Form::Weight,
            bias: Bias::Never,
            transforms: Vec::new(),
        }
    }

    pub fn form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    pub fn bias(self, bias: Bias) -> Self {
        Self { bias, ..self }
    }

    pub fn then(mut self, transform: impl Fn(SharedValues) -> Result<SharedValues> + 'static) -> Self {
        self.transforms.push(Rc::new(transform));
        self
    }

    /// For a norm that transformers stores less 1, and llama.cpp as it multiplies.
    pub fn plus_one(self) -> Self {
        self.then(|values| Ok(Mapped::by(values, |value| value + 1.0)))
    }

    /// Whether a tensor's name, within its layer if it has one, is this module's.
    pub fn owns(&self, name: &str) -> bool {
        name.strip_prefix(self.source).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }
}
