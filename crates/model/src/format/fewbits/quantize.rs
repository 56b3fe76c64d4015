//! Plans a `fewbits` file.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{RECORD_PREFIX, Record, VERSION, VERSION_KEY, is_own};
use crate::floats::Float;
use crate::plan::{Draft, Literal, Treatment};
use crate::recipe::{Choice, Rules};
use crate::safetensors::Layout;
use crate::scheme::{Codec, Part};
use crate::source::Tensor;
use crate::task::{Encode, Target, Transfer};
use crate::text::list;
use crate::{Dtype, ErrorKind, Model, Result, TensorReport};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Selection {
    /// Matrices and larger that get smaller. The others are kept.
    Worthwhile,
    /// A tensor that the scheme cannot take is an error.
    All,
}

struct Encoding<'a> {
    choice: &'a Choice,
    float: Float,
    codec: Arc<dyn Codec>,
    size: u64,
    /// The names of the stored parts, in the codec's order.
    names: Vec<String>,
}

/// How a tensor is encoded, or why it is kept.
type Decision<'a> = std::result::Result<Encoding<'a>, Kept>;

enum Kept {
    /// As a user would expect.
    ByRule(&'static str),
    /// The scheme cannot take the tensor's shape.
    Unfit(String),
}

impl Kept {
    fn reason(&self) -> &str {
        match self {
            Self::ByRule(reason) => reason,
            Self::Unfit(reason) => reason,
        }
    }
}

pub(crate) fn refuse_own(model: &Model) -> Result<()> {
    if is_own(model) {
        let message =
            "this is a fewbits file already; quantize the original model, or dequantize this one first";
        return Err(model.blame(ErrorKind::AlreadyQuantized.because(message)));
    }
    Ok(())
}

pub(crate) fn quantize(model: &Model, rules: &Rules, selection: Selection) -> Result<Draft> {
    if model.tensors.values().any(|tensor| tensor.blocks.is_some()) {
        let message =
            "this GGUF file is quantized already; quantize the original model, or dequantize this one first";
        return Err(model.blame(ErrorKind::AlreadyQuantized.because(message)));
    }
    let mut metadata = model.metadata.clone();
    metadata.insert(VERSION_KEY.to_owned(), VERSION.to_string());
    let mut shapes: BTreeMap<_, _> = model
        .tensors
        .iter()
        .map(|(name, tensor)| (name.clone(), (tensor.dtype, tensor.shape.clone())))
        .collect();

    let mut decisions = Vec::new();
    for (name, tensor) in &model.tensors {
        let mut decision = decide(name, tensor, rules, selection);
        match &mut decision {
            Ok(encoding) => {
                let mut parts = BTreeMap::new();
                for (index, Part { role, dtype, shape }) in encoding.codec.parts().into_iter().enumerate() {
                    let part = if index == 0 {
                        name.clone()
                    } else {
                        unused_name(format!("{name}.{role}"), &shapes)
                    };
                    shapes.insert(part.clone(), (dtype, shape));
                    parts.insert(role.to_owned(), part.clone());
                    encoding.names.push(part);
                }
                let Choice { scheme, method } = encoding.choice;
                let (scheme, mut parameters) = (scheme.name().to_owned(), method.parameters());
                // Any crate in a program can switch serde_json to the order of insertion.
                parameters.sort_all_objects();
                let record =
                    Record { scheme, dtype: tensor.dtype, shape: tensor.shape.clone(), parts, parameters };
                metadata.insert(
                    format!("{RECORD_PREFIX}{name}"),
                    serde_json::to_string(&record).expect("all keys are strings"),
                );
            }
            Err(reason) if selection == Selection::All => {
                return Err(ErrorKind::InvalidOption
                    .because(format!("the tensor cannot be quantized: {}", reason.reason())));
            }
            Err(_) => {}
        }
        decisions.push((name, tensor, decision));
    }

    let warnings = [rules.warnings(model.tensors.keys().map(String::as_str)), warnings(&decisions)].concat();
    let layout = Layout::new(&metadata, shapes)?;
    let treatments = decisions
        .into_iter()
        .map(|(name, tensor, decision)| treat(name, tensor, decision, &layout))
        .collect();
    let literals = vec![Literal::at(0, layout.header)];
    Ok(Draft { literals, files: Vec::new(), output_bytes: layout.file_size, treatments, warnings })
}

fn decide<'a>(name: &str, tensor: &Tensor, rules: &'a Rules, selection: Selection) -> Decision<'a> {
    let float = Float::of(tensor.dtype).ok_or(Kept::ByRule("not F32, F16 or BF16"))?;
    let choice = rules.choose(name).ok_or(Kept::ByRule("as asked"))?;
    if selection == Selection::Worthwhile && tensor.shape.len() < 2 {
        return Err(Kept::ByRule("not a matrix"));
    }
    // Built from what the file will record, which proves that a reader can build it too.
    let codec = choice.scheme.codec(&choice.method.parameters(), &tensor.shape).map_err(Kept::Unfit)?;
    let size = codec.parts().iter().map(Part::size).fold(0, u64::saturating_add);
    match selection {
        Selection::Worthwhile if size >= tensor.size && !(codec.may_grow() && size > 0) => {
            Err(Kept::ByRule("would not shrink"))
        }
        Selection::All if tensor.size == 0 => Err(Kept::ByRule("it is empty")),
        _ => Ok(Encoding { choice, float, codec, size, names: Vec::new() }),
    }
}

fn warnings(decisions: &[(&String, &Tensor, Decision<'_>)]) -> Vec<String> {
    let unfit =
        |(_, tensor, decision): &&(_, &Tensor, _)| tensor.size > 0 && matches!(decision, Err(Kept::Unfit(_)));
    let matrices = |wanted: fn(Dtype) -> bool| {
        decisions.iter().filter(|(_, tensor, _)| wanted(tensor.dtype) && tensor.shape.len() > 1).collect()
    };
    let groups: [(Vec<_>, &str); 3] = [
        (decisions.iter().filter(unfit).collect(), "kept, because the scheme cannot take their rows"),
        (
            matrices(|dtype| dtype == Dtype::F64),
            "kept, because they are F64; save the model as F32 to quantize them",
        ),
        (
            matrices(Dtype::is_small_float),
            "kept, because they look quantized already; if they have scales, keep those too",
        ),
    ];
    let is_futile = decisions.iter().all(|(_, _, decision)| decision.is_err());
    let found = groups.into_iter().filter(|(tensors, _)| !tensors.is_empty());
    found
        .map(|(tensors, remark)| format!("{remark}: {}", list(tensors.iter().map(|(name, ..)| name))))
        .chain(is_futile.then(|| "no tensor is quantized, so the output is no smaller".to_owned()))
        .collect()
}

/// A source may have tensors with the very names that parts would get.
fn unused_name<T>(mut name: String, taken: &BTreeMap<String, T>) -> String {
    while taken.contains_key(&name) {
        name.push('_');
    }
    name
}

fn treat(name: &str, tensor: &Tensor, decision: Decision<'_>, layout: &Layout) -> Treatment {
    let report = |size| TensorReport::new(name, tensor.dtype, &tensor.shape, tensor.size, size);
    let source = tensor.place;
    match decision {
        Ok(Encoding { choice, float, codec, size, names }) => Treatment {
            report: TensorReport { scheme: Some(choice.scheme.name().to_owned()), ..report(size) },
            source,
            task: Arc::new(Encode {
                name: name.to_owned(),
                source,
                float,
                shape: tensor.shape.clone(),
                count: tensor.count(),
                method: Arc::clone(&choice.method),
                codec,
                targets: names.iter().map(|part| Target::Bytes(layout.offset(part))).collect(),
            }),
        },
        Err(reason) => Treatment {
            report: TensorReport { kept: Some(reason.reason().to_owned()), ..report(tensor.size) },
            source,
            task: Arc::new(Transfer { source, size: tensor.size, target: layout.offset(name) }),
        },
    }
}
