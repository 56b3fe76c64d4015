//! Reads a model's tokenizer: `tokenizer.json`, or the files that came before it.

use std::collections::BTreeMap;

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::damage::describe_damage;
use super::file_names::{MERGES, SENTENCEPIECE, TOKENIZER, TOKENIZER_CONFIG, VOCABULARY, WORD_LIST};
use super::model::Model;
use super::sentencepiece;
use super::tokenizer_class::tokenizer_class;
use super::tokenizer_parts::{Pieces, Tokenizer};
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

impl Tokenizer {
    pub fn of(source: &Model) -> Result<Self> {
        if source.has_companion(TOKENIZER) {
            Self::of_one_file(source)
        } else if source.has_companion(VOCABULARY) && source.has_companion(MERGES) {
            Self::of_vocabulary_and_merges(source)
        } else if source.has_companion(WORD_LIST) {
            Self::of_word_list(source)
        } else if let Some(file) = SENTENCEPIECE.into_iter().find(|file| source.has_companion(file)) {
            Self::of_sentencepiece(source, file)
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
        let model = Pieces { vocab, merges: Some(read_merges(source)?), ..Pieces::default() };
        Ok(Self { file: VOCABULARY, normalizer, pre_tokenizer, ..Self::new(model, Vec::new()) })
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
        let model = Pieces { kind: Some("WordPiece".to_owned()), vocab, ..Pieces::default() };
        Ok(Self { file: WORD_LIST, ..Self::new(model, Vec::new()) })
    }

    fn of_sentencepiece(source: &Model, file: &'static str) -> Result<Self> {
        let settings = source.config(TOKENIZER_CONFIG)?;
        let class = tokenizer_class(source, &settings)?;
        let bytes = source.companion(file)?.unwrap_or_default();
        match sentencepiece::read(bytes, &class, &settings)
            .map_err(|error| source.blame_companion(file, error))?
        {
            Some(tokenizer) => Ok(Self { file, ..tokenizer }),
            None => {
                Err(source
                    .unsupported(file, format_args!("it is not read for the class {class:.60}; {RESAVE}")))
            }
        }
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
    let is_other_form = |name: &str| ["spiece.model", "tekken.json"].iter().any(|form| name.ends_with(form));
    let message = match source.files.iter().find(|file| is_other_form(&file.name)) {
        Some(file) => format!("the model has no {TOKENIZER}, and \"{}\" is not read; {RESAVE}", file.name),
        None => format!(
            "this format needs the model's {TOKENIZER}, which is not beside its weights; choose the model's whole \
             folder or, if training saved no tokenizer, give the base model's id or folder with the option \"tokenizer\""
        ),
    };
    source.blame(ErrorKind::IncompleteModel.because(message))
}

fn check(source: &Model, file: &str, json: &RawValue, what: &str, limit: u64) -> Result<()> {
    // Its depth was checked with its file, and each value takes a byte.
    if json.get().len() as u64 <= limit {
        return Ok(());
    }
    check_json(json.get().as_bytes(), what, limit).map_err(|error| source.blame_companion(file, error))
}
