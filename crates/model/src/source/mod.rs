//! A model as its files describe it: its tensors, its config and its other small files, and its [`Weights`].

mod companions;
mod config;
mod model;
mod quantizers;
mod scaled;
mod weights;

pub(crate) use companions::{
    CONFIG, TOKENIZER, choose_companions, is_companion, is_module_config, is_own_subfolder,
};
pub(crate) use config::Config;
pub use model::{Model, SourceFile};
pub(crate) use model::{Tensor, TokenizerKeys};
pub(crate) use quantizers::refuse_quantized;
pub(crate) use scaled::weights_of;
pub(crate) use weights::{Weight, Weights};
