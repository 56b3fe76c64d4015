//! What the standard operators do with a constant.

use super::constant::{Gemm, Role};
use crate::base::Result;
use crate::container::onnx::{Attribute, Message, Node, is_standard};

/// Longer attributes are none that we ask for, and are not worth decoding.
const MAX_ATTRIBUTE_BYTES: usize = 256;

pub(super) struct Attributes(Vec<Attribute>);

impl Attributes {
    pub fn of(node: &Message) -> Result<Self> {
        let short = node.children.iter().filter(|attribute| attribute.plain.len() <= MAX_ATTRIBUTE_BYTES);
        short.map(Message::decode).collect::<Result<_>>().map(Self)
    }

    fn get(&self, name: &str) -> Option<&Attribute> {
        self.0.iter().find(|attribute| attribute.name == name)
    }

    /// A writer may leave a value of 0 out.
    pub fn integer(&self, name: &str) -> Option<i64> {
        self.get(name).map(|attribute| attribute.integer.unwrap_or(0))
    }

    fn float(&self, name: &str) -> Option<f32> {
        self.get(name).map(|attribute| attribute.float.unwrap_or(0.0))
    }

    fn flag(&self, name: &str) -> bool {
        self.integer(name).is_some_and(|value| value != 0)
    }
}

pub(super) enum Effect {
    /// The node's output is the constant again, or its transpose.
    View { transposes: bool },
    /// With the index of the node's other input.
    Use(Role, usize),
    /// The operator, if it is not one that takes quantized weights there.
    Other(String),
}

/// For input `index` of a node, which is a constant of `rank` axes or, if it `is_transposed`, the transpose of one.
pub(super) fn effect(
    node: &Node,
    attributes: &Attributes,
    index: usize,
    rank: usize,
    is_transposed: bool,
) -> Effect {
    let is_known =
        is_standard(&node.domain) && (node.outputs.len() == 1 || rank == 3 && !node.outputs.is_empty());
    let has_pair = node.inputs.len() >= 2;
    match (node.op_type.as_str(), index, rank) {
        _ if !is_known => {}
        ("Identity", 0, _) => return Effect::View { transposes: false },
        ("Transpose", 0, 2) => {
            let keeps_order = attributes.get("perm").is_some_and(|order| order.integers == [0, 1]);
            return Effect::View { transposes: !keeps_order };
        }
        ("MatMul", 1, 2) => {
            return Effect::Use(Role::Matrix { is_by_columns: !is_transposed, gemm: Gemm::PLAIN }, 0);
        }
        ("Gemm", 1, 2) => {
            let gemm = Gemm {
                transposes_input: attributes.flag("transA"),
                alpha: attributes.float("alpha").unwrap_or(1.0),
                beta: attributes.float("beta").unwrap_or(1.0),
                bias: node.inputs.get(2).filter(|name| !name.is_empty()).cloned(),
            };
            return Effect::Use(
                Role::Matrix { is_by_columns: is_transposed == attributes.flag("transB"), gemm },
                0,
            );
        }
        ("Gather", 0, 2)
            if has_pair && !is_transposed && matches!(attributes.integer("axis"), None | Some(0 | -2)) =>
        {
            return Effect::Use(Role::Table, 1);
        }
        ("Conv" | "ConvTranspose", 1, 3..) | ("GRU" | "LSTM" | "RNN", 1 | 2, 3) => {
            return Effect::Use(Role::Filter, 0);
        }
        ("MatMul" | "Gemm", 0, _) => return Effect::Other("the left side of a product".to_owned()),
        ("MatMul", 1, 3..) => return Effect::Other("a stack of matrices".to_owned()),
        _ => {}
    }
    Effect::Other(format!("used by {:.60}", node.op_type))
}
