//! Turns `tokenizer.json` and its settings into llama.cpp's keys.

mod special;
mod splitter;
mod vocabulary;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Description, PRE_TOKENIZER_KEY};
use crate::architecture::Config;
use crate::gguf;
use crate::{Model, Result};
use vocabulary::{Merge, Vocabulary};

const FILE: &str = "tokenizer.json";

#[derive(Deserialize)]
struct Tokenizer {
    model: Pieces,
    added_tokens: Option<Vec<AddedToken>>,
    #[serde(default)]
    normalizer: Value,
    #[serde(default)]
    pre_tokenizer: Value,
    #[serde(default)]
    post_processor: Value,
}

/// The two large fields are parsed later, because their shape depends on the type.
#[derive(Deserialize)]
struct Pieces {
    #[serde(rename = "type")]
    kind: Option<String>,
    vocab: Box<RawValue>,
    merges: Option<Box<RawValue>>,
    unk_token: Option<String>,
    byte_fallback: Option<bool>,
    ignore_merges: Option<bool>,
}

#[derive(Deserialize)]
struct AddedToken {
    id: u32,
    content: String,
    special: Option<bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    ByteLevel,
    SentencePiece,
}

/// `rows` are those of the token embedding.
pub(super) fn describe(
    model: &Model,
    config: &Config<'_>,
    rows: u64,
    pre_tokenizer_given: bool,
    description: &mut Description<'_>,
) -> Result<()> {
    let tokenizer: Tokenizer = model.required_json(FILE)?;
    let style = splitter::style(&tokenizer).map_err(|cause| model.unsupported(FILE, cause))?;
    if !pre_tokenizer_given {
        let name = splitter::name(&tokenizer, style).map_err(|cause| model.unsupported(FILE, cause))?;
        description.set(PRE_TOKENIZER_KEY, name);
    }
    let invalid = |cause: String| model.invalid(FILE, cause);
    let merges = Merge::all(&tokenizer).map_err(invalid)?;
    let vocabulary = Vocabulary::new(&tokenizer, style, rows).map_err(invalid)?;

    let mut set = |key: &str, value: gguf::Value| description.set(&format!("tokenizer.ggml.{key}"), value);
    set("tokens", vocabulary.tokens());
    set("token_type", vocabulary.types());
    match style {
        Style::ByteLevel => {
            set("model", "gpt2".into());
            set("merges", Merge::joined(&merges));
        }
        Style::SentencePiece => {
            set("model", "llama".into());
            set("scores", vocabulary.scores(&merges));
            set("add_space_prefix", splitter::adds_space(&tokenizer).into());
        }
    }
    if splitter::composes(&tokenizer) {
        set("normalizer.nfc", true.into());
    }
    if let unused @ 1.. = vocabulary.unused() {
        let warning = format!(
            "the token embedding has {rows} rows, of which {unused} have no token and get an unused one"
        );
        description.warnings.push(warning);
    }
    special::describe(model, config, &tokenizer, style, &vocabulary, description)
}

/// A step, or the steps of a `Sequence`, which lists them under `key`.
fn steps<'a>(step: &'a Value, key: &str) -> Vec<&'a Value> {
    match step[key].as_array() {
        Some(inner) => inner.iter().flat_map(|step| steps(step, key)).collect(),
        None => Vec::from_iter(Some(step).filter(|step| !step.is_null())),
    }
}
