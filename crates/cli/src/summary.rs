//! Results as text.

use std::collections::HashMap;
use std::path::Path;

use fewbits_files::{
    Accuracy, Candidate, Format, Inspection, Loss, Outcome, OutputFile, Report, TensorInfo, TensorReport,
    printable,
};
use indicatif::{BinaryBytes, DecimalBytes, HumanCount};

use crate::table::table;

const TENSOR_TITLES: [&str; 4] = ["tensor", "type", "shape", "scheme"];
const SIZE_TITLES: [&str; 2] = ["size", "bits/weight"];
const ERROR_TITLES: [&str; 3] = ["RMSE", "SNR dB", "max error"];

/// A value from a file, such as a chat template, can fill pages.
const MAX_VALUE_WIDTH: usize = 200;

/// Each output's totals and, if it `is_written`, how to run the last of them.
pub fn of_outcomes(outcomes: &[Outcome], shows_tensors: bool, is_written: bool) -> String {
    let describe = |Outcome { scheme, output, report, .. }: &Outcome| {
        let title = if outcomes.len() > 1 && shows_tensors { format!("{scheme}:\n") } else { String::new() };
        let tensors = if shows_tensors { of_tensors(report) } else { String::new() };
        let parts =
            report.files.iter().filter(|file| is_part(file) || file.name.contains(Format::Onnx.extension()));
        let parts: String =
            parts.map(|part| format!("  {}: {}\n", printable(&part.name), DecimalBytes(part.size))).collect();
        title + &tensors + &of_report(report, is_written.then_some(Path::new(output))) + &parts
    };
    let mut text = Vec::from_iter(outcomes.iter().map(describe)).join("\n");
    if let Some(last) = outcomes.last().filter(|last| is_written && !last.usage.is_empty()) {
        text += &format!("\nTo use it:\n  {}\n", last.usage.join("\n  "));
    }
    text
}

/// The totals. `written` is `None` for a dry run.
pub fn of_report(report: &Report, written: Option<&Path>) -> String {
    let action = match written {
        Some(_) if report.files.iter().any(is_part) => format!("Wrote {} parts:", report.files.len()),
        Some(path) => format!("Wrote {}:", printable(&path.to_string_lossy())),
        None if report.calibration.is_some_and(|effort| effort.is_open) => "Would write at most".to_owned(),
        None => "Would write".to_owned(),
    };
    let mut text = format!(
        "{action} {} ({} bytes), {} of {}\n",
        DecimalBytes(report.output_bytes),
        HumanCount(report.output_bytes),
        percent(report.output_bytes, report.input_bytes),
        DecimalBytes(report.input_bytes),
    );
    let converted = report.tensors.iter().filter(|tensor| tensor.scheme.is_some()).count();
    let tensors = counted(report.tensors.len(), "tensor");
    text += &format!("{:.2} bits per weight; {converted} of {tensors} converted\n", report.bits_per_weight);
    if let Some(error) = report.error {
        let [rmse, snr, max_error] = error_cells(error);
        text += &format!("Error of the quantized tensors: RMSE {rmse}, SNR {snr} dB, at most {max_error}\n");
    }
    if let Some(effort) = report.calibration {
        let tokens = HumanCount(effort.tokens);
        text += &match written {
            Some(_) => format!("Calibrated on {tokens} tokens\n"),
            None => format!(
                "Calibration on {tokens} tokens takes about {} of memory and {:.1} TFLOP\n",
                BinaryBytes(effort.memory_bytes),
                effort.operations / 1e12
            ),
        };
        if effort.is_open {
            text += "It will choose the types anew; these are the ones that the size gives without it\n";
        }
    }
    text
}

pub fn of_loss(loss: &Loss) -> String {
    let Loss { kl_divergence, kl_divergence_error, perplexity, source_perplexity, verdict, .. } = loss;
    let lines = [
        format!("KL divergence   {kl_divergence:.4} ± {kl_divergence_error:.4}"),
        "  How far the file's odds for the next token are from the source's. 0 is the same; compare files by this.".to_owned(),
        format!("Same top token  {:.1}%", 100.0 * loss.top_agreement),
        "  How often both find the same next token likeliest.".to_owned(),
        format!("Perplexity      {perplexity:.2}, against the source's {source_perplexity:.2}"),
        "  Among how many tokens each is in doubt on this text, in effect. Lower is better.".to_owned(),
        format!("\n{verdict}"),
        format!("Measured on {} predictions in {} tokens of text.\n", HumanCount(loss.scored_tokens), HumanCount(loss.tokens)),
    ];
    lines.join("\n")
}

fn is_part(file: &OutputFile) -> bool {
    file.name.ends_with(Format::Gguf.extension())
}

/// Each tensor's treatment.
fn of_tensors(report: &Report) -> String {
    let mut figures = SIZE_TITLES.to_vec();
    if report.error.is_some() {
        figures.extend(ERROR_TITLES);
    }
    let mut lines = HashMap::new();
    for tensor in &report.tensors {
        *lines.entry(&tensor.name).or_insert(0) += 1;
    }
    let rows = report.tensors.iter().map(|tensor| report_row(tensor, lines[&tensor.name] > 1));
    table(&TENSOR_TITLES, &figures, rows) + "\n"
}

/// A tensor of the source that gives several has a line for each, which its name in the output tells apart.
fn report_row(tensor: &TensorReport, is_one_of_several: bool) -> Vec<String> {
    let name = match &tensor.stored_as {
        Some(stored_as) if is_one_of_several => format!("{} as {stored_as}", tensor.name),
        _ => with_node(&tensor.name, tensor.node.as_deref()),
    };
    let treatment = match (&tensor.scheme, &tensor.fallback) {
        (Some(scheme), Some(cause)) => format!("{scheme} (fallback: {cause})"),
        (Some(scheme), None) => scheme.clone(),
        (None, _) => format!("kept: {}", tensor.kept.as_deref().unwrap_or_default()),
    };
    let mut row = vec![
        name,
        tensor.dtype.to_string(),
        format!("{:?}", tensor.shape),
        treatment,
        DecimalBytes(tensor.output_bytes).to_string(),
        format!("{:.2}", tensor.bits_per_weight),
    ];
    if let Some(error) = tensor.error {
        row.extend(error_cells(error));
    }
    row
}

fn with_node(name: &str, node: Option<&str>) -> String {
    node.map_or_else(|| name.to_owned(), |node| format!("{name} in {node}"))
}

pub fn of_comparison(candidates: &[Candidate]) -> String {
    let mut figures = vec!["size", "of source", "bits/weight", "quantized tensors"];
    figures.extend(ERROR_TITLES);
    let mut text = table(&["scheme"], &figures, candidates.iter().map(comparison_row));
    for candidate in candidates {
        if let Some(problem) = &candidate.problem {
            text += &format!("{} fails: {}\n", candidate.scheme, printable(problem));
        }
    }
    text
}

fn comparison_row(candidate: &Candidate) -> Vec<String> {
    let mut row = vec![
        candidate.scheme.to_owned(),
        DecimalBytes(candidate.output_bytes).to_string(),
        percent(candidate.output_bytes, candidate.input_bytes),
        format!("{:.2}", candidate.bits_per_weight),
        candidate.quantized_tensors.to_string(),
    ];
    if let Some(error) = candidate.error {
        row.extend(error_cells(error));
    }
    row
}

pub fn of_inspection(model: &Inspection) -> String {
    let is_gguf = model.format == Format::Gguf.name();
    let rows = model.tensors.iter().map(|tensor| inspection_row(tensor, is_gguf));
    let mut text = table(&TENSOR_TITLES, &SIZE_TITLES, rows) + "\n";
    for tensor in &model.tensors {
        if let Some(problem) = &tensor.problem {
            text += &format!("\"{}\" cannot be decoded: {}\n", printable(&tensor.name), printable(problem));
        }
    }
    for (key, value) in &model.metadata {
        let value = printable(value);
        text += &format!("{}: {}\n", printable(key), console::truncate_str(&value, MAX_VALUE_WIDTH, "..."));
    }
    if let Some(name) = &model.architecture {
        text += &format!("architecture: {:.MAX_VALUE_WIDTH$}\n", printable(name));
    }
    if let Some(adapter) = &model.adapter {
        let base = printable(adapter.base.as_deref().unwrap_or("a model that it does not name"));
        text += &format!("a LoRA adapter for {base:.MAX_VALUE_WIDTH$}\n");
    }
    let version = model.format_version.map(|version| format!(" version {version}")).unwrap_or_default();
    text += &format!(
        "{}{version}, {} in {}: {}, {} weights, {:.2} bits per weight\n",
        model.format,
        DecimalBytes(model.bytes),
        counted(model.files.len(), "file"),
        counted(model.tensors.len(), "tensor"),
        HumanCount(model.weights),
        model.bits_per_weight,
    );
    text
}

fn inspection_row(tensor: &TensorInfo, is_gguf: bool) -> Vec<String> {
    // A `fewbits` file records the type that a tensor had. In GGUF, the type of its blocks is the only one.
    let blocks = tensor.scheme.as_deref().filter(|_| is_gguf);
    vec![
        with_node(&tensor.name, tensor.node.as_deref()),
        blocks.map_or_else(|| tensor.dtype.to_string(), str::to_uppercase),
        format!("{:?}", tensor.shape),
        tensor.scheme.as_deref().unwrap_or("-").to_owned(),
        DecimalBytes(tensor.bytes).to_string(),
        format!("{:.2}", tensor.bits_per_weight),
    ]
}

/// Those of [`ERROR_TITLES`].
fn error_cells(error: Accuracy) -> [String; 3] {
    [format!("{:.3e}", error.rmse), format!("{:.2}", error.snr_db), format!("{:.3e}", error.max_error)]
}

fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole as f64)
}

fn counted(count: usize, noun: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{plural}")
}
