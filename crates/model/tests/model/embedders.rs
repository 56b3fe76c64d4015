//! Models of sentence-transformers.

use fewbits_model::{ErrorKind, Format};
use fewbits_tiny::Tiny;
use serde_json::{Value, json};

use crate::support::*;

const POOLING: &str = "1_Pooling/config.json";

/// It has neither a head nor a chat template, and its tokenizer ends each text.
fn embedder(later_steps: &[&str], pooling: Value) -> Tiny {
    let paths = ["", "1_Pooling"].iter().chain(later_steps);
    let step = |path: &&str| json!({"path": path, "type": format!("a.b.{}", path.get(2..).unwrap_or("Transformer"))});
    let single = json!([{"Sequence": {"id": "A"}}, {"SpecialToken": {"id": "end"}}]);
    let frame =
        json!({"type": "TemplateProcessing", "single": single, "special_tokens": {"end": {"ids": [19]}}});
    let model = without(Tiny::new("qwen3"), "lm_head.weight")
        .configured("tie_word_embeddings", false)
        .with("tokenizer_config.json", "/chat_template", Value::Null)
        .with("tokenizer.json", "/post_processor", frame);
    with_text(with_text(model, "modules.json", Value::from_iter(paths.map(step))), POOLING, pooling)
}

#[test]
fn each_way_to_pool_is_written_or_named() {
    for (pooling, number) in [
        (json!({"pooling_mode_mean_tokens": true, "word_embedding_dimension": 256}), "1"),
        (json!({"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false}), "2"),
        (json!({"pooling_mode_lasttoken": true, "include_prompt": true}), "3"),
        (json!({"pooling_mode": "lasttoken"}), "3"),
        (json!({"pooling_mode": ["cls"]}), "2"),
        (json!({}), "1"),
    ] {
        let model = embedder(&["2_Normalize"], pooling);
        assert_eq!(
            gguf_keys(&model, ["qwen3.pooling_type", "tokenizer.ggml.add_eos_token"]),
            [number, "true"]
        );
        RUNTIME_FORMATS.into_iter().for_each(|format| assert_quiet(&model, format));
    }
    for (pooling, words) in [
        (json!({"pooling_mode": "weightedmean"}), "cannot pool by weightedmean"),
        (json!({"pooling_mode_mean_tokens": true, "pooling_mode_max_tokens": true}), "by mean and max"),
        (json!({"include_prompt": false}), "tokens of a prompt"),
    ] {
        assert_only_warning(&embedder(&[], pooling), Format::Gguf, &[words]);
    }
}

#[test]
fn what_else_changes_an_embedding_is_carried_or_named() {
    let model = || embedder(&[], json!({}));
    assert_eq!(gguf_keys(&model().configured("is_causal", false), ["qwen3.attention.causal"]), ["false"]);
    let file = "config_sentence_transformers.json";
    let prompted = model().with(file, "/prompts", json!({"query": "Q: "}));
    assert_quiet(&prompted, Format::Gguf);
    assert_only_warning(
        &prompted.with(file, "/default_prompt_name", "query"),
        Format::Gguf,
        &["default_prompt_name"],
    );
    assert_only_warning(
        &model().with("sentence_bert_config.json", "/do_lower_case", true),
        Format::Gguf,
        &["do_lower_case"],
    );
    for format in RUNTIME_FORMATS {
        assert_only_warning(&without(model(), POOLING), format, &["1_Pooling/"]);
    }
}

#[test]
fn a_dense_step_is_copied_whole_and_refused_in_gguf() {
    let bare =
        with_text(embedder(&["2_Dense"], json!({})), "2_Dense/config.json", json!({"out_features": 32}));
    assert_only_warning(&bare, Format::Transformers, &["lacks", "2_Dense/"]);

    let old = with_text(bare, "2_Dense/pytorch_model.bin", "old");
    assert_eq!(checkpoint(&old)["2_Dense/pytorch_model.bin"], b"old");
    let both = with_text(old, "2_Dense/model.safetensors", "new");
    assert_quiet(&both, Format::Transformers);
    let files = checkpoint(&both);
    assert!(files["2_Dense/model.safetensors"] == b"new" && !files.contains_key("2_Dense/pytorch_model.bin"));
    assert_fails(to_gguf(&both), ErrorKind::UnsupportedModel, &["Dense", "format transformers"]);
}

#[test]
fn a_reranker_is_a_model_that_predicts_tokens() {
    let steps =
        json!([{"path": "", "type": "a.Transformer"}, {"path": "1_LogitScore", "type": "a.LogitScore"}]);
    assert_only_warning(&with_text(Tiny::new("qwen3"), "modules.json", steps), Format::Gguf, &["LogitScore"]);
}
