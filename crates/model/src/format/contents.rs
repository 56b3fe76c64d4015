//! A file's tensors as what they decode to.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::gguf::TensorType;
use crate::safetensors::Metadata;
use crate::scheme::Codec;
use crate::source::{Place, Tensor};
use crate::{Dtype, ErrorKind, Format, Model, Result};

pub(crate) struct Contents<'a> {
    /// `None` for plain safetensors.
    pub format: Option<Format>,
    /// Of the `fewbits` format.
    pub version: Option<u32>,
    /// Without the keys of the `fewbits` format.
    pub metadata: Metadata,
    pub tensors: BTreeMap<&'a str, Stored<'a>>,
}

pub(crate) enum Stored<'a> {
    Plain(&'a Tensor),
    Quantized(Quantized),
}

pub(crate) struct Quantized {
    pub scheme: String,
    pub dtype: Dtype,
    pub shape: Vec<u64>,
    pub size: u64,
    /// A tensor that cannot be decoded fails alone, and only when it is asked for.
    pub packed: Result<Packed>,
}

pub(crate) struct Packed {
    pub codec: Arc<dyn Codec>,
    /// In the codec's order.
    pub parts: Vec<Place>,
}

impl<'a> Contents<'a> {
    pub fn of(model: &'a Model) -> Result<Self> {
        let stored = |name: &str, tensor: &'a Tensor| {
            let Tensor { dtype, blocks: Some(blocks), shape, place, size } = tensor else {
                return Stored::Plain(tensor);
            };
            let codec =
                unpack_blocks(blocks, shape, "skip").map_err(|error| model.blame(error).in_tensor(name));
            let packed = codec.map(|codec| Packed { codec, parts: vec![*place] });
            Stored::Quantized(Quantized {
                scheme: blocks.name.to_owned(),
                dtype: *dtype,
                shape: shape.clone(),
                size: *size,
                packed,
            })
        };
        let tensors =
            model.tensors.iter().map(|(name, tensor)| (name.as_str(), stored(name, tensor))).collect();
        let format = model.gguf.as_ref().map(|_| Format::Gguf);
        let contents = Self { format, version: None, metadata: model.metadata.clone(), tensors };
        if format.is_some() { Ok(contents) } else { super::fewbits::assemble(model, contents) }
    }
}

/// The decoder of a GGUF tensor. `way_out` is the option that gets past one without.
pub(super) fn unpack_blocks(blocks: &TensorType, shape: &[u64], way_out: &str) -> Result<Arc<dyn Codec>> {
    let storage = blocks.storage().ok_or_else(|| {
        let message = format!(
            "fewbits cannot decode the type {}; get past it with the option \"{way_out}\"",
            blocks.name
        );
        ErrorKind::UnknownScheme.because(message)
    })?;
    storage.codec(shape).map_err(|cause| ErrorKind::TooLarge.because(cause))
}
