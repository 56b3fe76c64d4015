//! The model crate through its public API. The `safetensors` crate writes the inputs and reads the outputs.

mod checkpoints;
mod comparisons;
mod damaged;
mod floors;
mod fp8;
mod gguf_input;
mod gguf_output;
mod headers;
mod large;
mod ordinary;
mod plans;
mod refusals;
mod round_trips;
mod samples;
mod schemes;
mod sources;
mod support;
mod tokenizers;
