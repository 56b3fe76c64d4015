//! What a tokenizer does that llama.cpp will not. `tests/interop` shows that each of these differences is real.

use fewbits_model::{ErrorKind, Format, Recipe};
use fewbits_tiny::{Sizes, Tiny};
use serde_json::{Map, Value, json};

use crate::support::*;

const GGUF: Format = Format::Gguf;
const TOKENIZER: &str = "tokenizer.json";
const SETTINGS: &str = "tokenizer_config.json";

fn model() -> Tiny {
    Tiny::new("llama")
}

fn frame(before: &[u32], after: &[u32]) -> Value {
    let single =
        json!([{"SpecialToken": {"id": "b"}}, {"Sequence": {"id": "A"}}, {"SpecialToken": {"id": "a"}}]);
    json!({"type": "TemplateProcessing", "single": single, "special_tokens": {"b": {"ids": before}, "a": {"ids": after}}})
}

/// It has the first `bytes` byte tokens, and puts a space before every text.
fn sentencepiece(bytes: usize) -> Tiny {
    let pieces =
        (0..bytes).map(|byte| format!("<0x{byte:02X}>")).chain(["▁", "a", "▁a", "▁▁"].map(String::from));
    let vocab: Map<_, _> = pieces.zip(0..).map(|(text, id)| (text, json!(id))).collect();
    let end = json!([{"id": vocab.len(), "content": "<|end|>", "special": true}]);
    Tiny::sized("llama", Sizes { vocabulary: vocab.len() + 1, ..Sizes::TINY })
        .with(TOKENIZER, "/model", json!({"byte_fallback": true, "vocab": vocab, "merges": ["▁ a", "▁ ▁"]}))
        .with(TOKENIZER, "/added_tokens", end)
        .with(TOKENIZER, "/pre_tokenizer", json!({"type": "Metaspace", "replacement": "▁", "split": false}))
}

#[test]
fn each_flag_of_an_added_token_is_named_from_either_file() {
    for flag in ["lstrip", "rstrip", "single_word"] {
        let in_file = model().with(TOKENIZER, &format!("/added_tokens/0/{flag}"), true);
        let in_config = model().with(
            SETTINGS,
            "/added_tokens_decoder",
            json!({"19": {"content": "<|end|>", flag: true}}),
        );
        for model in [in_file, in_config] {
            assert_only_warning(&model, GGUF, &[flag, "<|end|>"]);
        }
    }
    let normalized = |model: Tiny| model.with(TOKENIZER, "/added_tokens/0/normalized", true);
    assert_quiet(&normalized(model()), GGUF);
    assert_quiet(&normalized(sentencepiece(256)), GGUF);
    let prepends =
        sentencepiece(256).with(TOKENIZER, "/normalizer", json!({"type": "Prepend", "prepend": "▁"}));
    assert_only_warning(&normalized(prepends), GGUF, &["normalized", "<|end|>"]);
}

#[test]
fn the_space_in_front_is_that_of_transformers() {
    let prefix = |model: &Tiny| gguf_keys(model, ["tokenizer.ggml.add_space_prefix"]);
    let scheme = |scheme| sentencepiece(256).with(TOKENIZER, "/pre_tokenizer/prepend_scheme", scheme);
    assert_quiet(&scheme("always"), GGUF);
    assert_quiet(&scheme("never"), GGUF);
    assert_only_warning(&scheme("first"), GGUF, &["after each special token"]);

    let by_class = || scheme("always").with(SETTINGS, "/tokenizer_class", "LlamaTokenizerFast");
    assert_only_warning(&by_class(), GGUF, &["\"legacy\" is false"]);
    assert_quiet(&by_class().with(SETTINGS, "/legacy", true), GGUF);
    assert_eq!(prefix(&by_class().with(SETTINGS, "/add_prefix_space", false)), ["false"]);
    assert_eq!([prefix(&by_class()), prefix(&scheme("never"))], [["true"], ["false"]]);
}

#[test]
fn without_byte_tokens_llama_cpp_would_abort() {
    assert_fails(to_gguf(&sentencepiece(8)), ErrorKind::UnsupportedModel, &[TOKENIZER, "no byte tokens"]);
    assert_only_warning(&sentencepiece(8), Format::Transformers, &["no byte tokens"]);
    assert_quiet(&sentencepiece(256), Format::Transformers);
    assert_only_warning(&sentencepiece(128), GGUF, &["abort", "<0x80>"]);
    assert_quiet(&sentencepiece(0xf5), GGUF);
}

#[test]
fn other_steps_and_settings_are_named() {
    let squeezes = json!({"type": "Replace", "pattern": {"Regex": " +"}, "content": "▁"});
    for (model, words) in [
        (sentencepiece(256).with(TOKENIZER, "/pre_tokenizer/split", true), "cuts a text at each space"),
        (sentencepiece(256).with(TOKENIZER, "/model/merges", json!(["▁ ▁"])), "will make them: \"▁a\""),
        (sentencepiece(256).with(TOKENIZER, "/model/ignore_merges", true), "ignore_merges"),
        (sentencepiece(256).with(TOKENIZER, "/normalizer", squeezes), "\"Replace\""),
        (model().with(TOKENIZER, "/model/dropout", 0.1), "\"dropout\""),
        (model().with(TOKENIZER, "/decoder", json!({"type": "WordPiece"})), "\"WordPiece\""),
        (model().with(SETTINGS, "/split_special_tokens", true), "split_special_tokens"),
        (model().with(SETTINGS, "/do_lower_case", true), "do_lower_case"),
        (
            model().with(SETTINGS, "/tokenizer_class", "GPT2Tokenizer").with(
                SETTINGS,
                "/add_prefix_space",
                true,
            ),
            "a space",
        ),
        (
            model().with(SETTINGS, "/bos_token", "<|end|>").with(SETTINGS, "/add_bos_token", true),
            "transformers 5",
        ),
        (model().with(TOKENIZER, "/post_processor", frame(&[19, 3], &[])), "2 tokens before"),
        (model().with(TOKENIZER, "/post_processor", frame(&[], &[19])), "will abort"),
    ] {
        assert_only_warning(&model, GGUF, &[words]);
    }
    let lowercase = model().with(TOKENIZER, "/normalizer", json!({"type": "Lowercase"}));
    assert_warns(
        &convert(&lowercase, &Recipe::new().scheme("q8_0").pre_tokenizer("gpt-2")).unwrap().1,
        "\"Lowercase\"",
    );
    let suffixed = model().with(TOKENIZER, "/model/end_of_word_suffix", "</w>");
    assert_fails(to_gguf(&suffixed), ErrorKind::UnsupportedModel, &["ends of words"]);
}

#[test]
fn the_frame_is_the_ids_that_the_post_processor_gives() {
    let names =
        ["bos_token_id", "add_bos_token", "add_eos_token"].map(|name| format!("tokenizer.ggml.{name}"));
    let keys = |step| {
        gguf_keys(&model().with(TOKENIZER, "/post_processor", step), names.each_ref().map(String::as_str))
    };
    assert_eq!(keys(frame(&[7], &[])), ["7", "true", "false"]);
    assert_eq!(
        keys(json!({"type": "RobertaProcessing", "cls": ["4", 3], "sep": ["<|end|>", 19]})),
        ["3", "true", "true"]
    );
}

#[test]
fn every_end_token_is_listed_and_those_past_three_are_named() {
    let ending = |ids| model().with("generation_config.json", "/eos_token_id", ids);
    assert_eq!(gguf_keys(&model(), ["tokenizer.ggml.eos_token_ids"]), [""]);
    assert_eq!(gguf_keys(&ending(json!([19, 4])), ["tokenizer.ggml.eos_token_ids"]), ["[2 values]"]);
    assert_quiet(&ending(json!([3, 4])), GGUF);
    assert_only_warning(&ending(json!([3, 4, 5])), GGUF, &["stop words: \"6\""]);
}
