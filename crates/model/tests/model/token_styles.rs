//! The tokenizers of Gemma, Phi-3, Qwen3.5, BERT and XLM-R. `tests/interop` holds their ids against llama.cpp's.

use fewbits_model::{ErrorKind, Format, Recipe};
use fewbits_tiny::{Sizes, Tiny};
use serde_json::{Map, Value, json};

use crate::support::*;

const GGUF: Format = Format::Gguf;
const TOKENIZER: &str = "tokenizer.json";
const SETTINGS: &str = "tokenizer_config.json";

/// A trie of one unit, and one empty text.
const CHARACTER_MAP: &str = "BAAAAAAAAAAA";

fn ids(pieces: &[impl AsRef<str>]) -> Map<String, Value> {
    pieces.iter().zip(0..).map(|(text, id)| (text.as_ref().to_owned(), json!(id))).collect()
}

fn llama(vocabulary: usize, tokenizer: &Value) -> Tiny {
    with_text(Tiny::sized("llama", Sizes { vocabulary, ..Sizes::TINY }), TOKENIZER, tokenizer)
}

/// With Gemma's steps. The `special` tokens come first, and the last of them ends a text.
fn gemma(special: &[&str]) -> Tiny {
    let bytes = (0..=255).map(|byte| format!("<0x{byte:02X}>"));
    let words = ["▁", "a", "\n", "▁a", "▁▁"].map(String::from);
    let pieces: Vec<_> = special.iter().map(|&text| text.to_owned()).chain(bytes).chain(words).collect();
    let added = special.iter().zip(0..).map(|(text, id)| json!({"id": id, "content": text, "special": true}));
    let tokenizer = json!({
        "added_tokens": Vec::from_iter(added),
        "normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
        "pre_tokenizer": {"type": "Split", "pattern": {"String": " "}, "behavior": "MergedWithPrevious"},
        "model": {"byte_fallback": true, "vocab": ids(&pieces), "merges": ["▁ ▁", "▁ a"]},
    });
    llama(pieces.len(), &tokenizer).with(SETTINGS, "/eos_token", *special.last().unwrap())
}

fn adding(model: Tiny, token: Value) -> Tiny {
    let mut tokenizer: Value = serde_json::from_str(&model.texts[TOKENIZER]).unwrap();
    tokenizer["added_tokens"].as_array_mut().unwrap().push(token);
    with_text(model, TOKENIZER, tokenizer)
}

/// A model that pools, and so needs no template and may end each text with a token.
fn embedder(vocabulary: usize, tokenizer: &Value, settings: &Value) -> Tiny {
    let model = with_text(llama(vocabulary, tokenizer), SETTINGS, settings);
    let model = with_text(model, "modules.json", json!([{"path": "1_Pooling", "type": "Pooling"}]));
    with_text(model, "1_Pooling/config.json", "{}")
}

/// As the oldest files have it, without a type.
fn bert(words: &[&str]) -> Tiny {
    let pieces = [&["[PAD]", "[UNK]", "[CLS]", "[SEP]"], words].concat();
    let tokenizer = json!({
        "added_tokens": [],
        "normalizer": {"type": "BertNormalizer", "lowercase": true, "handle_chinese_chars": true},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "vocab": ids(&pieces)},
    });
    embedder(
        pieces.len(),
        &tokenizer,
        &json!({"tokenizer_class": "BertTokenizer", "do_basic_tokenize": true}),
    )
}

fn xlm_roberta() -> Tiny {
    let vocab = json!([["<s>", 0], ["<pad>", 0], ["</s>", 0], ["<unk>", 0], ["▁a", -1.5], ["<mask>", 0]]);
    let tokenizer = json!({
        "added_tokens": [{"id": 5, "content": "<mask>", "special": true, "lstrip": true}],
        "normalizer": {"type": "Precompiled", "precompiled_charsmap": CHARACTER_MAP},
        "pre_tokenizer": {"pretokenizers": [{"type": "WhitespaceSplit"}, {"type": "Metaspace", "replacement": "▁"}]},
        "model": {"unk_id": 3, "vocab": vocab},
    });
    embedder(6, &tokenizer, &json!({"tokenizer_class": "XLMRobertaTokenizerFast", "do_lower_case": true}))
}

fn keys<const N: usize>(model: &Tiny, names: [&str; N]) -> [String; N] {
    let file = to_gguf(model).unwrap().0;
    names.map(|name| key(&file, &format!("tokenizer.ggml.{name}")).unwrap_or_default())
}

/// Whether an array in the file has these texts in a row.
fn has_texts(model: &Tiny, texts: &[&str]) -> bool {
    let encode = |text: &&str| [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat();
    let wanted: Vec<u8> = texts.iter().flat_map(encode).collect();
    to_gguf(model).unwrap().0.windows(wanted.len()).any(|bytes| bytes == wanted)
}

#[test]
fn gemma_3_is_quiet_with_its_runs_of_spaces_and_its_token_without_a_row() {
    let model = gemma(&["<end_of_turn>", "<eos>"]);
    let model = adding(model, json!({"id": 262, "content": "▁▁", "special": false, "normalized": false}));
    let model = adding(model, json!({"id": 263, "content": "<image_soft_token>", "special": true}));
    for format in RUNTIME_FORMATS {
        assert_quiet(&model, format);
    }
    assert!(has_texts(&model, &["▁a", "▁▁"]));
    let names = ["model", "add_space_prefix", "eos_token_id", "eos_token_ids"];
    assert_eq!(keys(&model, names), ["llama", "false", "1", "[2 values]"]);

    let really_cuts = model.with(TOKENIZER, "/normalizer", Value::Null);
    assert_fails(to_gguf(&really_cuts), ErrorKind::UnsupportedModel, &["Split"]);
}

#[test]
fn gemma_4_keeps_its_merges_and_always_starts_with_its_first_token() {
    let model = gemma(&["<bos>", "<|turn>", "<eos>"]).with(SETTINGS, "/tokenizer_class", "GemmaTokenizer");
    let names = ["model", "merges", "bos_token_id", "add_bos_token"];
    assert_eq!(keys(&model, names), ["gemma4", "[2 values]", "0", "true"]);
    assert_only_warning(&model, GGUF, &["first token before every text"]);
    let tuned = model.with(SETTINGS, "/chat_template", "{{ bos_token }}");
    assert_quiet(&tuned, GGUF);
    assert_only_warning(&tuned.with(TOKENIZER, "/model/merges", json!(["a \n"])), GGUF, &["line breaks"]);
}

#[test]
fn phi_3_gets_the_name_by_which_llama_cpp_drops_spaces() {
    let stripping = |special: &[&str]| {
        let strips = |model: Tiny, id| model.with(TOKENIZER, &format!("/added_tokens/{id}/rstrip"), true);
        (0..2).fold(gemma(special), strips)
    };
    let model = stripping(&["<|assistant|>", "</s>", "<unk>", "<s>", "<|endoftext|>"]);
    assert_quiet(&model, GGUF);
    assert_eq!(gguf_keys(&model, ["general.name"]), ["tiny (Phi-3)"]);
    let named = |name| convert(&model, &Recipe::new().scheme("q8_0").name(name)).unwrap().1;
    assert_eq!(named("my-phi3").warnings, [""; 0]);
    assert_warns(&named("mine"), "keep that in the new name");

    let extended = stripping(&["<|assistant|>", "</s>", "<unk>", "<s>", "<|endoftext|>", "<call>"]);
    assert_only_warning(&extended, GGUF, &["as after Phi-3's own", "<call>"]);
    let would_not_load = stripping(&["<|assistant|>", "<|end|>", "<|endoftext|>"]);
    assert_only_warning(&would_not_load, GGUF, &["rstrip", "<|assistant|>"]);
    assert_eq!(gguf_keys(&would_not_load, ["general.name"]), ["tiny"]);
}

#[test]
fn the_class_of_qwen3_5_counts_marks_as_letters_whatever_pattern_was_saved() {
    let pattern = concat!(
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}|",
        r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    );
    let split = json!({"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"});
    let steps = json!({"pretokenizers": [split, {"type": "ByteLevel", "use_regex": false}]});
    let model = Tiny::new("llama").with(TOKENIZER, "/pre_tokenizer", steps);
    assert_eq!(keys(&model, ["pre"]), ["qwen2"]);
    let model = model.with(SETTINGS, "/tokenizer_class", "Qwen3_5Tokenizer");
    assert_eq!(keys(&model, ["pre"]), ["qwen35"]);
    assert_quiet(&model.with(SETTINGS, "/pretokenize_regex", pattern), GGUF);
}

#[test]
fn rows_that_round_the_embedding_up_are_no_cause_for_a_warning() {
    let padded = |tokens, rows| {
        let model = Tiny::sized("gpt2", Sizes { vocabulary: tokens, ..Sizes::TINY });
        with_tensor(model, "wte.weight", &[rows, 256])
    };
    assert_quiet(&padded(126, 128), GGUF);
    assert_only_warning(&padded(126, 127), GGUF, &["1 have no token"]);
    assert_only_warning(&padded(100, 128), GGUF, &["28 have no token"]);
}

#[test]
fn word_pieces_are_marked_where_they_start_a_word() {
    let model = bert(&["play", "##ing", "ing", "##", "##▁", "▁"]);
    assert_quiet(&model, GGUF);
    assert!(has_texts(&model, &["[SEP]", "▁play", "ing", "▁ing", "##", "##▁", "▁▁"]));
    let names = ["model", "bos_token_id", "seperator_token_id", "unknown_token_id", "add_sep_token"];
    assert_eq!(keys(&model, names), ["bert", "2", "3", "1", "false"]);

    let added = adding(model, json!({"id": 6, "content": "ing", "normalized": true}));
    assert!(has_texts(&added, &["▁play", "##ing", "ing"]));
    assert_only_warning(&added, GGUF, &["upper and lower case", "\"ing\""]);
}

#[test]
fn what_llama_cpp_has_built_in_for_bert_is_held_against_the_class_or_else_the_file() {
    let set = |key: &str| bert(&["a"]).with(SETTINGS, &format!("/{key}"), false);
    let by_file = |model: Tiny| model.with(SETTINGS, "/tokenizer_class", "TokenizersBackend");
    let frame = json!({"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]});
    let framed = by_file(set("do_lower_case")).with(TOKENIZER, "/post_processor", frame);
    assert_quiet(&framed, GGUF);
    assert_eq!(keys(&set("do_lower_case"), ["normalizer.lowercase"]), ["false"]);
    let unframed = by_file(bert(&["a"])).with(SETTINGS, "/cls_token", "[CLS]");
    for (model, words) in [
        (set("do_lower_case"), "keeps upper case and accents"),
        (set("strip_accents"), "keeps accents"),
        (set("tokenize_chinese_chars"), "Chinese"),
        (bert(&["\u{1100}"]), "Korean"),
        (framed.clone().with(TOKENIZER, "/normalizer/lowercase", false), "keeps upper case"),
        (unframed.clone().with(SETTINGS, "/sep_token", "[SEP]"), "as for BERT"),
    ] {
        assert_only_warning(&model, GGUF, &[words]);
    }
    assert_fails(to_gguf(&unframed), ErrorKind::UnsupportedModel, &["sep_token"]);
    let other_cuts = framed.with(TOKENIZER, "/pre_tokenizer/type", "Whitespace");
    assert_fails(to_gguf(&other_cuts), ErrorKind::UnsupportedModel, &["Whitespace", "WordPiece"]);
}

#[test]
fn a_list_of_words_gives_the_file_that_tokenizer_json_gives() {
    let model = bert(&["play", "##ing"]);
    let listed = |text| with_text(without(model.clone(), TOKENIZER), "vocab.txt", text);
    let whole = listed("[PAD]\r\n[UNK]\r\n[CLS]\r\n[SEP]\r\nplay\r\n##ing\r\n");
    assert!(to_gguf(&whole).unwrap().0 == to_gguf(&model).unwrap().0);
    let japanese = whole.with(SETTINGS, "/tokenizer_class", "BertJapaneseTokenizer");
    assert_fails(to_gguf(&japanese), ErrorKind::UnsupportedModel, &["vocab.txt", "save_pretrained"]);
    assert_fails(to_gguf(&listed("404: Not Found")), ErrorKind::InvalidConfig, &["vocab.txt", "download"]);
}

#[test]
fn a_unigram_model_brings_its_scores_and_its_map() {
    let model = xlm_roberta();
    assert_quiet(&model, GGUF);
    let names = ["model", "scores", "precompiled_charsmap", "remove_extra_whitespaces", "add_sep_token"];
    assert_eq!(keys(&model, names), ["t5", "[6 values]", "[9 values]", "true", "true"]);

    let with_map = |map: &str| xlm_roberta().with(TOKENIZER, "/normalizer/precompiled_charsmap", map);
    for damaged in ["?", "AAAA", "BAAAAAAAAAA=", "BAAAAAAAAAAB"] {
        assert_fails(to_gguf(&with_map(damaged)), ErrorKind::InvalidConfig, &["precompiled_charsmap"]);
    }
    let lowercases = json!({"normalizers": [{"type": "Lowercase"}, {"precompiled_charsmap": CHARACTER_MAP}]});
    for (model, words) in [
        (with_map(""), "line break"),
        (xlm_roberta().with(TOKENIZER, "/model/byte_fallback", true), "byte_fallback"),
        (xlm_roberta().with(SETTINGS, "/add_prefix_space", false), "add_prefix_space"),
        (xlm_roberta().with(TOKENIZER, "/normalizer", lowercases), "\"Lowercase\""),
    ] {
        assert_only_warning(&model, GGUF, &[words]);
    }
}
