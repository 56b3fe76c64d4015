//! The kinds of file: how their headers are read, and how one is laid out before its data exists. They know no model.

pub(crate) mod gguf;
pub(crate) mod npy;
pub(crate) mod onnx;
pub(crate) mod safetensors;
pub(crate) mod zip;
