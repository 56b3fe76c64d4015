//! A protobuf message, taken apart only where it may hold a tensor or name one. All other fields keep their bytes, so
//! those that are newer than this code survive too.

use prost::encoding::{DecodeContext, decode_key, skip_field};

use crate::base::{Error, ErrorKind, Place, Result};

/// The numbers of the fields that we look at, from `onnx.proto`.
pub(crate) mod tag {
    pub const MODEL_GRAPH: u32 = 7;
    pub const MODEL_OPERATOR_SET: u32 = 8;
    pub const MODEL_TRAINING: u32 = 20;
    pub const MODEL_FUNCTION: u32 = 25;

    pub const GRAPH_NODE: u32 = 1;
    pub const GRAPH_INITIALIZER: u32 = 5;
    pub const GRAPH_INPUT: u32 = 11;
    pub const GRAPH_OUTPUT: u32 = 12;
    pub const GRAPH_VALUE_INFO: u32 = 13;
    pub const GRAPH_SPARSE_INITIALIZER: u32 = 15;

    pub const FUNCTION_NODE: u32 = 7;
    pub const FUNCTION_ATTRIBUTE: u32 = 11;

    pub const NODE_ATTRIBUTE: u32 = 5;

    pub const ATTRIBUTE_TENSOR: u32 = 5;
    pub const ATTRIBUTE_GRAPH: u32 = 6;
    pub const ATTRIBUTE_TENSORS: u32 = 10;
    pub const ATTRIBUTE_GRAPHS: u32 = 11;
    pub const ATTRIBUTE_SPARSE: u32 = 22;
    pub const ATTRIBUTE_SPARSES: u32 = 23;

    pub const SPARSE_VALUES: u32 = 1;
    pub const SPARSE_INDICES: u32 = 2;

    pub const TENSOR_DIMS: u32 = 1;
    pub const TENSOR_FLOATS: u32 = 4;
    pub const TENSOR_INT32S: u32 = 5;
    pub const TENSOR_INT64S: u32 = 7;
    pub const TENSOR_RAW: u32 = 9;
    pub const TENSOR_DOUBLES: u32 = 10;
    pub const TENSOR_UINT64S: u32 = 11;
    pub const TENSOR_EXTERNAL: u32 = 13;
    pub const TENSOR_LOCATION: u32 = 14;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Model,
    OperatorSet,
    Graph,
    Function,
    Node,
    Attribute,
    ValueInfo,
    Sparse,
    Tensor,
}

impl Kind {
    /// What one of its fields holds, if that is taken apart too.
    pub(super) fn of_child(self, field: u32) -> Option<Self> {
        use tag::*;
        Some(match (self, field) {
            (Self::Model, MODEL_OPERATOR_SET) => Self::OperatorSet,
            (Self::Model, MODEL_FUNCTION) => Self::Function,
            (Self::Model, MODEL_GRAPH) | (Self::Attribute, ATTRIBUTE_GRAPH | ATTRIBUTE_GRAPHS) => Self::Graph,
            (Self::Graph, GRAPH_NODE) | (Self::Function, FUNCTION_NODE) => Self::Node,
            (Self::Graph, GRAPH_INPUT | GRAPH_OUTPUT | GRAPH_VALUE_INFO) => Self::ValueInfo,
            (Self::Node, NODE_ATTRIBUTE) | (Self::Function, FUNCTION_ATTRIBUTE) => Self::Attribute,
            (Self::Graph, GRAPH_SPARSE_INITIALIZER)
            | (Self::Attribute, ATTRIBUTE_SPARSE | ATTRIBUTE_SPARSES) => Self::Sparse,
            (Self::Graph, GRAPH_INITIALIZER)
            | (Self::Attribute, ATTRIBUTE_TENSOR | ATTRIBUTE_TENSORS)
            | (Self::Sparse, SPARSE_VALUES | SPARSE_INDICES) => Self::Tensor,
            _ => return None,
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Message {
    pub kind: Kind,
    /// No other in its tree has it.
    pub id: u32,
    /// Its field in its parent.
    pub tag: u32,
    /// The fields that are neither children nor data, as they are on the wire.
    pub plain: Vec<u8>,
    pub children: Vec<Self>,
    /// Of a tensor.
    pub data: Option<Data>,
}

/// A tensor's elements, as one run of bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Data {
    pub tag: u32,
    /// In the source. It means nothing for a new tensor.
    pub place: Place,
    pub size: u64,
    /// Whether they are so few that they are among the plain fields too, and need not be read again.
    pub is_held: bool,
}

impl Data {
    /// A tensor of at least so many bytes is not held, and may lie in another file.
    pub const LARGE: u64 = 1024;

    /// Whether they lie as in memory. Integers in their own fields have a varying width.
    pub fn is_raw(&self) -> bool {
        matches!(self.tag, tag::TENSOR_RAW | tag::TENSOR_FLOATS | tag::TENSOR_DOUBLES)
    }
}

impl Message {
    pub fn new(kind: Kind, id: u32, tag: u32, plain: Vec<u8>) -> Self {
        Self { kind, id, tag, plain, children: Vec::new(), data: None }
    }

    pub fn children_in(&self, tag: u32) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.tag == tag)
    }

    /// Those of its plain fields that `T` declares.
    pub fn decode<T: prost::Message + Default>(&self) -> Result<T> {
        T::decode(&self.plain[..]).map_err(damaged)
    }

    pub fn remove_plain(&mut self, tags: &[u32]) -> Result<()> {
        let mut kept = Vec::new();
        let mut rest = &self.plain[..];
        while !rest.is_empty() {
            let field = rest;
            let (tag, wire_type) = decode_key(&mut rest).map_err(damaged)?;
            skip_field(wire_type, tag, &mut rest, DecodeContext::default()).map_err(damaged)?;
            if !tags.contains(&tag) {
                kept.extend_from_slice(&field[..field.len() - rest.len()]);
            }
        }
        self.plain = kept;
        Ok(())
    }
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    ErrorKind::InvalidHeader
        .because(format!("this is not a valid ONNX model: {cause}; download or export it again"))
}
