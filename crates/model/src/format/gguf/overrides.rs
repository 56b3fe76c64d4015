//! The keys that the user sets. llama.cpp refuses a file in which a key has another type than it expects, so a key
//! keeps the type that it has, and only that of an unknown one is told from its text.

use super::name;
use crate::base::{ErrorKind, Result};
use crate::container::gguf::{ALIGNMENT_KEY, ARCHITECTURE_KEY, Value};
use crate::family::Description;
use crate::recipe::Given;

/// These say how the file is laid out, or go with its tensors.
const FIXED: [&str; 9] = [
    ARCHITECTURE_KEY,
    ALIGNMENT_KEY,
    "general.type",
    "general.file_type",
    "general.quantization_version",
    "tokenizer.ggml.tokens",
    "tokenizer.ggml.token_type",
    "tokenizer.ggml.scores",
    "tokenizer.ggml.merges",
];

pub(super) fn apply(overrides: &[(String, Given)], gguf: &mut Description<'_>) -> Result<()> {
    for (key, given) in overrides {
        let refuse = |cause: &str| {
            Err(ErrorKind::InvalidOption.because(format!("invalid option \"metadata\": \"{key}\" {cause}")))
        };
        if FIXED.contains(&key.as_str()) || key.starts_with("split.") {
            return refuse("follows from the model and the other options, and cannot be set");
        }
        let before = gguf.metadata.get(key).cloned();
        let model = before.clone().unwrap_or_else(|| of_new_key(key, given));
        let texts = match given {
            Given::Text(text) if text.is_empty() => Vec::new(),
            Given::Text(text) if model.is_array() => text.split(',').map(str::trim).collect(),
            Given::Text(text) => vec![text.as_str()],
            Given::List(texts) => texts.iter().map(String::as_str).collect(),
        };
        let value = model.parse_alike(&texts).filter(|_| !texts.is_empty());
        if value.is_none() && !texts.is_empty() {
            return refuse(&format!("must be {}", model.type_name()));
        }
        gguf.warnings.extend(warning(key, before.as_ref(), value.as_ref(), gguf.architecture()));
        match value {
            Some(value) if key == name::KEY => name::set_given(value.as_str().unwrap_or_default(), gguf),
            Some(value) => gguf.set(key, value),
            None => drop(gguf.metadata.remove(key)),
        }
    }
    Ok(())
}

/// Some value of the type that it is to have.
fn of_new_key(key: &str, given: &Given) -> Value {
    let texts = Value::array(std::iter::empty::<&str>());
    let text = match given {
        Given::Text(text) => text.as_str(),
        Given::List(_) => return texts,
    };
    let is_like = |model: &Value| model.parse_alike(&[text]).is_some();
    let (_, last) = key.rsplit_once('.').unwrap_or_default();
    match key.split('.').collect::<Vec<_>>()[..] {
        ["general", "tags" | "languages" | "datasets"] => texts,
        ["general", "sampling", "top_k" | "penalty_last_n" | "mirostat"] => 0_i32.into(),
        ["general", "sampling", "sequence"] => "".into(),
        ["general", "sampling", _] => 0_f32.into(),
        ["general", ..] if last != "count" => "".into(),
        _ if FRACTIONS.iter().any(|ending| last.ends_with(ending)) => 0_f32.into(),
        _ => {
            let models = [false.into(), 0_u32.into(), 0_i32.into(), 0_f32.into()];
            models.into_iter().find(is_like).unwrap_or_else(|| "".into())
        }
    }
}

/// How the names of llama.cpp's keys for fractions end, which a user may well give as `4`.
const FRACTIONS: [&str; 7] =
    ["factor", "epsilon", "freq_base", "scale", "softcapping", "beta_fast", "beta_slow"];

fn warning(key: &str, before: Option<&Value>, after: Option<&Value>, architecture: &str) -> Option<String> {
    let Some((group, _)) = key.split_once('.') else {
        return Some(format!("no program reads the key \"{key}\"; the usual ones start with \"general.\""));
    };
    let is_run_by = group == architecture || key.starts_with("tokenizer.ggml.");
    let change = match (before, after) {
        _ if !is_run_by || before == after => return None,
        (Some(before), Some(after)) => {
            format!("goes from {:.40} to {:.40}", before.to_string(), after.to_string())
        }
        (None, Some(after)) => format!("is added as {}", after.type_name()),
        _ => "is removed".to_owned(),
    };
    Some(format!("\"{key}\" {change}, as asked; llama.cpp runs the model by this key, so try the file"))
}
