//! Recognizes how a tokenizer cuts text before merging. llama.cpp has these rules compiled in, under names.

use serde_json::{Value, json};

use super::style::{OTHER_WAY, Style};
use crate::source::{QWEN2_PATTERN, QWEN35_PATTERN, Tokenizer};

pub(super) const SPACE: &str = "\u{2581}";

const LLAMA3_PATTERN: &str = concat!(
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|",
    r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
);

const TEKKEN_PATTERN: &str = concat!(
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|",
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|",
    r"\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
);

const GPT4O_PATTERN: &str = concat!(
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|",
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|",
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
);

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

const LLAMA3_CUTS: &[Cut<'_>] = &[Cut::Split(LLAMA3_PATTERN), Cut::Bytes];

const RULES: &[Rule] = &[
    Rule { name: "gpt-2", cuts: &[Cut::Words], whole_words: false },
    Rule { name: "smollm", cuts: &[Cut::Digits, Cut::Words], whole_words: false },
    Rule { name: "llama-bpe", cuts: LLAMA3_CUTS, whole_words: true },
    Rule { name: "smaug-bpe", cuts: LLAMA3_CUTS, whole_words: false },
    Rule { name: "qwen2", cuts: &[Cut::Split(QWEN2_PATTERN), Cut::Bytes], whole_words: false },
    Rule { name: "qwen35", cuts: &[Cut::Split(QWEN35_PATTERN), Cut::Bytes], whole_words: false },
    Rule { name: "gpt-4o", cuts: &[Cut::Split(GPT4O_PATTERN), Cut::Bytes], whole_words: false },
    Rule { name: "tekken", cuts: &[Cut::Split(TEKKEN_PATTERN), Cut::Bytes], whole_words: true },
];

/// All that its `llama-vocab.cpp` takes.
const LLAMA_CPP_NAMES: &str = "a.x-4.0 afmoe bailingmoe bailingmoe2 bloom chameleon chatglm-bpe codeshell command-r dbrx \
    deepseek-coder deepseek-llm deepseek-r1-qwen deepseek-v3 default exaone exaone-moe exaone4 f2llmv2 \
    falcon falcon-h1 falcon3 gemma4 gigachat glm4 gpt-2 gpt-4o gpt3-finnish granite-docling grok-2 \
    hunyuan hunyuan-dense jais jais-2 jina-de jina-es jina-v1-en jina-v2-code jina-v2-de jina-v2-es \
    jina-v5-nano joyai-llm kanana2 kimi-k2 kormo lfm2 llada-moe llama-bpe llama-v3 llama3 llama4 megrez \
    mellum midm-2.0 minerva-7b minicpm5 minimax-m2 modern-bert mpt olmo phi-2 pixtral poro-chat qwen2 \
    qwen35 refact roberta-bpe sarvam-moe seed-coder smaug-bpe smollm solar-open stablelm2 starcoder \
    superbpe talkie tekken tiny_aya trillion viking whitespace youtu";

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

pub(super) fn name(tokenizer: &Tokenizer, style: Style, class: &str) -> Result<&'static str, String> {
    let splitters = tokenizer.pre_tokenizers();
    let normalizers = tokenizer.normalizers();
    let name = match style {
        Style::ByteLevel => byte_level_rule(tokenizer, class),
        Style::SentencePiece | Style::Gemma4 => {
            let has_mark = |stage: &&Value| marks_spaces(stage) || stage["content"] == SPACE;
            // Gemma cuts at spaces when its normalizer has left none.
            let is_idle = |stage: &&Value| {
                stage["type"] == "Split"
                    && stage["pattern"]["String"] == " "
                    && normalizers.iter().any(replaces_spaces)
            };
            let is_plain = splitters.iter().filter(|stage| !is_idle(stage)).chain(&normalizers).all(has_mark);
            is_plain.then_some(if style == Style::Gemma4 { "gemma4" } else { "default" })
        }
        Style::WordPiece => {
            let is_bert = matches!(splitters[..], [stage] if stage["type"] == "BertPreTokenizer");
            (is_bert || class == "BertTokenizer").then_some("default")
        }
        Style::Unigram => {
            let is_plain = |stage: &&Value| marks_spaces(stage) || stage["type"] == "WhitespaceSplit";
            splitters.iter().all(is_plain).then_some("default")
        }
    };
    name.ok_or_else(|| {
        let kinds: Vec<_> = normalizers.iter().chain(&splitters).filter_map(|stage| stage["type"].as_str()).collect();
        let kinds = kinds.join(", ");
        match style {
            Style::WordPiece | Style::Unigram => format!(
                "its pre-tokenizer ({kinds:.200}) is not the one that llama.cpp has for a {} model; {OTHER_WAY}",
                tokenizer.model.kind()
            ),
            _ => format!(
                "its pre-tokenizer ({kinds:.200}) is none of the supported ones: {}; if llama.cpp has it, give its name \
                 with the option \"pre-tokenizer\"",
                rule_names()
            ),
        }
    })
}

fn byte_level_rule(tokenizer: &Tokenizer, class: &str) -> Option<&'static str> {
    if tokenizer.normalizers().iter().any(|stage| stage["type"] != "NFC") {
        return None;
    }
    let cuts: Vec<_> = tokenizer.pre_tokenizers().into_iter().map(Cut::of).collect();
    let whole_words = tokenizer.model.ignore_merges == Some(true);
    let rule = RULES.iter().find(|rule| rule.cuts == cuts && rule.whole_words == whole_words)?;
    // Qwen3.5's files name Qwen2's class, which saves its own pattern in place of the one that the model knows.
    Some(if rule.name == "qwen2" && class == "Qwen3_5Tokenizer" { "qwen35" } else { rule.name })
}

fn replaces_spaces(stage: &&Value) -> bool {
    stage["content"] == SPACE && stage["pattern"]["String"] == " "
}

/// Whether a step does nothing but write spaces as SentencePiece does, or put one in front.
pub(super) fn marks_spaces(stage: &Value) -> bool {
    replaces_spaces(&stage) || stage["replacement"] == SPACE || stage["prepend"] == SPACE
}

/// The names of llama.cpp's pre-tokenizers, for [`Recipe::pre_tokenizer`](crate::Recipe::pre_tokenizer). Those that
/// are recognized without being named come first.
pub fn pre_tokenizers() -> impl Iterator<Item = &'static str> {
    let is_recognized = |name: &&str| RULES.iter().any(|rule| rule.name == *name);
    let others = LLAMA_CPP_NAMES.split(' ').filter(move |name| !is_recognized(name));
    RULES.iter().map(|rule| rule.name).chain(others)
}

/// The pre-tokenizer of `tokenizer.json` for one of llama.cpp's names, and whether it looks whole words up.
pub(crate) fn cutting_of(name: &str) -> (Value, bool) {
    let name = if name == "dbrx" { "smaug-bpe" } else { name };
    let rule = RULES.iter().find(|rule| rule.name == name).unwrap_or(&RULES[0]);
    let stage = |cut: &Cut<'_>| match cut {
        Cut::Digits => json!({"type": "Digits", "individual_digits": true}),
        Cut::Split(pattern) => {
            json!({"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false})
        }
        _ => {
            json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": *cut == Cut::Words})
        }
    };
    (
        json!({"type": "Sequence", "pretokenizers": Vec::from_iter(rule.cuts.iter().map(stage))}),
        rule.whole_words,
    )
}

/// For a name that the user has given.
pub(crate) fn unknown_name_warning(name: &str) -> Option<String> {
    (!pre_tokenizers().any(|known| known == name)).then(|| {
        format!(
            "llama.cpp has no pre-tokenizer \"{name:.60}\", unless it is a recent one, and does not load a file that \
             names it; the usual ones are {}",
            rule_names()
        )
    })
}

fn rule_names() -> String {
    Vec::from_iter(RULES.iter().map(|rule| rule.name)).join(", ")
}

/// Whether a text is brought into Unicode's composed form.
pub(super) fn composes(tokenizer: &Tokenizer) -> bool {
    tokenizer.normalizers().iter().any(|stage| stage["type"] == "NFC")
}
