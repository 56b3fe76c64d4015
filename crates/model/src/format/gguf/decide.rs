//! Gives each tensor its type, by the preset and the user's patterns.

use fewbits::ggml::BlockType;

use super::mix::{self, Mixer};
use crate::base::{ErrorKind, Float, Result, list};
use crate::container::gguf::TensorType;
use crate::family::{EMBEDDING, Entry, OUTPUT};
use crate::recipe::{Columns, Rules};
use crate::scheme::Storage;
use crate::task::NonFinite;

pub(super) enum Decision {
    Keep {
        tensor_type: &'static TensorType,
        reason: &'static str,
        non_finite: NonFinite,
    },
    Encode {
        storage: Storage,
        /// The type that its rows do not fit.
        instead_of: Option<Storage>,
        /// For each expert.
        importance: Option<Columns>,
    },
}

impl Decision {
    pub fn new(entry: &Entry<'_>, rules: &Rules, mixer: &Mixer, from_gguf: bool) -> Result<Self> {
        let own_type = entry
            .weight()
            .blocks()
            .or(TensorType::of_dtype(entry.dtype()))
            .expect("GGUF has the source's type");
        let names: Vec<&str> = entry.names().collect();
        let non_finite = NonFinite::for_runtime(&entry.name, rules.keeps(&names));
        let keep = |tensor_type, reason| Ok(Self::Keep { tensor_type, reason, non_finite });
        if Float::of(entry.dtype()).is_none() {
            return keep(own_type, "not F32, F16 or BF16");
        }
        if let Some(reason) = mix::exemption(&entry.name, entry.shape()) {
            let is_all_f32 = rules.default.preset().base == Storage::Floats(Float::F32);
            let stays_narrow = entry.name.starts_with(mix::LAYER_PROJECTION) && !is_all_f32;
            let tensor_type =
                if from_gguf || stays_narrow { own_type } else { TensorType::of_float(Float::F32) };
            return keep(tensor_type, reason);
        }
        if rules.keeps(&names) {
            return keep(own_type, "as asked");
        }

        let wanted = match rules.override_for(&names) {
            Some(choice) => choice.preset().base,
            None => mixer.choose(rules.default.preset(), &entry.name),
        };
        let columns = entry.columns();
        let storage = mix::fall_back(wanted, columns);
        let importance =
            rules.options.importance.as_ref().and_then(|importance| importance.of(&entry.name)).cloned();
        if let Some(importance) = &importance {
            check_importance(entry, importance)?;
        }
        Ok(Self::Encode { storage, instead_of: (storage != wanted).then_some(wanted), importance })
    }

    pub fn tensor_type(&self) -> &'static TensorType {
        match self {
            Self::Keep { tensor_type, .. } => tensor_type,
            Self::Encode { storage, .. } => storage.tensor_type(),
        }
    }

    /// For one that encodes, and whose rows are whole blocks of `chosen`.
    pub fn retype(&mut self, chosen: Storage) {
        if let Self::Encode { storage, instead_of, .. } = self {
            (*storage, *instead_of) = (chosen, None);
        }
    }

    pub fn has_importance(&self) -> bool {
        matches!(self, Self::Encode { importance: Some(_), .. })
    }

    fn would_use_importance(&self) -> bool {
        matches!(self, Self::Encode { storage: Storage::Blocks(block), .. } if *block != BlockType::Q8_0)
    }
}

fn check_importance(entry: &Entry<'_>, importance: &Columns) -> Result<()> {
    let sizes =
        [("experts", entry.experts(), importance.len()), ("columns", entry.columns(), importance[0].len())];
    match sizes.into_iter().find(|&(_, own, given)| own != given as u64) {
        None => Ok(()),
        Some((what, own, given)) => Err(ErrorKind::InvalidConfig.because(format!(
            "it has {own} {what}, and {given} in the importance matrix; use one that was made for this model"
        ))),
    }
}

/// `base` is the preset's own type.
pub(super) fn fallback_warning(decisions: &[Decision], base: Storage) -> Option<String> {
    let mut matrices = 0;
    let mut fallbacks = Vec::new();
    for decision in decisions {
        if let Decision::Encode { storage, instead_of, .. } = *decision {
            matrices += 1;
            fallbacks.extend(instead_of.map(|wanted| (wanted, storage)));
        }
    }
    if fallbacks.is_empty() {
        return None;
    }
    let advice = match fallbacks.iter().find(|(wanted, _)| *wanted == base) {
        Some((_, Storage::Floats(_))) => "no preset suits rows that are no multiple of 32",
        Some((Storage::Blocks(BlockType::Q4_K), _)) => {
            "the preset iq4_nl suits such rows, and gives a smaller file"
        }
        Some((Storage::Blocks(BlockType::Q2_K | BlockType::Q3_K | BlockType::IQ4_XS), _)) => {
            "no type below 4.5 bits suits such rows, and the preset iq4_nl loses least at that size"
        }
        Some((Storage::Blocks(BlockType::Q5_K), _)) => {
            "the preset q5_0 suits such rows, and gives a smaller file"
        }
        Some(_) => "the presets q5_1 and q8_0 suit such rows",
        None => "the others have the preset's own type, so there is nothing to change",
    };
    Some(format!(
        "{} of {matrices} matrices fall back to a wider type, because their rows are not whole blocks; {advice}",
        fallbacks.len()
    ))
}

/// For a recipe that has an importance matrix. It fails if that is another model's.
pub(super) fn importance_warning(entries: &[Entry<'_>], decisions: &[Decision]) -> Result<Option<String>> {
    if !decisions.iter().any(Decision::would_use_importance) {
        return Ok(Some("the importance matrix has no effect on these types".to_owned()));
    }
    let mut lacking = Vec::new();
    for (entry, decision) in entries.iter().zip(decisions) {
        // `llama-imatrix` measures only the layers, unless it is asked to.
        let is_measured = ![EMBEDDING, mix::SECOND_EMBEDDING, OUTPUT].contains(&entry.name.as_str());
        if is_measured && decision.would_use_importance() && !decision.has_importance() {
            lacking.push(&entry.name);
        }
    }
    if lacking.is_empty() {
        return Ok(None);
    }
    if !decisions.iter().any(Decision::has_importance) {
        let message =
            "the importance matrix has none of this model's tensors; use one that was made for this model";
        return Err(ErrorKind::InvalidConfig.because(message));
    }
    Ok(Some(format!("the importance matrix has nothing for {}", list(lacking))))
}
