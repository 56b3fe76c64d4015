//! GGUF, as llama.cpp loads it. A model is described as llama.cpp has it, each tensor gets a type, and the file is
//! laid out.

mod decide;
mod describe;
mod mix;
mod quantize;
mod tokenizer;

pub(super) use quantize::{quantize, quantize_tensor};
