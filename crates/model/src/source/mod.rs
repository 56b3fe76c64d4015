//! A model as its files describe it: its tensors, its config and its other small files, and its [`Weights`].

pub(crate) mod bitsandbytes;
mod card;
mod companions;
mod config;
mod conv1d;
mod damage;
mod embedder;
pub(crate) mod file_names;
mod lending;
mod model;
mod naming;
mod quantizers;
mod scaled;
mod sentencepiece;
mod templates;
mod tokenizer;
mod tokenizer_class;
mod tokenizer_parts;
mod weights;

pub(crate) use card::Card;
pub(crate) use companions::choose_companions;
pub(crate) use config::Config;
pub(crate) use damage::describe_damage;
pub(crate) use model::{Companion, Derived, Likeness, Tensor, TokenizerKeys};
pub use model::{Model, SourceFile};
pub(crate) use naming::{cached_id, model_name};
pub(crate) use quantizers::{quantized_tensors, refuse_quantized};
pub(crate) use scaled::weights_of;
pub(crate) use templates::{DEFAULT_TEMPLATE, Templates};
pub(crate) use tokenizer::{QWEN2_PATTERN, QWEN35_PATTERN};
pub(crate) use tokenizer_class::tokenizer_class;
pub(crate) use tokenizer_parts::{AddedToken, Tokenizer};
pub(crate) use weights::{Weight, Weights};
