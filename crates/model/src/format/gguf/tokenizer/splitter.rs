//! Recognizes how a tokenizer cuts text before merging. llama.cpp has these rules compiled in, under names.

use serde_json::Value;

use super::file::Tokenizer;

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

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    ByteLevel,
    SentencePiece,
}

/// One stage of a pre-tokenizer.
#[derive(PartialEq)]
enum Cut<'a> {
    /// ByteLevel, with GPT-2's pattern.
    Words,
    /// ByteLevel, without a pattern.
    Bytes,
    Digits,
    Split(&'a str),
    Other,
}

/// One of llama.cpp's rules.
struct Rule {
    name: &'static str,
    cuts: &'static [Cut<'static>],
    /// Whether a whole word is looked up before merging.
    whole_words: bool,
}

const LLAMA3_CUTS: &[Cut<'_>] = &[Cut::Split(llama3_pattern!(r"\p{N}{1,3}")), Cut::Bytes];

const RULES: &[Rule] = &[
    Rule { name: "gpt-2", cuts: &[Cut::Words], whole_words: false },
    Rule { name: "smollm", cuts: &[Cut::Digits, Cut::Words], whole_words: false },
    Rule { name: "llama-bpe", cuts: LLAMA3_CUTS, whole_words: true },
    Rule { name: "smaug-bpe", cuts: LLAMA3_CUTS, whole_words: false },
    Rule { name: "qwen2", cuts: &[Cut::Split(llama3_pattern!(r"\p{N}")), Cut::Bytes], whole_words: false },
    Rule { name: "tekken", cuts: &[Cut::Split(TEKKEN_PATTERN), Cut::Bytes], whole_words: true },
];

impl<'a> Cut<'a> {
    fn of(stage: &'a Value) -> Self {
        let isolates = stage["behavior"] == if stage["invert"] == true { "Removed" } else { "Isolated" };
        match (stage["type"].as_str(), stage["pattern"]["Regex"].as_str()) {
            (Some("ByteLevel"), _) if stage["add_prefix_space"] == true => Self::Other,
            (Some("ByteLevel"), _) if stage["use_regex"] == false => Self::Bytes,
            (Some("ByteLevel"), _) => Self::Words,
            (Some("Digits"), _) if stage["individual_digits"] == true => Self::Digits,
            (Some("Split"), Some(pattern)) if isolates => Self::Split(pattern),
            _ => Self::Other,
        }
    }
}

pub(super) fn style(tokenizer: &Tokenizer) -> Result<Style, String> {
    match tokenizer.model.kind.as_deref().unwrap_or("BPE") {
        "BPE" if tokenizer.pre_tokenizers().iter().any(|stage| stage["type"] == "ByteLevel") => {
            Ok(Style::ByteLevel)
        }
        "BPE" if tokenizer.model.byte_fallback == Some(true) => Ok(Style::SentencePiece),
        kind => Err(format!(
            "this {kind:.20} tokenizer cannot be written as gguf, which supports byte-level BPE, and BPE in the style of \
             SentencePiece with byte fallback; choose another format"
        )),
    }
}

pub(super) fn name(tokenizer: &Tokenizer, style: Style) -> Result<&'static str, String> {
    let splitters = tokenizer.pre_tokenizers();
    let normalizers = tokenizer.normalizers();
    let name = match style {
        Style::ByteLevel if normalizers.iter().all(|stage| stage["type"] == "NFC") => {
            let cuts: Vec<_> = splitters.iter().copied().map(Cut::of).collect();
            let whole_words = tokenizer.model.ignore_merges == Some(true);
            RULES
                .iter()
                .find(|rule| rule.cuts == cuts && rule.whole_words == whole_words)
                .map(|rule| rule.name)
        }
        Style::ByteLevel => None,
        Style::SentencePiece => {
            let marks_spaces =
                |stage: &&Value| ["replacement", "prepend", "content"].iter().any(|&key| stage[key] == SPACE);
            splitters.iter().chain(&normalizers).all(marks_spaces).then_some("default")
        }
    };
    name.ok_or_else(|| {
        let kinds: Vec<_> = normalizers.iter().chain(&splitters).filter_map(|stage| stage["type"].as_str()).collect();
        let known: Vec<_> = RULES.iter().map(|rule| rule.name).collect();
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
    let prepends = |stage: &&Value| {
        stage["type"] == "Metaspace"
            && stage["prepend_scheme"] != "never"
            && stage["add_prefix_space"] != false
    };
    tokenizer.normalizers().iter().any(|stage| stage["type"] == "Prepend")
        || tokenizer.pre_tokenizers().iter().any(prepends)
}

/// Whether a text is brought into Unicode's composed form.
pub(super) fn composes(tokenizer: &Tokenizer) -> bool {
    tokenizer.normalizers().iter().any(|stage| stage["type"] == "NFC")
}
