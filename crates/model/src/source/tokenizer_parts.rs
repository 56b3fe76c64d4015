//! A tokenizer in the shape that `tokenizer.json` gives it.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// `Stage` is first the text of a stage, and then, once its size has been checked, its tree.
#[derive(Deserialize)]
pub(crate) struct Tokenizer<Stage = Value> {
    /// The file that errors name.
    #[serde(skip)]
    pub file: &'static str,
    pub model: Pieces,
    pub added_tokens: Option<Vec<AddedToken>>,
    pub(super) normalizer: Stage,
    pub(super) pre_tokenizer: Stage,
    pub(super) post_processor: Stage,
    pub(super) decoder: Stage,
}

/// The two large fields are parsed later, because their shape depends on the type.
#[derive(Default, Deserialize)]
pub(crate) struct Pieces {
    #[serde(rename = "type")]
    pub(super) kind: Option<String>,
    pub vocab: Box<RawValue>,
    pub merges: Option<Box<RawValue>>,
    pub unk_token: Option<String>,
    pub unk_id: Option<u32>,
    pub byte_fallback: Option<bool>,
    pub ignore_merges: Option<bool>,
    pub dropout: Option<f64>,
    pub continuing_subword_prefix: Option<String>,
    pub end_of_word_suffix: Option<String>,
}

impl Pieces {
    /// Such as `BPE`. The oldest files do not say, and go by their shape.
    pub fn kind(&self) -> &str {
        match &self.kind {
            Some(kind) => kind,
            None if self.vocab.get().starts_with('[') => "Unigram",
            None if self.merges.is_none() && self.continuing_subword_prefix.is_some() => "WordPiece",
            None => "BPE",
        }
    }
}

/// A token that is looked for in a text before that is cut into pieces.
#[derive(Clone, Default, Deserialize)]
pub(crate) struct AddedToken {
    /// Where a config lists a token, its id is its key.
    #[serde(default)]
    pub id: u32,
    pub content: String,
    pub special: Option<bool>,
    pub lstrip: Option<bool>,
    pub rstrip: Option<bool>,
    pub single_word: Option<bool>,
    pub normalized: Option<bool>,
}

impl AddedToken {
    /// Gemma 3's small models have the tokenizer of its large ones, and no row for the token that stands for a picture.
    pub fn needs_no_row(&self) -> bool {
        self.content == "<image_soft_token>"
    }
}

impl Tokenizer {
    /// One without any step before or after its model.
    pub(super) fn new(model: Pieces, added_tokens: Vec<AddedToken>) -> Self {
        Self {
            file: "",
            model,
            added_tokens: Some(added_tokens),
            normalizer: Value::Null,
            pre_tokenizer: Value::Null,
            post_processor: Value::Null,
            decoder: Value::Null,
        }
    }

    /// Whether its own file has this among the added tokens.
    pub fn adds(&self, text: &str) -> bool {
        self.added_tokens.iter().flatten().any(|token| token.content == text)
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

    pub fn decoders(&self) -> Vec<&Value> {
        flatten(&self.decoder, "decoders")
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
