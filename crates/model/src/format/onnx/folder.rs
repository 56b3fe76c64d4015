//! The folder that transformers.js loads.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::base::{Format, Result, parse_json};
use crate::source::file_names::{CONFIG, ONNX_FOLDER, TOKENIZER, is_companion, is_paper};
use crate::source::onnx::Graph;
use crate::source::{Model, describe_damage};

/// What transformers.js takes as the defaults of its options.
const OPTIONS_KEY: &str = "transformers.js_config";
const EXTERNAL_DATA_KEY: &str = "use_external_data_format";
/// It tells our folders from those that must never be replaced.
const MARK: (&str, &str) = ("quantized_by", "fewbits");

const PREPROCESSOR_CONFIG: &str = "preprocessor_config.json";

/// How a class's name ends, and the pipeline that runs it.
const TASKS: [(&str, &str); 10] = [
    ("ForCausalLM", "text-generation"),
    ("LMHeadModel", "text-generation"),
    ("ForSequenceClassification", "text-classification"),
    ("ForTokenClassification", "token-classification"),
    ("ForQuestionAnswering", "question-answering"),
    ("ForMaskedLM", "fill-mask"),
    ("ForImageClassification", "image-classification"),
    ("ForCTC", "automatic-speech-recognition"),
    ("WhisperForConditionalGeneration", "automatic-speech-recognition"),
    ("T5ForConditionalGeneration", "text2text-generation"),
];

/// The `dtype` under which transformers.js finds a scheme's files. It means no more than their names.
pub(crate) fn dtype_name(scheme: &str) -> &'static str {
    match scheme {
        "nbits4" => "q4",
        "nf4" => "bnb4",
        "int8" => "int8",
        _ => "q8",
    }
}

pub(crate) fn pipeline_task(model: &Model) -> Option<&'static str> {
    if let [only] = &model.graphs[..]
        && only.has_output("last_hidden_state")
    {
        return model.has_companion(TOKENIZER).then_some("feature-extraction");
    }
    let config = model.config(CONFIG).ok()?;
    let class = config.get("architectures")?[0].as_str()?;
    TASKS.iter().find(|(ending, _)| class.ends_with(ending)).map(|&(_, task)| task)
}

/// The name of a graph's file, within [`ONNX_FOLDER`]. A part of a model, such as `encoder_model`, keeps its own.
pub(super) fn file_name(model: &Model, graph: &Graph, scheme: &str) -> String {
    let name = model.files[graph.file].name.rsplit('/').next().unwrap_or_default();
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem).trim_end_matches("_fp16");
    let stem = if model.graphs.len() > 1 || stem.contains("_model") { stem } else { "model" };
    let stem = stem.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "_");
    stem + &ending_for(dtype_name(scheme))
}

fn ending_for(dtype: &str) -> String {
    format!("_{}.onnx", if dtype == "q8" { "quantized" } else { dtype })
}

/// The config and the copies, each with its name. `data_files` are counted for each graph that has any, by its file's name.
pub(super) fn companions<'a>(
    model: &'a Model,
    scheme: &str,
    data_files: BTreeMap<String, usize>,
    warnings: &mut Vec<String>,
) -> Result<Vec<(&'a str, Vec<u8>)>> {
    if !model.has_companion(CONFIG) {
        warnings.push(format!(
            "the model has no {CONFIG}, which transformers.js needs; choose the folder that has it, beside or above the graph"
        ));
    } else if !model.has_companion(TOKENIZER) && !model.has_companion(PREPROCESSOR_CONFIG) {
        warnings.push(format!(
            "the model has neither {TOKENIZER} nor {PREPROCESSOR_CONFIG}, so no pipeline takes it; for text, give the base \
             model's id or folder with the option \"tokenizer\""
        ));
    }
    let mut files = vec![(CONFIG, config(model, scheme, data_files)?)];
    for (name, companion) in model.companions.iter().filter(|(name, _)| *name != CONFIG) {
        let bytes = companion.bytes.clone()?;
        if let Some(damage) = describe_damage(&bytes).filter(|_| !is_paper(name)) {
            warnings.push(format!("{name} is copied, but will not load, because {damage}"));
        }
        files.push((name, bytes));
    }
    Ok(files)
}

fn config(model: &Model, scheme: &str, data_files: BTreeMap<String, usize>) -> Result<Vec<u8>> {
    let mut keys = model.config(CONFIG)?.keys().clone();
    let mut options: Map<_, _> =
        keys.get(OPTIONS_KEY).and_then(Value::as_object).cloned().unwrap_or_default();
    options.insert("dtype".to_owned(), dtype_name(scheme).into());
    // The source's would have files fetched that are not there.
    options.remove(EXTERNAL_DATA_KEY);
    options.extend((!data_files.is_empty()).then(|| (EXTERNAL_DATA_KEY.to_owned(), json!(data_files))));
    keys.insert(OPTIONS_KEY.to_owned(), options.into());
    keys.insert(MARK.0.to_owned(), MARK.1.into());

    let mut json = Value::Object(keys);
    // Any crate in a program can switch serde_json to the order of insertion.
    json.sort_all_objects();
    Ok(format!("{json:#}\n").into_bytes())
}

/// Whether a folder is one that this format wrote, with nothing else in it.
pub(crate) fn is_output(names: &[&str], read: impl FnOnce(&str) -> Option<Vec<u8>>) -> bool {
    let Some(config) = read(CONFIG).and_then(|bytes| parse_json::<Value>(&bytes).ok()) else { return false };
    let ending = ending_for(config[OPTIONS_KEY]["dtype"].as_str().unwrap_or_default());
    let is_graph = |name: &str| {
        name.split_once('/').is_some_and(|(folder, file)| folder == ONNX_FOLDER && file.contains(&ending))
    };
    config[MARK.0] == MARK.1 && names.iter().all(|name| is_graph(name) || is_companion(name, Format::Onnx))
}
