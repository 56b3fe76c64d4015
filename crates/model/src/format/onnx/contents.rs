//! Lists each quantized weight of a graph once, as what it stands for.

use crate::base::{Dtype, ErrorKind, Format};
use crate::format::contents::{Content, Contents, Quantized};
use crate::source::Model;

/// `contents` lists every tensor as it is stored.
pub(crate) fn fold<'a>(model: &'a Model, mut contents: Contents<'a>) -> Contents<'a> {
    for graph in &model.graphs {
        for (&codes, packed) in &graph.packed {
            let codes = &graph.constants[codes];
            // Taking the parts out also means that none counts twice.
            let parts = packed
                .parts
                .iter()
                .filter_map(|&part| contents.tensors.remove(graph.constants[part].name.as_str()));
            let quantized = Quantized {
                scheme: packed.scheme.clone(),
                dtype: Dtype::F32,
                shape: packed.shape.clone(),
                size: parts.map(|part| part.size()).fold(codes.tensor.size, u64::saturating_add),
                decoded: Err(ErrorKind::UnsupportedModel.because("only a runtime decodes it")),
            };
            contents.tensors.insert(&codes.name, Content::Quantized(quantized));
        }
    }
    Contents { format: Some(Format::Onnx), ..contents }
}
