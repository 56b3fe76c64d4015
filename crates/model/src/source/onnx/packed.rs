//! Recognizes weights that are quantized already.

use super::roles::Attributes;
use crate::container::onnx::Node;

/// Our tables and filters are decoded by standard operators, so only the `doc_string` of their tensors tells of them.
/// That of the codes is this, the scheme and the shape. The other parts follow, with [`PART_MARK`].
const MARK: &str = "fewbits";
pub(crate) const PART_MARK: &str = "fewbits part";

const OPERATORS: [&str; 11] = [
    "ConvInteger",
    "DequantizeLinear",
    "DynamicQuantizeLSTM",
    "DynamicQuantizeMatMul",
    "GatherBlockQuantized",
    "MatMulBnb4",
    "MatMulInteger",
    "MatMulIntegerToFloat",
    "MatMulNBits",
    "QAttention",
    "QGemm",
];

/// A quantized weight, whose tensors are given by their indices among the constants.
#[derive(Debug)]
pub(crate) struct Packed {
    pub scheme: String,
    pub shape: Vec<u64>,
    pub parts: Vec<usize>,
}

pub(crate) fn mark_of(scheme: &str, shape: &[u64]) -> String {
    shape.iter().fold(format!("{MARK} {scheme}"), |mark, extent| format!("{mark} {extent}"))
}

pub(super) fn is_quantized_operator(name: &str) -> bool {
    OPERATORS.contains(&name) || name.starts_with("QLinear")
}

impl Packed {
    pub(super) fn by_mark(mark: &str) -> Option<Self> {
        let mut words = mark.split(' ').take(crate::base::limits::MAX_RANK as usize);
        let scheme = words.next().filter(|first| *first == MARK).and(words.next())?.to_owned();
        let shape: Vec<u64> = words.map(|extent| extent.parse().ok()).collect::<Option<_>>()?;
        (!shape.is_empty()).then_some(Self { scheme, shape, parts: Vec::new() })
    }

    /// The weight whose codes are the node's second input. `parts` are those of its further inputs that are constants.
    pub(super) fn by_node(node: &Node, attributes: &Attributes, parts: Vec<usize>) -> Option<Self> {
        let scheme = match node.op_type.as_str() {
            "MatMulNBits" => format!("nbits{}", attributes.integer("bits").unwrap_or(4)),
            "MatMulBnb4" => (if attributes.integer("quant_type")? == 0 { "fp4" } else { "nf4" }).to_owned(),
            _ => return None,
        };
        let extent = |name| u64::try_from(attributes.integer(name)?).ok();
        Some(Self { scheme, shape: vec![extent("K")?, extent("N")?], parts })
    }
}
