//! Turns `tokenizer.json` and its settings into llama.cpp's keys.

mod special;
mod splitter;
mod vocabulary;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Description, EMBEDDING, PRE_TOKENIZER_KEY};
use crate::architecture::Config;
use crate::gguf;
use crate::limits::{self, MAX_TOKENS, MAX_TREE_VALUES};
use crate::source::TOKENIZER as FILE;
use crate::{Model, Result};
use vocabulary::{Merge, Vocabulary};

/// `Step` is first the text of a step, and then, once its size has been checked, its tree.
#[derive(Deserialize)]
struct Tokenizer<Step = Value> {
    model: Pieces,
    added_tokens: Option<Vec<AddedToken>>,
    normalizer: Step,
    pre_tokenizer: Step,
    post_processor: Step,
}

impl Tokenizer {
    fn of(source: &Model) -> Result<Self> {
        let Tokenizer { model, added_tokens, normalizer, pre_tokenizer, post_processor } =
            source.required_json(FILE)?;
        let check = |json: &RawValue, what, limit| {
            limits::check_json(json.get().as_bytes(), what, limit)
                .map_err(|error| source.blame_companion(FILE, error))
        };
        let tree = |step: Option<Box<RawValue>>| {
            let Some(step) = step else { return Ok(Value::Null) };
            check(&step, "values in one step", MAX_TREE_VALUES)?;
            serde_json::from_str(step.get()).map_err(|error| source.invalid(FILE, error))
        };
        check(&model.vocab, "tokens", MAX_TOKENS)?;
        let (normalizer, pre_tokenizer) = (tree(normalizer)?, tree(pre_tokenizer)?);
        Ok(Self { model, added_tokens, normalizer, pre_tokenizer, post_processor: tree(post_processor)? })
    }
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
    limits::check("rows", rows, MAX_TOKENS).map_err(|error| model.blame(error).in_tensor(EMBEDDING))?;
    let tokenizer = Tokenizer::of(model)?;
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
