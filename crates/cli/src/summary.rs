//! Results as text.

use std::path::Path;

use fewbits_model::{Accuracy, Candidate, Inspection, Report, TensorInfo, TensorReport, printable};
use indicatif::{DecimalBytes, HumanCount};

use crate::table::table;

/// `written` is `None` for a dry run.
pub fn of_report(report: &Report, written: Option<&Path>, each_tensor: bool) -> String {
    let mut text = String::new();
    if each_tensor {
        let titles =
            ["tensor", "type", "shape", "scheme", "size", "bits/weight", "RMSE", "SNR dB", "max error"];
        let titles = &titles[..if report.error.is_some() { 9 } else { 6 }];
        text += &(table(titles, 4, report.tensors.iter().map(report_row)) + "\n");
    }
    let action = written
        .map_or("Would write".to_owned(), |path| format!("Wrote {}:", printable(&path.to_string_lossy())));
    let (input, output) = (report.input_bytes, report.output_bytes);
    let coded = report.tensors.iter().filter(|tensor| tensor.scheme.is_some()).count();
    text += &format!(
        "{action} {} ({} bytes), {} of {}\n{:.2} bits per weight; {coded} of {} converted\n",
        DecimalBytes(output),
        HumanCount(output),
        percent(output, input),
        DecimalBytes(input),
        report.bits_per_weight,
        counted(report.tensors.len(), "tensor"),
    );
    if let Some([rmse, snr, max_error]) = report.error.map(error_cells) {
        text += &format!("Error of the quantized tensors: RMSE {rmse}, SNR {snr} dB, at most {max_error}\n");
    }
    text
}

fn report_row(tensor: &TensorReport) -> Vec<String> {
    let TensorReport {
        name, dtype, shape, scheme, kept, fallback, output_bytes, bits_per_weight, error, ..
    } = tensor;
    let scheme = match (scheme, fallback) {
        (Some(scheme), Some(cause)) => format!("{scheme} (fallback: {cause})"),
        (Some(scheme), None) => scheme.clone(),
        (None, _) => format!("kept: {}", kept.as_deref().unwrap_or_default()),
    };
    let size = DecimalBytes(*output_bytes).to_string();
    let cells = [
        name.clone(),
        dtype.to_string(),
        format!("{shape:?}"),
        scheme,
        size,
        format!("{bits_per_weight:.2}"),
    ];
    cells.into_iter().chain(error.map(error_cells).into_iter().flatten()).collect()
}

fn error_cells(error: Accuracy) -> [String; 3] {
    [format!("{:.3e}", error.rmse), format!("{:.2}", error.snr_db), format!("{:.3e}", error.max_error)]
}

pub fn of_comparison(candidates: &[Candidate]) -> String {
    let titles =
        ["scheme", "size", "of source", "bits/weight", "quantized tensors", "RMSE", "SNR dB", "max error"];
    let mut text = table(&titles, 1, candidates.iter().map(comparison_row));
    for Candidate { scheme, problem, .. } in candidates {
        text.extend(problem.iter().map(|problem| format!("{scheme} fails: {}\n", printable(problem))));
    }
    text
}

fn comparison_row(candidate: &Candidate) -> Vec<String> {
    let Candidate { scheme, input_bytes, output_bytes, bits_per_weight, quantized_tensors, error, .. } =
        *candidate;
    let (size, share) = (DecimalBytes(output_bytes).to_string(), percent(output_bytes, input_bytes));
    let cells =
        [scheme.to_owned(), size, share, format!("{bits_per_weight:.2}"), quantized_tensors.to_string()];
    cells.into_iter().chain(error.map(error_cells).into_iter().flatten()).collect()
}

fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole as f64)
}

pub fn of_inspection(model: &Inspection) -> String {
    let titles = ["tensor", "type", "shape", "scheme", "size", "bits/weight"];
    let mut text = table(&titles, 4, model.tensors.iter().map(inspection_row)) + "\n";
    for TensorInfo { name, problem, .. } in &model.tensors {
        if let Some(problem) = problem {
            text += &format!("\"{}\" cannot be decoded: {}\n", printable(name), printable(problem));
        }
    }
    for (key, value) in &model.metadata {
        text += &format!("{}: {}\n", printable(key), console::truncate_str(&printable(value), 200, "..."));
    }
    text.extend(model.architecture.iter().map(|name| format!("architecture: {:.200}\n", printable(name))));
    let version = model.format_version.map(|version| format!(" version {version}")).unwrap_or_default();
    text + &format!(
        "{}{version}, {} in {}: {}, {} weights, {:.2} bits per weight\n",
        model.format,
        DecimalBytes(model.bytes),
        counted(model.files.len(), "file"),
        counted(model.tensors.len(), "tensor"),
        HumanCount(model.weights),
        model.bits_per_weight,
    )
}

fn inspection_row(tensor: &TensorInfo) -> Vec<String> {
    let TensorInfo { name, dtype, shape, scheme, bytes, bits_per_weight, .. } = tensor;
    let (scheme, size) = (scheme.as_deref().unwrap_or("-").to_owned(), DecimalBytes(*bytes).to_string());
    vec![name.clone(), dtype.to_string(), format!("{shape:?}"), scheme, size, format!("{bits_per_weight:.2}")]
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
