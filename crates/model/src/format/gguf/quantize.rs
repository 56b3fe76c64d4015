//! Plans a GGUF file.

use std::sync::Arc;

use fewbits::ggml::BlockType;

use super::mix::{self, Mixer};
use super::{Description, EMBEDDING, Entry, OUTPUT};
use crate::floats::Float;
use crate::format::contents::unpack_blocks;
use crate::gguf::{Descriptor, Layout, MAX_RANK, TensorType};
use crate::plan::{Draft, Literal, Treatment};
use crate::recipe::Rules;
use crate::scheme::{Preset, Storage};
use crate::task::{Decode, Encode, Origin, Preparation, Prepare, Target, Task, Transfer};
use crate::text::list;
use crate::{ErrorKind, Model, Result, TensorReport};

const QUANTIZATION_VERSION: u32 = 2;

struct Decision {
    stored: &'static TensorType,
    /// Why it is not encoded.
    kept: Option<&'static str>,
    /// The type that its rows do not fit.
    instead_of: Option<Storage>,
    importance: Option<Arc<[f32]>>,
}

pub(crate) fn quantize(model: &Model, rules: &Rules) -> Result<Draft> {
    let mut description = Description::of(model, &rules.gguf)?;
    let Preset(_, file_type, _) = rules.default.preset();
    description.set("general.file_type", file_type);
    description.set("general.quantization_version", QUANTIZATION_VERSION);
    let mixer = Mixer::new(&description, rules.gguf.importance.is_some());
    let decide =
        |entry| decide(entry, rules, &mixer, model.gguf.is_some()).map_err(|error| entry.blame(model, error));
    let Description { entries, warnings, .. } = &mut description;
    let decisions: Vec<Decision> = entries.iter().map(decide).collect::<Result<_>>()?;
    warnings.extend(rules.warnings(entries.iter().flat_map(|entry| [entry.source_name, &entry.name])));
    warnings.extend(fallback_warning(&decisions));
    if rules.gguf.importance.is_some() {
        warnings.extend(importance_warning(entries, &decisions)?);
    }
    lay_out(model, description, decisions)
}

/// Gives the one tensor of `model` the preset's base type, without a fallback.
pub(crate) fn quantize_tensor(model: &Model, rules: &Rules) -> Result<Draft> {
    let (entries, storage) = (Entry::all(model), rules.default.preset().0);
    let (tensor, stored) = (entries[0].source, TensorType::of(storage));
    if Float::of(tensor.dtype).is_none()
        || tensor.shape.len() > MAX_RANK as usize
        || stored.size(&tensor.shape).unwrap_or(0) == 0
    {
        return Err(ErrorKind::InvalidOption.because(format!(
            "the tensor cannot be quantized: it is {} {:?}, and {} takes floats with up to {MAX_RANK} axes, of which the last is a \
             multiple of {}",
            tensor.dtype,
            tensor.shape,
            stored.name,
            storage.block().0
        )));
    }
    let decision = Decision { stored, kept: None, instead_of: None, importance: None };
    lay_out(model, Description { entries, ..Description::default() }, vec![decision])
}

fn lay_out(model: &Model, description: Description<'_>, decisions: Vec<Decision>) -> Result<Draft> {
    let Description { metadata, entries, constant, warnings } = description;
    let constant = constant.map(|(name, values)| (name, [values.len() as u64], values));
    let descriptors = entries.iter().zip(&decisions);
    let mut descriptors: Vec<_> = descriptors
        .map(|(Entry { name, shape, .. }, decision)| Descriptor { name, stored: decision.stored, shape })
        .collect();
    let f32 = TensorType::of(Storage::Floats(Float::F32));
    descriptors.extend(constant.iter().map(|(name, shape, _)| Descriptor { name, stored: f32, shape }));
    let Layout { mut literals, offsets, file_size } = Layout::new(&metadata, &descriptors)?;
    if let Some((_, _, values)) = constant {
        literals.insert(0, Literal::at(offsets[entries.len()], bytemuck::cast_slice(&values).to_vec()));
    }

    let treatments = entries.iter().zip(decisions).zip(offsets);
    let treatments = treatments.map(|((entry, decision), target)| {
        treat(entry, decision, target).map_err(|error| entry.blame(model, error))
    });
    Ok(Draft {
        output_bytes: file_size,
        files: Vec::new(),
        literals,
        treatments: treatments.collect::<Result<_>>()?,
        warnings,
    })
}

fn decide(entry: &Entry<'_>, rules: &Rules, mixer: &Mixer, from_gguf: bool) -> Result<Decision> {
    let as_it_is =
        entry.source.blocks.or(TensorType::plain(entry.source.dtype)).expect("GGUF has the source's type");
    let kept =
        |stored, reason| Ok(Decision { stored, kept: Some(reason), instead_of: None, importance: None });
    if Float::of(entry.source.dtype).is_none() {
        return kept(as_it_is, "not F32, F16 or BF16");
    }
    if let Some(reason) = mix::exemption(entry) {
        return kept(if from_gguf { as_it_is } else { TensorType::of(Storage::Floats(Float::F32)) }, reason);
    }
    let names = [entry.source_name, &entry.name];
    if rules.keeps(&names) {
        return kept(as_it_is, "as asked");
    }
    let wanted = match rules.override_for(&names) {
        Some(choice) => choice.preset().0,
        None => mixer.choose(rules.default.preset(), &entry.name),
    };
    let columns = entry.shape[entry.shape.len() - 1];
    let storage = mix::fit(wanted, columns);
    let importance =
        rules.gguf.importance.as_ref().and_then(|importance| importance.of(&entry.name)).cloned();
    if let Some(other) = importance.as_ref().filter(|importance| importance.len() as u64 != columns) {
        return Err(ErrorKind::InvalidConfig.because(format!(
            "it has {columns} columns, and {} in the importance matrix; use one that was made for this model",
            other.len()
        )));
    }
    Ok(Decision {
        stored: TensorType::of(storage),
        kept: None,
        instead_of: (storage != wanted).then_some(wanted),
        importance,
    })
}

fn fallback_warning(decisions: &[Decision]) -> Option<String> {
    let fallbacks = decisions.iter().filter(|decision| decision.instead_of.is_some()).count();
    let matrices = decisions.iter().filter(|decision| decision.kept.is_none()).count();
    (fallbacks > 0).then(|| {
        format!("{fallbacks} of {matrices} matrices fall back to a wider type, because their rows are not whole blocks")
    })
}

fn importance_warning(entries: &[Entry<'_>], decisions: &[Decision]) -> Result<Option<String>> {
    let searched = |decision: &Decision| matches!(decision.stored.storage(), Some(Storage::Blocks(block)) if block != BlockType::Q8_0);
    let searched: Vec<_> = entries
        .iter()
        .zip(decisions)
        .filter(|(_, decision)| decision.kept.is_none() && searched(decision))
        .collect();
    if searched.is_empty() {
        return Ok(Some("the importance matrix has no effect on these types".to_owned()));
    }
    // `llama-imatrix` measures neither of these two unless it is asked to.
    let lacking = searched.iter().filter(|(entry, decision)| {
        decision.importance.is_none() && ![EMBEDDING, OUTPUT].contains(&&*entry.name)
    });
    let lacking: Vec<_> = lacking.map(|(entry, _)| &entry.name).collect();
    if !lacking.is_empty() && decisions.iter().all(|decision| decision.importance.is_none()) {
        let message =
            "the importance matrix has none of this model's tensors; use one that was made for this model";
        return Err(ErrorKind::InvalidConfig.because(message));
    }
    Ok((!lacking.is_empty()).then(|| format!("the importance matrix has nothing for {}", list(lacking))))
}

fn treat(entry: &Entry<'_>, decision: Decision, target: u64) -> Result<Treatment> {
    let Decision { stored, kept, instead_of, .. } = decision;
    let (tensor, size) = (entry.source, stored.size(&entry.shape).expect("the layout holds this shape"));
    let fallback = instead_of.map(|wanted| {
        let (columns, name) = (entry.shape[entry.shape.len() - 1], TensorType::of(wanted).name);
        format!("{name} needs a multiple of {} columns, not {columns}", wanted.block().0)
    });
    let report = TensorReport {
        stored_as: (entry.name != entry.source_name).then(|| entry.name.clone()),
        scheme: kept.is_none().then(|| stored.name.to_owned()),
        kept: kept.map(str::to_owned),
        fallback,
        ..TensorReport::new(entry.source_name, tensor.dtype, &tensor.shape, tensor.size, size)
    };
    Ok(Treatment { report, source: tensor.place, task: task(entry, decision, target)? })
}

fn task(
    entry: &Entry<'_>,
    Decision { stored, kept, importance, .. }: Decision,
    target: u64,
) -> Result<Arc<dyn Task>> {
    let (tensor, source, count) = (entry.source, entry.source.place, entry.source.count());
    // Blocks that have the wanted type are as close to the original as they will get.
    let converts = Float::of(tensor.dtype).zip(stored.storage()).filter(|_| tensor.blocks != Some(stored));
    let Some((float, storage)) = converts else {
        return Ok(Arc::new(Transfer { source, size: tensor.size, target }));
    };
    let inner: Arc<dyn Task> = match (kept, storage) {
        (Some(_), Storage::Floats(wider)) => {
            Arc::new(Decode { origin: Origin::Floats(float, source), count, float: wider, target })
        }
        _ => Arc::new(Encode {
            name: entry.name.clone(),
            source,
            float,
            shape: entry.shape.clone(),
            count,
            method: storage.method(importance),
            codec: storage.codec(&entry.shape).map_err(|cause| ErrorKind::TooLarge.because(cause))?,
            targets: vec![Target::Bytes(target)],
        }),
    };
    let decoding = tensor.blocks.map(|blocks| unpack_blocks(blocks, &tensor.shape, "keep")).transpose()?;
    Prepare::around(inner, decoding.map(Preparation::Decode).or(entry.preparation.clone()), source, float)
}
