//! Recognizes the checkpoints of other quantizers by their tensors, which works without a config too.

use super::bitsandbytes::is_part;
use super::model::Model;
use crate::base::{Dtype, Error, ErrorKind, Result};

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

/// Such a model has codes in place of its weights, and quantizing their scales would only harm it. Those of
/// bitsandbytes can be decoded first, if the caller `insists`.
pub(crate) fn refuse_quantized(model: &Model, insists: bool) -> Result<()> {
    let unpacked = model.unpacked.as_ref();
    let is_unpacked =
        |name: &str| unpacked.is_ok_and(|weights| weights.contains_key(name) || is_part(name, weights));
    let mut found = quantized_tensors(model);
    let (cause, tensor) = match found.clone().find(|(_, tensor)| !is_unpacked(tensor)) {
        Some(_) if insists && unpacked.is_err() => return unpacked.map(drop).map_err(Error::clone),
        Some((quantizer, tensor)) => (format!("{quantizer}; use the original model"), tensor),
        None => {
            let Some((quantizer, tensor)) = found.next().filter(|_| !insists) else { return Ok(()) };
            let advice = "use the original model, or insist with the option \"requantize\"";
            (format!("{quantizer}, and the errors would add up; {advice}"), tensor)
        }
    };
    let message = format!("the model is quantized already, with {cause}");
    Err(model.blame_tensor(tensor, ErrorKind::AlreadyQuantized.because(message)))
}

/// Each tensor that shows whose checkpoint this is, after that quantizer's name.
pub(crate) fn quantized_tensors(model: &Model) -> impl Iterator<Item = (&'static str, &str)> + Clone {
    let tensors = model.tensors.iter();
    tensors.filter_map(|(name, tensor)| Some((quantizer_of(model, name, tensor.dtype)?, name.as_str())))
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
