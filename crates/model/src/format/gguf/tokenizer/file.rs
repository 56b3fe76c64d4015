//! `tokenizer.json`, as far as we read it.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::base::limits::{MAX_TOKENS, MAX_TREE_VALUES};
use crate::base::{Result, check_json};
use crate::source::{Model, TOKENIZER};

/// `Stage` is first the text of a stage, and then, once its size has been checked, its tree.
#[derive(Deserialize)]
pub(super) struct Tokenizer<Stage = Value> {
    pub model: Pieces,
    pub added_tokens: Option<Vec<AddedToken>>,
    normalizer: Stage,
    pre_tokenizer: Stage,
    post_processor: Stage,
}

/// The two large fields are parsed later, because their shape depends on the type.
#[derive(Deserialize)]
pub(super) struct Pieces {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub vocab: Box<RawValue>,
    pub merges: Option<Box<RawValue>>,
    pub unk_token: Option<String>,
    pub byte_fallback: Option<bool>,
    pub ignore_merges: Option<bool>,
}

#[derive(Deserialize)]
pub(super) struct AddedToken {
    pub id: u32,
    pub content: String,
    pub special: Option<bool>,
}

impl Tokenizer {
    pub fn of(source: &Model) -> Result<Self> {
        let file: Tokenizer<Option<Box<RawValue>>> = source.required_json(TOKENIZER)?;
        let check = |json: &RawValue, what, limit| {
            check_json(json.get().as_bytes(), what, limit)
                .map_err(|error| source.blame_companion(TOKENIZER, error))
        };
        let tree = |stage: Option<Box<RawValue>>| {
            let Some(stage) = stage else { return Ok(Value::Null) };
            check(&stage, "values in one step", MAX_TREE_VALUES)?;
            serde_json::from_str(stage.get()).map_err(|error| source.invalid(TOKENIZER, error))
        };
        check(&file.model.vocab, "tokens", MAX_TOKENS)?;
        Ok(Self {
            model: file.model,
            added_tokens: file.added_tokens,
            normalizer: tree(file.normalizer)?,
            pre_tokenizer: tree(file.pre_tokenizer)?,
            post_processor: tree(file.post_processor)?,
        })
    }

    pub fn normalizers(&self) -> Vec<&Value> {
        flatten(&self.normalizer, "normalizers")
    }

    pub fn pre_tokenizers(&self) -> Vec<&Value> {
        flatten(&self.pre_tokenizer, "pretokenizers")
    }

    pub fn post_processors(&self) -> Vec<&Value> {
        flatten(&self.post_processor, "processors")
    }
}

/// A stage, or the stages of a `Sequence`, which lists them under `key`.
fn flatten<'a>(stage: &'a Value, key: &str) -> Vec<&'a Value> {
    match stage[key].as_array() {
        Some(inner) => inner.iter().flat_map(|stage| flatten(stage, key)).collect(),
        None if stage.is_null() => Vec::new(),
        None => vec![stage],
    }
}
