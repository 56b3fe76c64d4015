//! The lines that run an output.

use serde_json::{Value, json};

use super::naming::{split_path, without};
use crate::base::{Format, OutputFile, Report, printable};
use crate::family;
use crate::format::{dtype_name, pipeline_task};
use crate::source::Model;

/// Ollama's limit on a model's name.
const MAX_OLLAMA_NAME: usize = 80;

/// What the lines depend on, apart from the output itself.
pub(super) struct Usage {
    format: Format,
    has_folders: bool,
    /// What the model makes of a text.
    gives: Option<&'static str>,
    /// The pipeline of transformers.js that runs it.
    task: Option<&'static str>,
    is_array: bool,
}

impl Usage {
    pub fn of(format: Format, has_folders: bool, model: &Model) -> Self {
        let task = model.is_onnx().then(|| pipeline_task(model)).flatten();
        Self { format, has_folders, gives: family::gives(model), task, is_array: model.array.is_some() }
    }

    /// There are none for a path that cannot be typed.
    pub fn lines(&self, scheme: &str, path: &str, report: &Report) -> Vec<String> {
        if printable(path) != path {
            return Vec::new();
        }
        // So that no program takes it for an option, and transformers not for an id.
        let is_bare = split_path(path).0.is_empty();
        let explicit = if is_bare || path.starts_with('-') { format!("./{path}") } else { path.to_owned() };
        match self.format {
            Format::Gguf => {
                let path = if path.starts_with('-') { &explicit } else { path };
                [llama_cpp(path, self.gives)].into_iter().chain(ollama(path, report, self.gives)).collect()
            }
            Format::Transformers => transformers(&explicit, report, self.gives),
            Format::Onnx if self.has_folders => transformers_js(path, report, scheme, self.task),
            Format::Onnx => onnx_runtime(&explicit, report),
            Format::Fewbits
                if self.is_array && (scheme.starts_with("embedding") || scheme == "feedback1") =>
            {
                vec![
                    "import { openVectors } from \"fewbits/vectors\";".to_owned(),
                    format!("const vectors = await openVectors({});", Value::from(explicit)),
                    "const nearest = vectors.search(vectors.row(0), { count: 10 });".to_owned(),
                ]
            }
            Format::Fewbits => vec![
                "import { open } from \"fewbits/decode\";".to_owned(),
                format!("const weights = await open({});", Value::from(explicit)),
                "const values = await weights.get(weights.tensors[0].name);".to_owned(),
            ],
        }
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

fn transformers_js(path: &str, report: &Report, scheme: &str, task: Option<&str>) -> Vec<String> {
    let is_archive = report.files.is_empty();
    let folder = if is_archive { without(".zip", path) } else { path };
    let unzip =
        if is_archive { format!("unzip {} -d {}; ", quoted(path), quoted(folder)) } else { String::new() };
    // Also `models/small` would be taken for an id.
    let place =
        Value::from(if folder.starts_with(['/', '.']) { folder.to_owned() } else { format!("./{folder}") });
    let options = format!("{{ dtype: \"{}\" }}", dtype_name(scheme));
    let (loader, loading) = match task {
        Some(task) => ("pipeline", format!("const run = await pipeline(\"{task}\", {place}, {options});")),
        None => ("AutoModel", format!("const model = await AutoModel.from_pretrained({place}, {options});")),
    };
    vec![
        format!("// First: {unzip}npm install @huggingface/transformers"),
        format!("import {{ env, {loader} }} from \"@huggingface/transformers\";"),
        "env.allowLocalModels = true;".to_owned(),
        loading,
    ]
}

/// In a browser it does not look for external data by itself.
fn onnx_runtime(path: &str, report: &Report) -> Vec<String> {
    let (folder, _) = split_path(path);
    let entry = |file: &OutputFile| json!({ "path": file.name, "data": format!("{folder}{}", file.name) });
    let data: Vec<Value> = report.files.iter().skip(1).map(entry).collect();
    let options =
        if data.is_empty() { String::new() } else { format!(", {{ externalData: {} }}", Value::from(data)) };
    vec![
        "// For transformers.js, write a folder or a .zip in the format onnx, which has the config and the tokenizer too.".to_owned(),
        "import { InferenceSession } from \"onnxruntime-web\";".to_owned(),
        format!("const session = await InferenceSession.create({}{options});", Value::from(path)),
    ]
}

/// For a POSIX shell.
fn quoted(word: &str) -> String {
    shlex::try_quote(word).expect("a printable text has no NUL").into_owned()
}
