//! Tokenizers in GGUF. `tests/interop` compares llama.cpp's tokens with those of `tokenizers`.

use fewbits_model::ErrorKind::*;
use fewbits_model::Recipe;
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
