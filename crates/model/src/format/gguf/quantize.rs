//! Plans a GGUF file.

use super::decide::{Decision, fallback_warning, importance_warning};
use super::describe::{as_stored, describe};
use super::fit::fit;
use super::layout::{blame, lay_out};
use super::mix::Mixer;
use super::{overrides, provenance};
use crate::base::{ErrorKind, Float, Result};
use crate::container::gguf::MAX_RANK;
use crate::family::{Description, Entry};
use crate::recipe::Rules;
use crate::source::Weights;
use crate::task::Schedule;

/// ggml's `GGML_QNT_VERSION`, which changes when the layout of a block does.
const QUANTIZATION_VERSION: u32 = 2;

pub(crate) fn quantize(weights: &Weights<'_>, rules: &Rules) -> Result<Schedule> {
    let mut description = describe(weights, &rules.options)?;
    description.set("general.file_type", rules.default.preset().file_type);
    description.set("general.quantization_version", QUANTIZATION_VERSION);

    let has_importance = rules.options.importance.is_some();
    let from_gguf = weights.model.gguf.is_some();
    let mixer = Mixer::new(&description, has_importance);
    let Description { entries, warnings, .. } = &mut description;
    let mut decisions = Vec::with_capacity(entries.len());
    for entry in &*entries {
        decisions.push(Decision::new(entry, rules, &mixer, from_gguf).map_err(|error| blame(entry, error))?);
    }
    warnings.extend(rules.warnings(entries.iter().flat_map(Entry::names)));
    if has_importance {
        warnings.extend(importance_warning(entries, &decisions)?);
    }
    if let Some(importance) =
        rules.options.importance.as_ref().filter(|_| decisions.iter().any(Decision::has_importance))
    {
        provenance::of_importance(importance, &mut description);
    }
    overrides::apply(&rules.options.metadata, &mut description)?;
    if let Some(size) = rules.options.size {
        fit(size, &mut description, &mut decisions, rules)?;
    }
    description.warnings.extend(fallback_warning(&decisions, rules.default.preset().base));
    for (entry, decision) in description.entries.iter_mut().zip(&decisions) {
        if decision.has_importance() && entry.weight().blocks() != Some(decision.tensor_type()) {
            entry.take_by_expert()?;
        }
    }
    lay_out(weights, description, decisions, rules.options.split_size)
}

/// Gives the only tensor of `weights` the preset's base type, without a fallback.
pub(crate) fn quantize_tensor(weights: &Weights<'_>, rules: &Rules) -> Result<Schedule> {
    let description = as_stored(weights);
    let weight = description.entries[0].weight();
    let storage = rules.default.preset().base;
    let tensor_type = storage.tensor_type();
    let is_whole_blocks = tensor_type.size(weight.shape).is_some_and(|size| size > 0);
    if Float::of(weight.dtype).is_none() || weight.shape.len() > MAX_RANK as usize || !is_whole_blocks {
        return Err(ErrorKind::InvalidOption.because(format!(
            "the tensor cannot be quantized: it is {} {:?}, and {} takes floats with up to {MAX_RANK} axes, of which the last is a \
             multiple of {}",
            weight.dtype,
            weight.shape,
            tensor_type.name,
            tensor_type.block_values()
        )));
    }
    let decision = Decision::Encode { storage, instead_of: None, importance: None };
    lay_out(weights, description, vec![decision], None)
}
