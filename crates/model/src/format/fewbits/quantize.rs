//! Plans a `fewbits` file.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::record::{IDS_KEY, RECORD_PREFIX, Record, VERSION, VERSION_KEY, is_own};
use crate::base::{Dtype, ErrorKind, Float, Result, list};
use crate::container::safetensors::{Estimate, Layout, Shapes};
use crate::recipe::{Choice, Ids, Rules};
use crate::scheme::{Codec, Part};
use crate::source::{Model, Weight, Weights};
use crate::task::{Encode, NonFinite, Output, Schedule, Target, Task, Treatment};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Selection {
    /// Matrices and larger that get smaller. The others are kept.
    Worthwhile,
    /// A tensor that the scheme cannot take is an error.
    All,
}

enum Decision<'a> {
    Encode(Packing<'a>),
    /// For a reason that a user would expect.
    Keep(&'static str),
    /// It is kept, because the scheme cannot take its shape.
    Unfit(String),
}

struct Packing<'a> {
    choice: &'a Choice,
    codec: Arc<dyn Codec>,
    size: u64,
    /// The names of the stored parts, in the codec's order.
    names: Vec<String>,
}

pub(crate) fn refuse_own(model: &Model) -> Result<()> {
    if is_own(model) {
        let message =
            "this is a fewbits file already; quantize the original model, or dequantize this one first";
        return Err(model.blame(ErrorKind::AlreadyQuantized.because(message)));
    }
    Ok(())
}

pub(crate) fn quantize(weights: &Weights<'_>, rules: &Rules, selection: Selection) -> Result<Schedule> {
    if weights.tensors.values().any(|weight| weight.blocks().is_some()) {
        let message =
            "this GGUF file is quantized already; quantize the original model, or dequantize this one first";
        return Err(weights.model.blame(ErrorKind::AlreadyQuantized.because(message)));
    }
    refuse_too_many(weights, rules, selection)?;
    let mut metadata = weights.model.metadata.clone();
    metadata.insert(VERSION_KEY.to_owned(), VERSION.to_string());
    if let Some(ids) = &rules.options.ids {
        check_ids(weights, ids)?;
        metadata.insert(IDS_KEY.to_owned(), ids.json().to_owned());
    }
    let mut shapes: Shapes = weights.tensors.values().map(Weight::as_kept).collect();

    let mut decisions = Vec::new();
    for weight in weights.tensors.values() {
        let mut decision = Decision::new(weight, rules, selection);
        if let Decision::Encode(packing) = &mut decision {
            let (key, record) = packing.name_parts(weight, &mut shapes);
            metadata.insert(key, record);
        }
        if selection == Selection::All
            && let Some(reason) = decision.reason_to_keep()
        {
            return Err(ErrorKind::InvalidOption.because(format!("the tensor cannot be quantized: {reason}")));
        }
        decisions.push((weight, decision));
    }

    let warnings = [rules.warnings(weights.names()), warnings(&decisions)].concat();
    let layout = Layout::new(0, &metadata, shapes)?;
    let treatments = decisions.into_iter().map(|(weight, decision)| treat(weight, decision, &layout));
    let treatments = treatments.collect::<Result<_>>()?;
    let output = Output::file(layout.file_size, vec![layout.header]);
    Ok(Schedule::new(weights, treatments, output, warnings).in_source_order())
}

fn check_ids(weights: &Weights<'_>, ids: &Ids) -> Result<()> {
    let matrices: Vec<_> = weights.tensors.values().filter(|weight| weight.shape.len() > 1).collect();
    let cause = match matrices[..] {
        [only] if only.shape[0] == ids.count() => return Ok(()),
        [only] => format!(
            "there are {} ids for {} vectors; give one for each, and no heading",
            ids.count(),
            only.shape[0]
        ),
        _ => format!("they name the rows of one matrix, and the source has {}", matrices.len()),
    };
    Err(ErrorKind::InvalidOption.because(format!("invalid option \"ids\": {cause}")))
}

/// Goes through the tensors as the plan will, and keeps nothing.
fn refuse_too_many(weights: &Weights<'_>, rules: &Rules, selection: Selection) -> Result<()> {
    let Some(mut header) = Estimate::for_model_of(weights.tensors.len()) else { return Ok(()) };
    for weight in weights.tensors.values() {
        let mut shapes = Shapes::from([weight.as_kept()]);
        if let Decision::Encode(mut packing) = Decision::new(weight, rules, selection) {
            let (key, record) = packing.name_parts(weight, &mut shapes);
            header.add_metadata(&key, &record);
        }
        for (name, (dtype, shape)) in shapes {
            header.add_tensor(&name, dtype, shape);
        }
    }
    header.check()
}

impl<'a> Decision<'a> {
    fn new(weight: &Weight<'_>, rules: &'a Rules, selection: Selection) -> Self {
        if Float::of(weight.dtype).is_none() {
            return Self::Keep("not F32, F16 or BF16");
        }
        let Some(choice) = rules.choose(weight.name) else { return Self::Keep("as asked") };
        if selection == Selection::Worthwhile && weight.shape.len() < 2 {
            return Self::Keep("not a matrix");
        }
        let codec = match choice.codec(weight.shape) {
            Ok(codec) => codec,
            Err(cause) => return Self::Unfit(cause),
        };
        let size = codec.parts().iter().map(Part::size).fold(0, u64::saturating_add);
        let is_worthwhile = size < weight.kept_bytes() || codec.may_grow() && size > 0;
        match selection {
            Selection::Worthwhile if !is_worthwhile => Self::Keep("would not shrink"),
            Selection::All if weight.count() == 0 => Self::Keep("it is empty"),
            _ => Self::Encode(Packing { choice, codec, size, names: Vec::new() }),
        }
    }

    fn reason_to_keep(&self) -> Option<&str> {
        match self {
            Self::Encode(_) => None,
            Self::Keep(reason) => Some(reason),
            Self::Unfit(reason) => Some(reason),
        }
    }
}

impl Packing<'_> {
    /// Adds the parts to `shapes`, where the codes take the tensor's own name. Returns its entry in the metadata.
    fn name_parts(&mut self, weight: &Weight<'_>, shapes: &mut Shapes) -> (String, String) {
        let mut parts = BTreeMap::new();
        for (index, Part { role, dtype, shape }) in self.codec.parts().into_iter().enumerate() {
            let name = match index {
                0 => weight.name.to_owned(),
                _ => unused_name(format!("{}.{role}", weight.name), shapes),
            };
            shapes.insert(name.clone(), (dtype, shape));
            parts.insert(role.to_owned(), name.clone());
            self.names.push(name);
        }
        let mut parameters = self.choice.method.parameters();
        // Any crate in a program can switch serde_json to the order of insertion.
        parameters.sort_all_objects();
        let record = Record {
            scheme: self.choice.scheme.name().to_owned(),
            dtype: weight.dtype,
            shape: weight.shape.to_vec(),
            parts,
            parameters,
        };
        (
            format!("{RECORD_PREFIX}{}", weight.name),
            serde_json::to_string(&record).expect("all keys are strings"),
        )
    }
}

/// A source may have tensors with the very names that parts would get.
fn unused_name(mut name: String, taken: &Shapes) -> String {
    while taken.contains_key(&name) {
        name.push('_');
    }
    name
}

fn warnings(decisions: &[(&Weight<'_>, Decision<'_>)]) -> Vec<String> {
    let mut unfit = Vec::new();
    let mut doubles = Vec::new();
    let mut small_floats = Vec::new();
    for (weight, decision) in decisions {
        let is_matrix = weight.shape.len() > 1;
        if weight.count() > 0 && matches!(decision, Decision::Unfit(_)) {
            unfit.push(weight.name);
        } else if is_matrix && weight.dtype == Dtype::F64 {
            doubles.push(weight.name);
        } else if is_matrix && weight.dtype.is_small_float() {
            small_floats.push(weight.name);
        }
    }
    let groups = [
        (unfit, "kept, because the scheme cannot take their rows"),
        (doubles, "kept, because they are F64; save the model as F32 to quantize them"),
        (small_floats, "kept, because they look quantized already; if they have scales, keep those too"),
    ];
    let mut warnings = Vec::new();
    for (names, remark) in groups {
        if !names.is_empty() {
            warnings.push(format!("{remark}: {}", list(names)));
        }
    }
    if decisions.iter().all(|(_, decision)| decision.reason_to_keep().is_some()) {
        warnings.push("no tensor is quantized, so the output is no smaller".to_owned());
    }
    warnings
}

fn treat(weight: &Weight<'_>, decision: Decision<'_>, layout: &Layout) -> Result<Treatment> {
    let keep =
        |reason: &str| Treatment::kept(weight, reason, layout.place(weight.name), NonFinite::Tolerated);
    let Packing { choice, codec, size, names } = match decision {
        Decision::Encode(packing) => packing,
        Decision::Keep(reason) => return Ok(keep(reason)),
        Decision::Unfit(reason) => return Ok(keep(&reason)),
    };
    let targets = names.iter().map(|name| Target::Bytes(layout.place(name))).collect();
    let encode = Encode::new(weight.name, weight.values()?, Arc::clone(&choice.method), codec, targets);
    let mut report = weight.report(size);
    report.scheme = Some(choice.scheme.name().to_owned());
    Ok(Treatment::new(report, weight.place(), Task::Encode(encode)))
}
