//! Finds the tensors that the kernels cannot read as they are stored, such as FP8 with its scales, and gives them values.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::bitsandbytes;
use super::model::Model;
use super::tensor::Tensor;
use super::weights::Weights;
use crate::base::{Dtype, Error, ErrorKind, Result, list};
use crate::values::{Doubles, Fp8, Scales, SharedValues};

/// The ending of a tensor's name, and that of its scales. Each multiplies, whatever its name says.
const SCALE_NAMES: [(&str, &str); 5] = [
    ("", "_scale"),
    ("", "_scale_inv"),
    ("weight", "scale_weight"),
    ("weight", "qscale_weight"),
    ("weight", "scale"),
];

/// Scales of activations and caches, and markers, which mean nothing to a model in floats.
const RUNTIME_NAMES: [&str; 11] = [
    "input_scale",
    "activation_scale",
    "scale_input",
    "qscale_act",
    "output_scale",
    "q_scale",
    "k_scale",
    "v_scale",
    "kv_scale",
    "scaled_fp8",
    "comfy_quant",
];

/// Any model's weights: its tensors, with F32 in place of those that are FP8 with scales, packed, adapted or, if
/// `doubles_too`, F64.
pub(crate) fn weights_of(model: &Model, doubles_too: bool) -> Result<Weights<'_>> {
    let mut weights = Weights::as_stored(model);
    if let Some(converted) = &model.array {
        weights.overlay(converted);
    }
    if model.gguf.is_some() || model.is_onnx() || model.array.is_some() {
        return Ok(weights);
    }
    let mut scaled_names = Vec::new();
    let mut scale_names = BTreeSet::new();
    for ((name, tensor), weight) in model.tensors.iter().zip(weights.tensors.values_mut()) {
        if tensor.size == 0 {
            continue;
        }
        let Tensor { dtype, place: array, .. } = *tensor;
        let values: SharedValues = if let Some((scale_name, scales)) = scales_of(model, name, tensor)? {
            scaled_names.push(name);
            scale_names.insert(scale_name);
            Arc::new(Fp8 { array, dtype, shape: tensor.shape.clone(), scales })
        } else if doubles_too && dtype == Dtype::F64 {
            Arc::new(Doubles { array, shape: tensor.shape.clone() })
        } else {
            continue;
        };
        if Dtype::F32.size(&tensor.shape).is_none() {
            return Err(ErrorKind::TooLarge.because("it is too large for F32").in_tensor(name));
        }
        weight.replace_values(values);
    }
    if !scaled_names.is_empty() {
        weights.were_decoded = true;
        weights.tensors.retain(|name, _| !scale_names.contains(name) && !is_for_the_runtime(name));
        weights.warnings.push(format!(
            "read as F32, by their FP8 scales, though the original model would give a better result: {}",
            list(scaled_names)
        ));
    }
    let unpacked = model.unpacked.as_ref().map_err(Error::clone)?;
    if !unpacked.is_empty() {
        weights.were_decoded = true;
        weights.tensors.retain(|name, _| !bitsandbytes::is_part(name, unpacked));
        weights.overlay(unpacked);
    }
    weights.overlay(&model.adapted);
    Ok(weights)
}

fn is_for_the_runtime(name: &str) -> bool {
    let last = name.rsplit('.').next().unwrap_or(name);
    // Stacked experts are no modules, so theirs are such as `down_proj_activation_scale`.
    RUNTIME_NAMES.contains(&last.split_once("_proj_").map_or(last, |(_, of_experts)| of_experts))
}

/// The name and the grid of a tensor's scales, if it is FP8 and has any.
fn scales_of<'a>(model: &'a Model, name: &str, codes: &Tensor) -> Result<Option<(&'a str, Scales)>> {
    if !codes.dtype.is_fp8() {
        return Ok(None);
    }
    let refuse = |kind: ErrorKind, cause: String| {
        Err(model.blame_tensor(name, kind.because(format!("{cause}; use the original model"))))
    };
    let find = |(ending, scale_ending): &(&str, &str)| {
        model.tensors.get_key_value(&format!("{}{scale_ending}", name.strip_suffix(ending)?))
    };
    let found: Vec<_> = SCALE_NAMES.iter().filter_map(find).collect();
    let (scale_name, tensor) = match found[..] {
        [] => return Ok(None),
        [only] => only,
        _ => {
            let names = list(found.iter().map(|(name, _)| name));
            return refuse(ErrorKind::AmbiguousSource, format!("its scales could be any of {names}"));
        }
    };
    let Some(scales) = Scales::new(tensor.place, tensor.dtype, &tensor.shape, &codes.shape) else {
        let cause = format!(
            "it is {} {:?}, and its scales \"{scale_name}\" are {} {:?}, not floats for the tensor, its rows or its blocks",
            codes.dtype, codes.shape, tensor.dtype, tensor.shape
        );
        return refuse(ErrorKind::AlreadyQuantized, cause);
    };
    Ok(Some((scale_name, scales)))
}
