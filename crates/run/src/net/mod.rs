//! The forward pass. A model is a row of residual blocks between a table and a head, and one block is held at a time.
//!
//! `outline` reads what a model is made of, from the keys and the names that its GGUF file has. `runner.rs` loads those
//! parts, and the other files compute with them.

mod activations;

mod tensor;

mod norm;
mod rope;
mod squash;

mod attention;
mod delta_net;
mod ends;

mod mixer;

mod block;

mod outline;

mod runner;

pub(crate) use activations::Activations;
pub(crate) use block::{Block, State, Trace};
pub(crate) use ends::Head;
pub(crate) use norm::Norm;
pub(crate) use outline::Outline;
pub(crate) use runner::Runner;
pub(crate) use tensor::{Linear, SLAB_ROWS, Tensor};
