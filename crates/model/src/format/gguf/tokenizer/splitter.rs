//! Recognizes how a tokenizer cuts text before merging. llama.cpp has these rules compiled in, under names.

use serde_json::Value;

use super::{Style, Tokenizer, steps};

const SPACE: &str = "\u{2581}";

macro_rules! llama3_pattern {
    ($digits:literal) => {
        concat!(
            r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|",
            $digits,
            r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
        )
    };
}

const TEKKEN_PATTERN: &str = concat!(
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|",
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|",
    r"\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
);

#[derive(PartialEq)]
enum Step<'a> {
    /// ByteLevel, with GPT-2's pattern.
    Words,
    /// ByteLevel, without a pattern.
    Bytes,
    Digits,
    Split(&'a str),
    Other,
}

/// The name, the steps, and whether a whole word is looked up before merging.
const KNOWN: &[(&str, &[Step<'_>], bool)] = &[
    ("gpt-2", &[Step::Words], false),
    ("smollm", &[Step::Digits, Step::Words], false),
    ("llama-bpe", &[Step::Split(llama3_pattern!(r"\p{N}{1,3}")), Step::Bytes], true),
    ("smaug-bpe", &[Step::Split(llama3_pattern!(r"\p{N}{1,3}")), Step::Bytes], false),
    ("qwen2", &[Step::Split(llama3_pattern!(r"\p{N}")), Step::Bytes], false),
    ("tekken", &[Step::Split(TEKKEN_PATTERN), Step::Bytes], true),
];

impl<'a> Step<'a> {
    fn of(step: &'a Value) -> Self {
        let isolates = step["behavior"] == if step["invert"] == true { "Removed" } else { "Isolated" };
        match (step["type"].as_str(), step["pattern"]["Regex"].as_str()) {
            (Some("ByteLevel"), _) if step["add_prefix_space"] == true => Self::Other,
            (Some("ByteLevel"), _) if step["use_regex"] == false => Self::Bytes,
            (Some("ByteLevel"), _) => Self::Words,
            (Some("Digits"), _) if step["individual_digits"] == true => Self::Digits,
            (Some("Split"), Some(pattern)) if isolates => Self::Split(pattern),
            _ => Self::Other,
        }
    }
}

fn splitters(tokenizer: &Tokenizer) -> Vec<&Value> {
    steps(&tokenizer.pre_tokenizer, "pretokenizers")
}

fn normalizers(tokenizer: &Tokenizer) -> Vec<&Value> {
    steps(&tokenizer.normalizer, "normalizers")
}

pub(super) fn style(tokenizer: &Tokenizer) -> Result<Style, String> {
    match tokenizer.model.kind.as_deref().unwrap_or("BPE") {
        "BPE" if splitters(tokenizer).iter().any(|step| step["type"] == "ByteLevel") => Ok(Style::ByteLevel),
        "BPE" if tokenizer.model.byte_fallback == Some(true) => Ok(Style::SentencePiece),
        kind => Err(format!(
            "this {kind:.20} tokenizer cannot be written as gguf, which supports byte-level BPE, and BPE in the style of \
             SentencePiece with byte fallback; choose another format"
        )),
    }
}

pub(super) fn name(tokenizer: &Tokenizer, style: Style) -> Result<&'static str, String> {
    let (splitters, normalizers) = (splitters(tokenizer), normalizers(tokenizer));
    let name = match style {
        Style::ByteLevel if normalizers.iter().all(|step| step["type"] == "NFC") => {
            let steps: Vec<_> = splitters.iter().copied().map(Step::of).collect();
            let whole_words = tokenizer.model.ignore_merges == Some(true);
            KNOWN.iter().find(|known| known.1 == steps && known.2 == whole_words).map(|known| known.0)
        }
        Style::ByteLevel => None,
        Style::SentencePiece => {
            let marks_spaces =
                |step: &&Value| ["replacement", "prepend", "content"].iter().any(|&key| step[key] == SPACE);
            splitters.iter().chain(&normalizers).all(marks_spaces).then_some("default")
        }
    };
    name.ok_or_else(|| {
        let kinds: Vec<_> = normalizers.iter().chain(&splitters).filter_map(|step| step["type"].as_str()).collect();
        let known: Vec<_> = KNOWN.iter().map(|known| known.0).collect();
        format!(
            "its pre-tokenizer ({:.200}) is none of the supported ones: {}; if llama.cpp has it, give its name with the \
             option \"pre-tokenizer\"",
            kinds.join(", "),
            known.join(", ")
        )
    })
}

/// Whether a text gets a space in front.
pub(super) fn adds_space(tokenizer: &Tokenizer) -> bool {
    let prepends = |step: &&Value| {
        step["type"] == "Metaspace" && step["prepend_scheme"] != "never" && step["add_prefix_space"] != false
    };
    normalizers(tokenizer).iter().any(|step| step["type"] == "Prepend")
        || splitters(tokenizer).iter().any(prepends)
}

/// Whether a text is brought into Unicode's composed form.
pub(super) fn composes(tokenizer: &Tokenizer) -> bool {
    normalizers(tokenizer).iter().any(|step| step["type"] == "NFC")
}
