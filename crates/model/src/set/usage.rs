//! The lines that run an output.

use serde_json::Value;

use super::naming::{split_path, without};
use crate::base::{Format, Report, printable};

/// Ollama's limit on a model's name.
const MAX_OLLAMA_NAME: usize = 80;

/// `gives` is what the model makes of a text. There are no lines for a path that cannot be typed.
pub(super) fn lines(format: Format, path: &str, report: &Report, gives: Option<&str>) -> Vec<String> {
    if printable(path) != path {
        return Vec::new();
    }
    // So that no program takes it for an option, and transformers not for an id.
    let is_bare = split_path(path).0.is_empty();
    let explicit = if is_bare || path.starts_with('-') { format!("./{path}") } else { path.to_owned() };
    match format {
        Format::Gguf => {
            let path = if path.starts_with('-') { &explicit } else { path };
            [llama_cpp(path, gives)].into_iter().chain(ollama(path, report, gives)).collect()
        }
        Format::Transformers => transformers(&explicit, report, gives),
        Format::Fewbits => vec![
            "import { open } from \"fewbits/decode\";".to_owned(),
            format!("const weights = await open({});", Value::from(explicit)),
            "const values = await weights.get(weights.tensors[0].name);".to_owned(),
        ],
    }
}

fn llama_cpp(path: &str, gives: Option<&str>) -> String {
    let program = match gives {
        Some("embeddings") => "llama-server --embeddings",
        Some("scores") => "llama-server --reranking",
        _ => "llama-cli",
    };
    format!("{program} -m {}", quoted(path))
}

/// Ollama takes neither a model in parts nor a reranker. The Modelfile is named after the model, to replace no other.
fn ollama(path: &str, report: &Report, gives: Option<&str>) -> Option<String> {
    let (_, file) = split_path(path);
    if !report.files.is_empty() || gives == Some("scores") || file.contains('"') {
        return None;
    }
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    let name = without(".gguf", file).replace(|letter| !is_allowed(letter), "-");
    let name = name.trim_start_matches(['-', '.']);
    let name = format!("{:.MAX_OLLAMA_NAME$}", if name.is_empty() { "model" } else { name });

    let from =
        if file.chars().all(is_allowed) { format!("FROM ./{file}") } else { format!("FROM \"./{file}\"") };
    let modelfile = quoted(&format!("{}.Modelfile", without(".gguf", path)));
    let text = if gives == Some("embeddings") { " 'Some text'" } else { "" };
    Some(format!(
        "echo {} > {modelfile} && ollama create {name} -f {modelfile} && ollama run {name}{text}",
        quoted(&from)
    ))
}

fn transformers(path: &str, report: &Report, gives: Option<&str>) -> Vec<String> {
    let loader = match gives {
        Some("embeddings") => "AutoModel",
        Some("scores") => "AutoModelForSequenceClassification",
        _ => "AutoModelForCausalLM",
    };
    let is_archive = report.files.is_empty();
    let folder = if is_archive { without(".zip", path) } else { path };
    let unzip =
        if is_archive { format!("unzip {} -d {}; ", quoted(path), quoted(folder)) } else { String::new() };
    vec![
        format!("# First: {unzip}pip install bitsandbytes accelerate"),
        format!("from transformers import {loader}"),
        format!("model = {loader}.from_pretrained({})", Value::from(folder)),
    ]
}

/// For a POSIX shell.
fn quoted(word: &str) -> String {
    shlex::try_quote(word).expect("a printable text has no NUL").into_owned()
}
