//! What a tokenizer does that no key of GGUF expresses. Each is named, with what llama.cpp does in its place.

use std::collections::BTreeSet;

use serde_json::Value;

use super::merges::Merges;
use super::named::{LISTED_KEY, Named};
use super::splitter::marks_spaces;
use super::style::Style;
use super::unigram;
use super::vocabulary::Vocabulary;
use crate::base::list;
use crate::source::file_names::TOKENIZER;
use crate::source::{Config, Tokenizer, TokenizerKeys};

/// The keys of `tokenizer_config.json` that are read where they matter; those about batches, and about the files and
/// the program that saved it; and those that only shape decoded text.
const HARMLESS: [&str; 4] = [
    "*_token *_special_tokens legacy add_prefix_space tokenizer_class pretokenize_regex",
    "*max_length max_len *_side *_strategy padding truncation stride pad_to_multiple_of pad_token_type_id \
     model_input_names return_* trim_offsets *_token_id",
    "_* *_file *name_or_path *_version backend is_local local_files_only trust_remote_code fast use_fast from_slow \
     processor_class vocab_size sp_model_kwargs fix_mistral_regex unsloth* use_default_system_prompt *dtype device_map \
     cache_dir revision",
    "errors clean_up_tokenization_spaces* spaces_between_special_tokens response_schema response_template",
];

/// Only BERT's class reads these, and its successors' files keep them.
const OF_BERT: &str = "do_lower_case strip_accents tokenize_chinese_chars do_basic_tokenize";

/// The classes that take only the vocabulary from `tokenizer.json`.
const REBUILDERS: &str = "BertTokenizer CodeLlamaTokenizer GemmaTokenizer GPT2Tokenizer LlamaTokenizer Qwen2Tokenizer \
    Qwen3_5Tokenizer RobertaTokenizer XLMRobertaTokenizer";

/// No real piece is longer, and to try each cut of one takes the square of its length.
const LONGEST_PIECE: usize = 256;

pub(super) fn of_settings(settings: &Config<'_>, style: Style, keys: &mut TokenizerKeys) {
    let of_style = if matches!(style, Style::WordPiece | Style::Unigram) { OF_BERT } else { "" };
    let mut lost = settings.unread(&[&HARMLESS[..], &[of_style]].concat());
    // This one is not harmless, though its name looks so.
    let key = "split_special_tokens";
    lost.extend((settings.get(key) == Some(&Value::Bool(true))).then_some(key));
    keys.warnings.extend(settings.lost_warning(lost));
}

/// Where llama.cpp's rule of this name is not quite the one that it stands for.
pub(super) fn of_rule(name: &str, composes: bool, keys: &mut TokenizerKeys) {
    // This rule is made for the scripts with combining marks, in which both forms of a letter are common.
    if name == "qwen35" && composes {
        keys.warn(
            "the tokenizer joins a letter and a separate accent into one character (NFC), and llama.cpp build 9222 does \
             not, so it gives other tokens for text in that form",
        );
    }
    if ["tekken", "gpt-4o"].contains(&name) {
        keys.warn(format!(
            "llama.cpp's pre-tokenizer {name} does not keep combining marks with their letters, so it gives other tokens \
             for Devanagari, Thai and similar scripts"
        ));
    }
}

/// The steps before and after the cutting. Those of the pre-tokenizer are recognized, or the user has named them.
pub(super) fn of_steps(tokenizer: &Tokenizer, style: Style, class: &str, keys: &mut TokenizerKeys) {
    let decoders: &[&str] = match style {
        Style::ByteLevel => &["ByteLevel"],
        Style::WordPiece => &["WordPiece"],
        _ => &["Replace", "ByteFallback", "Fuse", "Strip", "Metaspace"],
    };
    let framers = ["ByteLevel", "TemplateProcessing", "BertProcessing", "RobertaProcessing"];
    let is_among = |step: &Value, kinds: &[&str]| kinds.iter().any(|&kind| step["type"] == kind);
    let drops_spaces = unigram::drops_spaces(tokenizer, class);
    let is_applied = |step: &Value| match style {
        _ if step["type"] == "NFC" => true,
        Style::ByteLevel => false,
        Style::SentencePiece | Style::Gemma4 => marks_spaces(step),
        Style::WordPiece => step["type"] == "BertNormalizer",
        Style::Unigram => {
            marks_spaces(step) || step["type"] == "Precompiled" || drops_spaces && unigram::squeezes(step)
        }
    };

    let mut steps = tokenizer.normalizers();
    steps.retain(|step| !is_applied(step));
    steps.extend(tokenizer.post_processors().into_iter().filter(|step| !is_among(step, &framers)));
    steps.extend(tokenizer.decoders().into_iter().filter(|step| !is_among(step, decoders)));
    let mut lost: Vec<&str> = steps.iter().map(|step| step["type"].as_str().unwrap_or("unnamed")).collect();
    lost.extend((tokenizer.model.dropout > Some(0.0)).then_some("dropout"));
    if !lost.is_empty() {
        keys.warn(format!(
            "llama.cpp leaves out these steps of the tokenizer, and so gives other tokens or text: {}",
            list(lost)
        ));
    }
    if tokenizer.model.ignore_merges == Some(true) && style.has_byte_tokens() {
        keys.warn(
            "the tokenizer looks a whole word up before it merges (ignore_merges), and llama.cpp does not",
        );
    }
}

/// Rows without a token can mean that tokens were lost. But publishers round the number of rows up, for speed.
pub(super) fn of_rows(vocabulary: &Vocabulary, generates: bool, keys: &mut TokenizerKeys) {
    let (rows, unused) = (vocabulary.len(), vocabulary.unused());
    let is_padding = unused <= rows / 50 && (rows % 64 == 0 || !generates);
    if unused > 0 && !is_padding {
        keys.warn(format!(
            "the token embedding has {rows} rows, of which {unused} have no token and get an unused one"
        ));
    }
}

/// These classes take their added tokens from the config's list alone, if it has one.
pub(super) fn of_class(
    tokenizer: &Tokenizer,
    settings: &Config<'_>,
    named: &Named<'_>,
    class: &str,
    keys: &mut TokenizerKeys,
) {
    let rebuilds = tokenizer.file == TOKENIZER && REBUILDERS.split(' ').any(|name| name == class);
    let Some(listed) = settings.get(LISTED_KEY).and_then(Value::as_object).filter(|_| rebuilds) else {
        return;
    };
    let with_roles = [named.standard(), named.custom(), named.further()].concat();
    let mut known: BTreeSet<&str> = listed.values().filter_map(|token| token["content"].as_str()).collect();
    known.extend(with_roles.iter().map(|token| token.content.as_str()));
    let texts = tokenizer.added_tokens.iter().flatten().map(|token| token.content.as_str());
    let unlisted: Vec<&str> = texts.filter(|text| !known.contains(text)).collect();
    if !unlisted.is_empty() {
        keys.warn(format!(
            "tokenizer.json has added tokens that \"{LISTED_KEY}\" lacks, so llama.cpp finds them in a text and \
             transformers 5 does not: {}",
            list(unlisted)
        ));
    }
}

/// These classes take only the vocabulary from their file.
pub(super) fn of_byte_level(
    tokenizer: &Tokenizer,
    settings: &Config<'_>,
    class: &str,
    keys: &mut TokenizerKeys,
) {
    let by_class = ["GPT2Tokenizer", "Qwen2Tokenizer", "Qwen3_5Tokenizer", "RobertaTokenizer"]
        .contains(&class)
        && settings.get("add_prefix_space") == Some(&Value::Bool(true));
    if by_class || tokenizer.pre_tokenizers().iter().any(|step| step["add_prefix_space"] == true) {
        keys.warn("the tokenizer puts a space before a text (add_prefix_space), and llama.cpp does not");
    }
}

/// llama.cpp spells a character that is no token in bytes, and aborts if it lacks the token for one.
pub(super) fn of_bytes(vocabulary: &Vocabulary, keys: &mut TokenizerKeys) -> Result<(), String> {
    let token_of = |byte: u8| format!("<0x{byte:02X}>");
    let has = |byte: u8| {
        vocabulary.id(&token_of(byte)).is_some()
            || byte.is_ascii() && vocabulary.id(&char::from(byte).to_string()).is_some()
    };
    let in_utf8 = (0..0xc0).chain(0xc2..=0xf4);
    let missing: Vec<u8> = in_utf8.filter(|&byte| !has(byte)).collect();
    if missing.contains(&b'\n') {
        return Err(
            "it has the steps of SentencePiece but no byte tokens such as \"<0x0A>\", so llama.cpp would abort; a \
             byte-level tokenizer that was saved again by the class LlamaTokenizer looks like this, so copy the \
             tokenizer's files of the base model"
                .to_owned(),
        );
    }
    if !missing.is_empty() {
        let tokens = list(missing.into_iter().map(token_of));
        keys.warn(format!("llama.cpp will abort on a text that needs one of these tokens, which the vocabulary lacks: {tokens}"));
    }
    Ok(())
}

/// In this style llama.cpp has no list of merges: it joins any two neighbours that make a token.
pub(super) fn of_scores(vocabulary: &Vocabulary, scores: &[Option<f32>], keys: &mut TokenizerKeys) {
    let is_piece = |text: &str| vocabulary.id(text).is_some();
    let has_halves = |text: &str| {
        text.char_indices().any(|(at, _)| at > 0 && is_piece(&text[..at]) && is_piece(&text[at..]))
    };
    let unmerged =
        vocabulary.pieces().filter(|&(id, text)| scores[id].is_none() && text.len() <= LONGEST_PIECE);
    let reachable: Vec<&str> = unmerged.map(|(_, text)| text).filter(|text| has_halves(text)).collect();
    if !reachable.is_empty() {
        keys.warn(format!(
            "no merge of the tokenizer makes these tokens, and llama.cpp will make them: {}",
            list(reachable)
        ));
    }
}

/// In Gemma 4's style llama.cpp merges each line on its own, and each run of line breaks.
pub(super) fn of_lines(merges: &Merges, keys: &mut TokenizerKeys) {
    let spans_lines = |text: &&str| text.contains('\n') && text.contains(|letter| letter != '\n');
    let spanning: Vec<&str> = merges.results().filter(spans_lines).collect();
    if !spanning.is_empty() {
        keys.warn(format!(
            "llama.cpp cuts a text at its line breaks, and so never makes these tokens: {}",
            list(spanning)
        ));
    }
}
