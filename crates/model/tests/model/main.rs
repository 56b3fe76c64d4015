//! The model crate through its public API. The `safetensors` crate writes the inputs and reads the outputs.

mod checkpoints;
mod comparisons;
mod damaged;
mod embedders;
mod floors;
mod fp8;
mod gguf_input;
mod gguf_output;
mod headers;
mod inventories;
mod large;
mod ordinary;
mod plans;
mod refusals;
mod round_trips;
mod samples;
mod schemes;
mod settings;
mod sources;
mod support;
mod templates;
mod tied_heads;
mod token_losses;
mod tokenizers;
mod unfit_values;
