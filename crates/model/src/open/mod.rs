//! From a list of files to a [`Model`](crate::Model): which of them are the model, and reading their headers.

mod folder;
mod headers;
mod index;
mod onnx;
mod opener;
mod tie;
mod tokenizer;

pub(crate) use folder::shard_number;
pub use opener::Opener;
