//! The graph of an ONNX file: its constants, and what its nodes do with them.

mod constant;
mod external;
mod graph;
mod packed;
mod roles;
mod walk;

pub(crate) use constant::{Constant, Gemm, Role, Twin, Use};
pub(crate) use graph::Graph;
pub(crate) use packed::{PART_MARK, mark_of};
