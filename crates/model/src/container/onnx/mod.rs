//! ONNX files. One is read into a tree of messages without its tensors' data, and a changed tree is laid out again.

mod message;
mod protos;
mod read;
mod write;

pub(crate) use message::{Data, Kind, Message, tag};
pub(crate) use protos::{
    Attribute, MICROSOFT, ModelHead, Node, OperatorSet, TensorHead, ValueName, code_of, dtype_of, is_standard,
};
pub(crate) use read::{Skimmer, may_be_onnx};
pub(crate) use write::{Layout, data_file_name};

/// Without the feature nothing below this is reached, so a linker leaves it out.
pub(crate) const IS_BUILT_IN: bool = cfg!(feature = "onnx");
