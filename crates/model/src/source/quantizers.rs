//! Recognizes the checkpoints of other quantizers by their tensors, which works without a config too.

use super::model::Model;
use crate::base::{Dtype, ErrorKind, Result};

/// Who stores a tensor of this type and ending, beside one that has the other ending. The first match counts.
const SIGNS: &[(&str, Dtype, &str, &str)] = &[
    ("GPTQ", Dtype::I32, "qweight", "g_idx"),
    ("AWQ or GPTQ", Dtype::I32, "qweight", "qzeros"),
    ("AWQ or GPTQ", Dtype::I32, "qweight", "scales"),
    ("bitsandbytes", Dtype::U8, "weight", "weight.absmax"),
    ("bitsandbytes", Dtype::I8, "weight", "SCB"),
    ("compressed-tensors", Dtype::I32, "weight_packed", "weight_scale"),
    ("MLX", Dtype::U32, "weight", "scales"),
    ("4-bit floats", Dtype::U8, "weight_packed", "weight_scale"),
    ("4-bit floats", Dtype::U8, "weight", "weight_scale"),
    ("8-bit integers", Dtype::I8, "weight", "weight_scale"),
];

/// Such a model has codes in place of its weights, and quantizing their scales would only harm it.
pub(crate) fn refuse_quantized(model: &Model) -> Result<()> {
    let Some((quantizer, tensor)) = find_quantizer(model) else { return Ok(()) };
    let message = format!("the model is quantized already, with {quantizer}; use the original model");
    Err(model.blame_tensor(tensor, ErrorKind::AlreadyQuantized.because(message)))
}

/// Whose checkpoint this is, and the tensor that shows it.
pub(crate) fn find_quantizer(model: &Model) -> Option<(&'static str, &str)> {
    let mut tensors = model.tensors.iter();
    tensors.find_map(|(name, tensor)| Some((quantizer_of(model, name, tensor.dtype)?, name.as_str())))
}

fn quantizer_of(model: &Model, name: &str, dtype: Dtype) -> Option<&'static str> {
    for &(quantizer, codes_dtype, ending, other_ending) in SIGNS {
        if dtype == codes_dtype
            && let Some(stem) = name.strip_suffix(ending)
            && model.tensors.contains_key(&format!("{stem}{other_ending}"))
        {
            return Some(quantizer);
        }
    }
    // bitsandbytes can also keep its codes in a tensor of floats.
    name.contains(".quant_state.bitsandbytes__").then_some("bitsandbytes")
}
