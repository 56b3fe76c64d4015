//! Recognizes the checkpoints of other quantizers by their tensors, which works without a config too.

use super::Model;
use crate::{Dtype, ErrorKind, Result};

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

impl Model {
    /// Such a model has codes in place of its weights, and quantizing their scales would only harm it.
    pub(crate) fn refuse_quantized(&self) -> Result<()> {
        for (name, tensor) in &self.tensors {
            let has = |stem: &str, ending: &str| self.tensors.contains_key(&format!("{stem}{ending}"));
            let mut signs = SIGNS.iter().filter(|sign| sign.1 == tensor.dtype);
            let sign =
                signs.find(|(.., own, other)| name.strip_suffix(own).is_some_and(|stem| has(stem, other)));
            // bitsandbytes can also keep its codes in a tensor of floats.
            let by_state = name.contains(".quant_state.bitsandbytes__").then_some("bitsandbytes");
            if let Some(method) = sign.map(|sign| sign.0).or(by_state) {
                let message =
                    format!("the model is quantized already, with {method}; use the original model");
                return Err(self.blame_tensor(name, tensor, ErrorKind::AlreadyQuantized.because(message)));
            }
        }
        Ok(())
    }
}
