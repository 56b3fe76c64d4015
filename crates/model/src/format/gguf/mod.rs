//! GGUF, as llama.cpp loads it. A model is described as llama.cpp has it, each tensor gets a type, and the file is
//! laid out.

mod decide;
mod describe;
mod mix;
mod name;
mod overrides;
mod pooling;
mod provenance;
mod quantize;
mod sampling;
mod settings;
mod tokenizer;

pub(super) use quantize::{quantize, quantize_tensor};
pub use tokenizer::pre_tokenizers;
