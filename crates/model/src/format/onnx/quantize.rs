//! Plans an ONNX file, or a folder of them.

use std::collections::BTreeMap;

use super::decide::{AS_ASKED, Decision, Packed, decide};
use super::folder;
use super::nodes::{FIRST_OPSET, Nodes};
use super::packing::Form;
use super::rewrite::{IR_WITH_CONSTANTS, Rewrite};
use crate::base::{Error, ErrorKind, Format, Literal, OutputFile, Place, Result, TensorReport, list};
use crate::container::onnx::{Layout, data_file_name};
use crate::recipe::{OnnxOutput, Rules};
use crate::source::file_names::ONNX_FOLDER;
use crate::source::onnx::{Constant, Graph, PART_MARK, mark_of};
use crate::source::{Model, Weight, Weights};
use crate::task::{NonFinite, Output, Portion, Schedule, Task, Treatment, Verify};

/// What stays as it is for one reason deserves a warning if it is at least one in so many of the model's bytes.
const NOTABLE_SHARE: u64 = 50;

/// A graph is made of nothing but a graph, and nothing else is made of one.
pub(crate) fn refuse_mismatch(model: &Model, format: Format) -> Result<()> {
    let message = match (model.is_onnx(), format == Format::Onnx) {
        (true, false) => format!(
            "this is an ONNX model, which can only become ONNX; for the format {format}, use the safetensors \
             files that `save_pretrained` writes"
        ),
        (false, true) => "ONNX is made from ONNX, so export the model first, and choose that folder: \
                          `pip install optimum-onnx`, then `optimum-cli export onnx --model MODEL FOLDER`"
            .to_owned(),
        _ => return Ok(()),
    };
    Err(model.blame(ErrorKind::UnsupportedModel.because(message)))
}

pub(crate) fn quantize(weights: &Weights<'_>, rules: &Rules) -> Result<Schedule> {
    let model = weights.model;
    let scheme = rules.default.scheme.name();
    let constants = model.graphs.iter().flat_map(|graph| &graph.constants);
    let mut warnings = rules.warnings(constants.flat_map(Constant::names));
    let lone_name = match (&rules.options.onnx_output, model.graphs.len()) {
        (OnnxOutput::Unnamed, 1) => Some("model.onnx"),
        (OnnxOutput::File(name), 1) => Some(name.as_str()),
        (OnnxOutput::File(_), _) => return Err(several_graphs(model)),
        (OnnxOutput::Unnamed | OnnxOutput::Folder, _) => None,
    };
    let mut treatments = Vec::new();
    let mut output = Output::default();
    let mut data_files = BTreeMap::new();

    for graph in &model.graphs {
        check_graph(graph, rules).map_err(|error| error.in_file(&model.files[graph.file].name))?;
        let (folder, name) = match lone_name {
            Some(name) => (String::new(), name.to_owned()),
            None => (format!("{ONNX_FOLDER}/"), folder::file_name(model, graph, scheme)),
        };
        let decisions = decide(graph, rules)?;
        warnings.extend(inputs_warning(graph, &decisions));
        let (layout, holes) = lay_out(graph, &decisions, &name, output.files.len(), rules)?;
        for ((constant, decision), holes) in graph.constants.iter().zip(decisions).zip(holes) {
            let places: Vec<Place> =
                holes.iter().filter_map(|hole| layout.holes.get(hole).copied()).collect();
            treatments.push(treat(weights, graph, constant, decision, &places)?);
        }

        let names = [name.clone()].into_iter().chain((0..).map(|number| data_file_name(&name, number)));
        output.files.extend(
            names.zip(&layout.sizes).map(|(name, &size)| OutputFile { name: folder.clone() + &name, size }),
        );
        output.literals.extend(layout.literals);
        data_files.extend((layout.sizes.len() > 1).then(|| (name, layout.sizes.len() - 1)));
    }

    if lone_name.is_none() {
        for (name, bytes) in folder::companions(model, scheme, data_files, &mut warnings)? {
            let place = Place::start_of(output.files.len());
            output.files.push(OutputFile { name: name.to_owned(), size: bytes.len() as u64 });
            output.literals.push(Literal { place, bytes });
        }
    }
    output.size = output.files.iter().map(|file| file.size).fold(0, u64::saturating_add);
    if output.files.len() == 1 {
        output.files.clear();
    }
    warnings.extend(kept_warnings(&treatments, model.size()));
    Ok(Schedule::new(weights, treatments, output, warnings).in_source_order())
}

fn check_graph(graph: &Graph, rules: &Rules) -> Result<()> {
    if let Some(quantizer) = graph.quantizer.as_ref().filter(|_| !rules.options.requantize) {
        return Err(ErrorKind::AlreadyQuantized.because(format!(
            "the model is quantized already, with {quantizer}; use the original model, or have its other weights \
             quantized too with the option \"requantize\""
        )));
    }
    if graph.opset().is_none_or(|version| version < FIRST_OPSET) {
        return Err(ErrorKind::UnsupportedModel.because(format!(
            "the model must have the standard operators, from opset {FIRST_OPSET} on; export it again, or use \
             `onnx.version_converter`"
        )));
    }
    Ok(())
}

fn several_graphs(model: &Model) -> Error {
    let names = list(model.graphs.iter().map(|graph| &model.files[graph.file].name));
    ErrorKind::AmbiguousSource.because(format!(
        "the model has several graphs: {names}; choose one of them, or have all written to a folder or a .zip with the \
         format onnx"
    ))
}

/// Rewrites a graph, and gives its layout with the holes of each constant.
fn lay_out(
    graph: &Graph,
    decisions: &[Decision<'_>],
    name: &str,
    first_file: usize,
    rules: &Rules,
) -> Result<(Layout, Vec<Vec<u32>>)> {
    let main = graph.main().id;
    let mut rewrite = Rewrite::of(graph);
    let mut holes = Vec::new();
    for (constant, decision) in graph.constants.iter().zip(decisions) {
        holes.push(match decision {
            Decision::Keep(_) => vec![constant.message],
            Decision::Share(_) => Vec::new(),
            Decision::Pack(Packed { packing, uses, .. }) => {
                let marks = [mark_of(packing.scheme(), &constant.tensor.shape)]
                    .into_iter()
                    .chain(std::iter::repeat(PART_MARK.to_owned()));
                let (parts, holes) = packing
                    .parts()
                    .iter()
                    .zip(marks)
                    .map(|(part, mark)| rewrite.part(&constant.value, part, mark))
                    .unzip();
                Nodes { rewrite: &mut rewrite, packing, parts, float: constant.tensor.dtype }
                    .stand_in(constant, uses, main);
                holes
            }
        });
        if !matches!(decision, Decision::Keep(_)) {
            rewrite.remove([constant.definition].into_iter().chain(constant.input));
        }
        // A filter is still a value, under its old name.
        if !matches!(decision, Decision::Keep(_)) && !is_filter(decision) {
            rewrite.remove(constant.dependents.iter().copied());
        }
    }
    Ok((Layout::new(rewrite.finish(), name, first_file, rules.options.split_size)?, holes))
}

fn is_filter(decision: &Decision<'_>) -> bool {
    matches!(decision, Decision::Pack(packed) if matches!(packed.packing.form, Form::Filter))
}

/// `places` are those of its holes. A small tensor that is kept has none, since the graph holds it.
fn treat(
    weights: &Weights<'_>,
    graph: &Graph,
    constant: &Constant,
    decision: Decision<'_>,
    places: &[Place],
) -> Result<Treatment> {
    let weight = &weights.tensors[constant.name.as_str()];
    let report = |size| TensorReport { node: constant.node_name().map(str::to_owned), ..weight.report(size) };
    let reading = |task| Portion { source: weight.place(), name: None, tasks: vec![task] };
    Ok(match decision {
        Decision::Pack(Packed { packing, fallback, .. }) => Treatment {
            report: TensorReport {
                scheme: Some(packing.scheme().to_owned()),
                fallback: fallback.map(str::to_owned),
                ..report(packing.size())
            },
            portions: packing.portions(weight, places)?,
        },
        Decision::Share(original) => {
            let original = &graph.constants[original];
            let is_certain = constant.twin.is_some_and(|twin| twin.is_certain);
            let is_transposed = constant.direction() != original.direction();
            let original = &weights.tensors[original.name.as_str()];
            let verify = Verify::new(original.name, original.values()?, weight.values()?, is_transposed);
            Treatment {
                report: TensorReport {
                    kept: Some(format!("stored once, as \"{:.200}\"", original.name)),
                    ..report(0)
                },
                portions: Vec::from_iter((!is_certain).then(|| reading(Task::Verify(verify.into())))),
            }
        }
        Decision::Keep(reason) => Treatment {
            report: TensorReport { kept: Some(reason), ..report(weight.source_bytes()) },
            portions: places.iter().map(|&place| reading(copy(weight, place))).collect(),
        },
    })
}

/// Floats are looked at on their way, unless they are stored as integers of a varying width.
fn copy(weight: &Weight<'_>, target: Place) -> Task {
    let is_raw = weight.dtype.size(weight.shape) == Some(weight.source_bytes());
    let mut task = Task::keep(weight, target, NonFinite::Tolerated);
    if let Task::Copy(copy) = &mut task {
        copy.float = copy.float.filter(|_| is_raw);
    }
    task
}

fn inputs_warning(graph: &Graph, decisions: &[Decision<'_>]) -> Option<String> {
    let is_lost = |(constant, decision): &(&Constant, &Decision<'_>)| {
        constant.input.is_some() && !matches!(decision, Decision::Keep(_))
    };
    let names: Vec<_> =
        graph.constants.iter().zip(decisions).filter(is_lost).map(|(constant, _)| &constant.name).collect();
    (graph.head.ir_version >= IR_WITH_CONSTANTS && !names.is_empty()).then(|| {
        format!(
            "these weights are no longer inputs too, so a caller cannot pass others in their place: {}",
            list(names)
        )
    })
}

fn kept_warnings(treatments: &[Treatment], model_bytes: u64) -> Vec<String> {
    let reports = treatments.iter().map(|treatment| &treatment.report);
    if reports.clone().all(|report| report.scheme.is_none()) {
        return vec!["no tensor is quantized, so the output is no smaller".to_owned()];
    }
    let mut by_reason: BTreeMap<&str, Vec<&TensorReport>> = BTreeMap::new();
    for report in reports.filter(|report| report.shape.len() > 1) {
        if let Some(reason) = report.kept.as_deref().filter(|&reason| reason != AS_ASKED) {
            by_reason.entry(reason).or_default().push(report);
        }
    }
    let warning = |(reason, kept): (&str, Vec<&TensorReport>)| {
        let bytes = kept.iter().map(|report| report.output_bytes).fold(0, u64::saturating_add);
        let names = list(kept.iter().map(|report| &report.name));
        (bytes > model_bytes / NOTABLE_SHARE)
            .then(|| format!("{bytes} bytes are kept as they are ({reason}): {names}"))
    };
    by_reason.into_iter().filter_map(warning).collect()
}
