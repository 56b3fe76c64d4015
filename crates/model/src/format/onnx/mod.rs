//! ONNX from ONNX: the same graph, in which nodes that take quantized weights stand in for those that took floats.

mod contents;
mod decide;
mod folder;
mod nodes;
mod packing;
mod quantize;
mod rewrite;

pub(super) use contents::fold;
pub(super) use decide::check;
pub(super) use folder::is_output;
pub(crate) use folder::{dtype_name, pipeline_task};
pub(super) use quantize::{quantize, refuse_mismatch};
