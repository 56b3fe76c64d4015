//! A model's tokenizer: `tokenizer.json`, or the files that came before it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::damage::describe_damage;
use super::file_names::{MERGES, TOKENIZER, TOKENIZER_CONFIG, VOCABULARY, WORD_LIST};
use super::model::Model;
use super::tokenizer_class::tokenizer_class;
use crate::base::limits::{self, MAX_JSON_VALUES, MAX_TOKENS, MAX_TREE_VALUES};
use crate::base::{Error, ErrorKind, Result, check_json};

/// How Qwen2's class of tokenizer cuts text.
pub(crate) const QWEN2_PATTERN: &str = concat!(
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}|",
    r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
);

/// The same, with combining marks as letters.
pub(crate) const QWEN35_PATTERN: &str = concat!(
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}|",
    r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
);

const RESAVE: &str =
    "load the folder with `AutoTokenizer.from_pretrained`, and `save_pretrained` writes a tokenizer.json";

/// `Stage` is first the text of a stage, and then, once its size has been checked, its tree.
#[derive(Deserialize)]
pub(crate) struct Tokenizer<Stage = Value> {
    /// The file that errors name.
    #[serde(skip)]
    pub file: &'static str,
    pub model: Pieces,
    pub added_tokens: Option<Vec<AddedToken>>,
    normalizer: Stage,
    pre_tokenizer: Stage,
    post_processor: Stage,
    decoder: Stage,
}

/// The two large fields are parsed later, because their shape depends on the type.
#[derive(Default, Deserialize)]
pub(crate) struct Pieces {
    #[serde(rename = "type")]
    kind: Option<String>,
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
    pub fn of(source: &Model) -> Result<Self> {
        if source.has_companion(TOKENIZER) {
            Self::of_one_file(source)
        } else if source.has_companion(VOCABULARY) && source.has_companion(MERGES) {
            Self::of_vocabulary_and_merges(source)
        } else if source.has_companion(WORD_LIST) {
            Self::of_word_list(source)
        } else {
            Err(missing(source))
        }
    }

    fn of_one_file(source: &Model) -> Result<Self> {
        let file: Tokenizer<Option<Box<RawValue>>> = source.required_json(TOKENIZER)?;
        let tree = |stage: Option<Box<RawValue>>| {
            let Some(stage) = stage else { return Ok(Value::Null) };
            check(source, TOKENIZER, &stage, "values in one step", MAX_TREE_VALUES)?;
            serde_json::from_str(stage.get()).map_err(|error| source.invalid(TOKENIZER, error))
        };
        check(source, TOKENIZER, &file.model.vocab, "tokens", MAX_TOKENS)?;
        Ok(Self {
            file: TOKENIZER,
            model: file.model,
            added_tokens: file.added_tokens,
            normalizer: tree(file.normalizer)?,
            pre_tokenizer: tree(file.pre_tokenizer)?,
            post_processor: tree(file.post_processor)?,
            decoder: tree(file.decoder)?,
        })
    }

    /// These files do not say how text is cut. transformers takes that from the tokenizer's class.
    fn of_vocabulary_and_merges(source: &Model) -> Result<Self> {
        let settings = source.config(TOKENIZER_CONFIG)?;
        let class = tokenizer_class(source, &settings)?;
        let adds_space = settings.flag("add_prefix_space")?.unwrap_or(false);
        let bytes =
            |use_regex| json!({"type": "ByteLevel", "add_prefix_space": adds_space, "use_regex": use_regex});
        let qwen = |pattern| {
            let split = json!({"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"});
            (json!({"type": "NFC"}), json!({"pretokenizers": [split, bytes(false)]}))
        };
        let (normalizer, pre_tokenizer) = match class.as_str() {
            "GPT2Tokenizer" => (Value::Null, bytes(true)),
            "Qwen2Tokenizer" => qwen(QWEN2_PATTERN),
            "Qwen3_5Tokenizer" => qwen(QWEN35_PATTERN),
            _ => {
                let cause = format!("it is read for the classes of GPT-2, Qwen2 and Qwen3.5 only; {RESAVE}");
                return Err(source.unsupported(VOCABULARY, cause));
            }
        };
        let vocab: Box<RawValue> = source.required_json(VOCABULARY)?;
        check(source, VOCABULARY, &vocab, "tokens", MAX_TOKENS)?;
        Ok(Self {
            file: VOCABULARY,
            model: Pieces { vocab, merges: Some(read_merges(source)?), ..Pieces::default() },
            added_tokens: None,
            normalizer,
            pre_tokenizer,
            post_processor: Value::Null,
            decoder: Value::Null,
        })
    }

    /// A piece on each line, which its class normalizes and cuts by its settings.
    fn of_word_list(source: &Model) -> Result<Self> {
        if tokenizer_class(source, &source.config(TOKENIZER_CONFIG)?)? != "BertTokenizer" {
            let cause = format!("it is read for the class BertTokenizer only; {RESAVE}");
            return Err(source.unsupported(WORD_LIST, cause));
        }
        let text = undamaged_text(source, WORD_LIST)?;
        limits::check("tokens", text.lines().count() as u64, MAX_TOKENS)
            .map_err(|error| source.blame_companion(WORD_LIST, error))?;
        let ids: BTreeMap<&str, u32> = text.lines().map(str::trim_end).zip(0..).collect();
        let vocab = to_raw_value(&ids).expect("any text can be JSON");
        Ok(Self {
            file: WORD_LIST,
            model: Pieces { kind: Some("WordPiece".to_owned()), vocab, ..Pieces::default() },
            added_tokens: None,
            normalizer: Value::Null,
            pre_tokenizer: Value::Null,
            post_processor: Value::Null,
            decoder: Value::Null,
        })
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

/// The lines of `merges.txt`, as the list that `tokenizer.json` has.
fn read_merges(source: &Model) -> Result<Box<RawValue>> {
    let text = undamaged_text(source, MERGES)?;
    let merges = || text.lines().filter(|line| !line.is_empty() && !line.starts_with("#version"));
    limits::check("merges", merges().count() as u64, MAX_JSON_VALUES)
        .map_err(|error| source.blame_companion(MERGES, error))?;
    if let Some(line) = merges().find(|line| line.split(' ').count() != 2) {
        let cause =
            format!("the line \"{line:.40}\" is not two tokens with a space between; download it again");
        return Err(source.invalid(MERGES, cause));
    }
    Ok(to_raw_value(&Vec::from_iter(merges())).expect("any text can be JSON"))
}

fn undamaged_text(source: &Model, file: &str) -> Result<String> {
    let text = source.text(file)?.unwrap_or_default();
    match describe_damage(text.as_bytes()) {
        Some(damage) => Err(source.invalid(file, damage)),
        None => Ok(text),
    }
}

fn missing(source: &Model) -> Error {
    let is_other_form = |name: &str| {
        ["tokenizer.model", "sentencepiece.bpe.model", "tekken.json"].iter().any(|form| name.ends_with(form))
    };
    let message = match source.files.iter().find(|file| is_other_form(&file.name)) {
        Some(file) => format!("the model has no {TOKENIZER}, and \"{}\" is not read; {RESAVE}", file.name),
        None => format!(
            "this format needs the model's {TOKENIZER}, which is not beside its weights; choose the model's whole \
             folder or, if training saved no tokenizer, copy the tokenizer's files of the base model into it"
        ),
    };
    source.blame(ErrorKind::IncompleteModel.because(message))
}

fn check(source: &Model, file: &str, json: &RawValue, what: &str, limit: u64) -> Result<()> {
    check_json(json.get().as_bytes(), what, limit).map_err(|error| source.blame_companion(file, error))
}

/// A stage, or the stages of a `Sequence`, which lists them under `key`.
fn flatten<'a>(stage: &'a Value, key: &str) -> Vec<&'a Value> {
    match stage[key].as_array() {
        Some(inner) => inner.iter().flat_map(|stage| flatten(stage, key)).collect(),
        None if stage.is_null() => Vec::new(),
        None => vec![stage],
    }
}
