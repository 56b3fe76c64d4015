//! GGUF, as llama.cpp loads it. A model is described as llama.cpp has it, each tensor gets a type, and the file is
//! laid out.

mod budget;
mod decide;
mod describe;
mod fit;
mod layout;
mod mix;
mod name;
mod overrides;
mod pooling;
mod provenance;
mod quantize;
mod sampling;
mod sensitivity;
mod settings;
mod tokenizer;

pub(crate) use describe::describe;
pub(super) use quantize::{quantize, quantize_tensor};
pub(crate) use tokenizer::cutting_of;
pub use tokenizer::pre_tokenizers;
