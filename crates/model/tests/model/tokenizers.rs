//! Tokenizers in GGUF. `tests/interop` compares llama.cpp's tokens with those of `tokenizers`.

use fewbits_model::ErrorKind::*;
use fewbits_model::{Format, Recipe};
use fewbits_tiny::Tiny;
use serde_json::{Value, json};

use crate::support::*;

const TOKENIZER: &str = "tokenizer.json";
const SETTINGS: &str = "tokenizer_config.json";

fn model() -> Tiny {
    Tiny::new("gpt2")
}

fn keys<const N: usize>(model: &Tiny, names: [&str; N]) -> [String; N] {
    let file = to_gguf(model).unwrap().0;
    names.map(|name| key(&file, &format!("tokenizer.{name}")).unwrap_or_default())
}

#[test]
fn merges_are_read_in_both_spellings_and_are_required() {
    let with_merges = |merges: Value| to_gguf(&model().with(TOKENIZER, "/model/merges", merges));
    assert!(
        with_merges(json!([["1", "1"], ["1", " "]])).unwrap().0
            == with_merges(json!(["1 1", "1 \u{120}"])).unwrap().0
    );
    for merges in [Value::Null, json!([]), json!([["1"]])] {
        assert_fails(with_merges(merges), InvalidConfig, &[TOKENIZER, "merges"]);
    }
}

#[test]
fn there_is_one_token_for_each_row_of_the_embedding() {
    let (file, report) = to_gguf(&with_tensor(model(), "wte.weight", &[22, 256])).unwrap();
    assert_warns(&report, "22 rows, of which 2 have no token");
    assert!(file.windows(7).any(|bytes| bytes == b"[PAD21]"));
    assert_eq!(key(&file, "tokenizer.ggml.tokens").unwrap(), "[22 values]");

    let short = with_tensor(model(), "wte.weight", &[19, 256]);
    assert_fails(to_gguf(&short), InvalidConfig, &["\"<|end|>\" has the id 19", "only 19 rows"]);
    let twice = model().with(TOKENIZER, "/added_tokens/0/content", "1");
    assert_fails(to_gguf(&twice), InvalidConfig, &["ids 0 and 19"]);
}

#[test]
fn an_unknown_pre_tokenizer_is_refused_unless_it_is_named() {
    let split = json!({"type": "Split", "pattern": {"Regex": "\\p{L}+"}, "behavior": "Isolated"});
    let steps =
        json!({"type": "Sequence", "pretokenizers": [split, {"type": "ByteLevel", "use_regex": false}]});
    let unknown = model().with(TOKENIZER, "/pre_tokenizer", steps);
    assert_fails(
        to_gguf(&unknown),
        UnsupportedModel,
        &["Split, ByteLevel", "gpt-2, smollm", "\"pre-tokenizer\""],
    );
    let named = convert(&unknown, &Recipe::new().scheme("q8_0").pre_tokenizer("falcon")).unwrap().0;
    assert_eq!(key(&named, "tokenizer.ggml.pre").unwrap(), "falcon");

    let lowercase = model().with(TOKENIZER, "/normalizer", json!({"type": "Lowercase"}));
    assert_fails(to_gguf(&lowercase), UnsupportedModel, &["Lowercase"]);
    assert_fails(to_gguf(&model().with(TOKENIZER, "/model/type", "Unigram")), UnsupportedModel, &["Unigram"]);
    assert_fails(to_gguf(&without(model(), TOKENIZER)), IncompleteModel, &[TOKENIZER]);
}

#[test]
fn special_tokens_come_by_name_and_else_by_id() {
    let ids = ["ggml.bos_token_id", "ggml.eos_token_id", "ggml.eot_token_id", "ggml.add_bos_token"];
    assert_eq!(keys(&model(), ids), ["19", "19", "", "false"]);
    let named =
        model().with(SETTINGS, "/bos_token", json!({"content": "3"})).with(SETTINGS, "/add_bos_token", true);
    assert_eq!(keys(&named.configured("bos_token_id", 7), ids), ["2", "19", "", "true"]);
    let listed = without(model(), SETTINGS).configured("eos_token_id", json!([5, 500, 6]));
    assert_eq!(keys(&listed, ids), ["5", "5", "6", "false"]);
    let mapped = model().with("special_tokens_map.json", "/eos_token", "3");
    assert_eq!(keys(&mapped, ["ggml.eos_token_id"]), ["2"]);
    assert_eq!(
        keys(&mapped.with(SETTINGS, "/added_tokens_decoder", json!({})), ["ggml.eos_token_id"]),
        ["19"]
    );
    assert_warns(&to_gguf(&without(model(), SETTINGS)).unwrap().1, "no end token");
}

#[test]
fn the_chat_template_is_carried_over_or_missed() {
    let names = ["chat_template", "chat_template.tool_use"];
    assert_eq!(keys(&model(), names), ["{{ messages }}", ""]);
    let several = json!([{"name": "tool-use", "template": "b"}, {"name": "default", "template": "a"}]);
    assert_eq!(keys(&model().with(SETTINGS, "/chat_template", several), names), ["a", "b"]);
    let mut separate = model();
    separate.texts.insert("chat_template.jinja".to_owned(), "\u{feff}a\r\nb".to_owned());
    assert_eq!(keys(&separate, names), ["a\nb", ""]);
    assert_warns(
        &to_gguf(&model().with(SETTINGS, "/chat_template", Value::Null)).unwrap().1,
        "no chat template",
    );
}

#[test]
fn files_as_editors_and_python_save_them_give_the_same_bytes() {
    let mut saved = model();
    for text in saved.texts.values_mut() {
        *text = format!("\u{feff}{{\r\n\"limit\": Infinity,\r\n{}\r\n", &text[1..]);
    }
    assert!(to_gguf(&saved).unwrap().0 == to_gguf(&model()).unwrap().0);
    saved.texts.insert(TOKENIZER.to_owned(), "version https://git-lfs.github.com/spec/v1\n".to_owned());
    assert_fails(to_gguf(&saved), InvalidConfig, &[TOKENIZER, "git lfs pull"]);
}

#[test]
fn tokens_that_only_a_config_lists_are_those_of_the_tokenizer() {
    let token =
        |id: usize, content: &str, special: bool| json!({"id": id, "content": content, "special": special});
    let wide = || with_tensor(model(), "wte.weight", &[22, 256]);
    let all = json!([token(19, "<|end|>", true), token(20, "<call>", false), token(21, "<turn>", true)]);
    let expected = to_gguf(&wide().with(TOKENIZER, "/added_tokens", all)).unwrap().0;

    let listed = json!({"21": token(0, "<turn>", true), "20": token(0, "<call>", false)});
    let older = with_text(wide(), "added_tokens.json", json!({"<turn>": 21, "<call>": 20}));
    for model in [
        wide().with(SETTINGS, "/added_tokens_decoder", listed),
        older.with("special_tokens_map.json", "/additional_special_tokens", json!(["<turn>"])),
        wide().with(SETTINGS, "/added_tokens_decoder", json!({"20": token(0, "<call>", false)})).with(
            SETTINGS,
            "/turn_token",
            "<turn>",
        ),
    ] {
        assert!(to_gguf(&model).unwrap().0 == expected);
        assert_quiet(&model, Format::Gguf);
    }

    let gap = wide().with(SETTINGS, "/added_tokens_decoder", json!({"21": token(0, "<turn>", true)}));
    assert_warns(&to_gguf(&gap).unwrap().1, "other ids than");
    assert_eq!(keys(&gap.with(SETTINGS, "/pad_token", "<turn>"), ["ggml.padding_token_id"]), ["20"]);
    assert_only_warning(&model().with(SETTINGS, "/pad_token", "[PAD]"), Format::Gguf, &["no row", "[PAD]"]);
}

#[test]
fn a_vocabulary_and_its_merges_give_the_file_that_tokenizer_json_gives() {
    let json: Value = serde_json::from_str(&model().texts[TOKENIZER]).unwrap();
    let pairs: Vec<[String; 2]> = serde_json::from_value(json["model"]["merges"].clone()).unwrap();
    let lines: Vec<String> = pairs.iter().map(|pair| pair.join(" ")).collect();
    let slow = with_text(without(model(), TOKENIZER), "vocab.json", &json["model"]["vocab"]);
    let slow = with_text(slow, "merges.txt", format!("\u{feff}#version: 0.2\r\n{}\r\n", lines.join("\r\n")));
    let slow = slow.with(SETTINGS, "/unk_token", Value::Null);
    assert!(to_gguf(&slow).unwrap().0 == to_gguf(&model()).unwrap().0);
    assert_eq!(
        keys(&slow.clone().with(SETTINGS, "/tokenizer_class", "Qwen2Tokenizer"), ["ggml.pre"]),
        ["qwen2"]
    );

    let other_class = slow.clone().with(SETTINGS, "/tokenizer_class", "CLIPTokenizer");
    assert_fails(to_gguf(&other_class), UnsupportedModel, &["vocab.json", "save_pretrained"]);
    assert_fails(
        to_gguf(&with_text(slow, "merges.txt", "1 2 3")),
        InvalidConfig,
        &["merges.txt", "\"1 2 3\""],
    );
    let sentencepiece = with_text(without(model(), TOKENIZER), "tokenizer.model", "?");
    assert_fails(
        to_gguf(&sentencepiece),
        InvalidConfig,
        &["tokenizer.model", "no whole SentencePiece model"],
    );
    let tekken = with_text(without(model(), TOKENIZER), "tekken.json", "{}");
    assert_fails(to_gguf(&tekken), IncompleteModel, &["tekken.json", "save_pretrained"]);
}
