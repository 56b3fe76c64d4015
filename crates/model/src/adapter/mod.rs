//! PEFT's LoRA adapters. Merging one reads no weight: it wraps the values of the base's weights, so that a job adds each
//! update as it streams. The result is the model that PEFT runs, which for tied matrices is not what its own merge gives.

mod config;
mod experts;
mod homes;
mod keys;
mod merge;
mod settings;
mod tie;
mod updates;

pub(crate) use merge::refuse_unmerged;
pub use settings::Adapter;
