//! Gives each tensor its place in the output, and its tasks.

use super::decide::Decision;
use crate::base::{Error, ErrorKind, Float, Literal, OutputFile, Place, Result, TensorReport};
use crate::container::gguf::{Parts, TensorType, part_name};
use crate::family::{Description, Entry, Piece};
use crate::scheme::Storage;
use crate::source::Weights;
use crate::task::{Encode, NonFinite, Output, Portion, Schedule, Target, Task, Treatment};

pub(super) fn parts_of(
    model: &Description<'_>,
    decisions: &[Decision],
    split_size: Option<u64>,
) -> Result<Parts> {
    let constant_shapes: Vec<[u64; 1]> =
        model.constants.iter().map(|(_, values)| [values.len() as u64]).collect();
    let mut tensors = Vec::new();
    for (entry, decision) in model.entries.iter().zip(decisions) {
        tensors.push((entry.name.as_str(), decision.tensor_type(), entry.shape()));
    }
    for ((name, _), shape) in model.constants.iter().zip(&constant_shapes) {
        tensors.push((name, TensorType::of_float(Float::F32), shape));
    }
    Parts::new(&model.metadata, &tensors, split_size)
}

pub(super) fn lay_out(
    weights: &Weights<'_>,
    description: Description<'_>,
    decisions: Vec<Decision>,
    split_size: Option<u64>,
) -> Result<Schedule> {
    let parts = parts_of(&description, &decisions, split_size)?;
    let Description { entries, constants, warnings, .. } = description;
    let (entry_places, constant_places) = parts.places.split_at(entries.len());

    let mut treatments = Vec::with_capacity(entries.len());
    for ((entry, decision), &target) in entries.iter().zip(decisions).zip(entry_places) {
        let portions = portions(entry, &decision, target).map_err(|error| blame(entry, error))?;
        treatments.push(Treatment { report: report(entry, &decision), portions });
    }
    let mut literals = Vec::new();
    for ((_, values), &place) in constants.iter().zip(constant_places) {
        literals.push(Literal { place, bytes: bytemuck::cast_slice(values).to_vec() });
    }
    literals.extend(parts.literals);
    let output = Output { size: parts.sizes.iter().sum(), files: files_of(&parts.sizes), literals };
    Ok(Schedule::new(weights, treatments, output, warnings).in_source_order())
}

/// A plan does not know its output's name, so a set renames these.
fn files_of(sizes: &[u64]) -> Vec<OutputFile> {
    let file = |(number, &size)| OutputFile { name: part_name("model", number, sizes.len()), size };
    sizes.iter().enumerate().map(file).filter(|_| sizes.len() > 1).collect()
}

fn report(entry: &Entry<'_>, decision: &Decision) -> TensorReport {
    let tensor_type = decision.tensor_type();
    let mut report = entry.report(output_bytes(entry, decision));
    match *decision {
        Decision::Keep { reason, .. } => report.kept = Some(reason.to_owned()),
        Decision::Encode { instead_of, .. } => {
            report.scheme = Some(tensor_type.name.to_owned());
            report.fallback = instead_of.map(Storage::tensor_type).map(|wanted| {
                format!(
                    "{} needs a multiple of {} columns, not {}",
                    wanted.name,
                    wanted.block_values(),
                    entry.columns()
                )
            });
        }
    }
    report
}

fn output_bytes(entry: &Entry<'_>, decision: &Decision) -> u64 {
    decision.tensor_type().size(entry.shape()).expect("the layout holds this shape")
}

/// Rows are whole blocks, so each piece of a stack has its own bytes in the output.
fn portions(entry: &Entry<'_>, decision: &Decision, start: Place) -> Result<Vec<Portion>> {
    let pieces = entry.pieces();
    let piece_bytes = output_bytes(entry, decision) / pieces.len() as u64;
    let mut portions = Vec::with_capacity(pieces.len());
    for (index, piece) in pieces.iter().enumerate() {
        let expert = entry.expert_of(index);
        let name = match piece.weight.name {
            _ if pieces.len() == 1 => None,
            stack if piece.weight.shape.len() == 3 => Some(format!("{stack}[{expert}]").into()),
            own => Some(own.into()),
        };
        let task = task(piece, expert, decision, start.plus(index as u64 * piece_bytes))?;
        portions.push(Portion { source: piece.weight.place(), name, tasks: vec![task] });
    }
    Ok(portions)
}

fn task(piece: &Piece<'_>, expert: u64, decision: &Decision, target: Place) -> Result<Task> {
    // Blocks that have the wanted type are as close to the original as they will get.
    if piece.weight.blocks() == Some(decision.tensor_type()) {
        return Ok(Task::keep(piece.weight, target, NonFinite::Tolerated));
    }
    match *decision {
        Decision::Keep { tensor_type, non_finite, .. } => match Storage::of(tensor_type) {
            Some(Storage::Floats(float)) => Ok(Task::convert(piece.values()?, float, target, non_finite)),
            Some(Storage::Blocks(_)) | None => Ok(Task::keep(piece.weight, target, non_finite)),
        },
        Decision::Encode { storage, ref importance, .. } => {
            let codec = storage.codec(piece.shape()).map_err(|cause| ErrorKind::TooLarge.because(cause))?;
            let method = storage.method(importance.as_ref().map(|experts| experts[expert as usize].clone()));
            // No type of ggml draws random numbers, which is all that a name would be for.
            Ok(Task::Encode(Encode::new("", piece.values()?, method, codec, vec![Target::Bytes(target)])))
        }
    }
}

pub(super) fn blame(entry: &Entry<'_>, error: Error) -> Error {
    entry.weight().model().blame(error).in_tensor(entry.source_name())
}
