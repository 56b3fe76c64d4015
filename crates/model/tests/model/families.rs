//! The list of families, and what is refused. `tests/interop` has llama.cpp and transformers run each family.

use std::collections::BTreeSet;

use fewbits_model::ErrorKind::*;
use fewbits_model::{Format, Recipe};
use fewbits_tiny::{ARCHITECTURES, Sizes, Tiny};
use serde_json::{Value, json};

use crate::support::*;

/// As a refusal lists them.
fn supported(format: Format) -> BTreeSet<String> {
    let error = to_format(&Tiny::new("llama").configured("model_type", "t5"), format).unwrap_err();
    error.to_string().split_once("supports ").unwrap().1.split(", ").map(str::to_owned).collect()
}

#[test]
fn the_docs_have_each_family_with_its_formats() {
    let docs =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/families.md")).unwrap();
    let table =
        docs.lines().skip_while(|line| !line.starts_with("| family |")).take_while(|line| !line.is_empty());
    let rows: Vec<Vec<&str>> = table.skip(2).map(|row| row.split(" | ").collect()).collect();
    let types = |is_wanted: fn(&[&str]) -> bool| -> BTreeSet<String> {
        let cells = rows.iter().filter(|row| is_wanted(row)).map(|row| row[1]);
        cells.flat_map(|cell| cell.split(", ")).map(|name| name.trim_matches('`').to_owned()).collect()
    };
    assert_eq!(types(|_| true), supported(Format::Gguf));
    assert_eq!(types(|row| row[2] != "no"), supported(Format::Transformers));
}

#[test]
fn each_family_has_a_tiny_model_for_parity() {
    let tiny = ARCHITECTURES.iter().map(|name| name.trim_end_matches("_text"));
    // Its text part is one of the others.
    let tiny = tiny.chain(["mistral3"]).map(str::to_owned);
    assert_eq!(BTreeSet::from_iter(tiny), supported(Format::Gguf));
}

#[test]
fn what_is_not_supported_is_refused_with_the_way_round() {
    for model_type in ["gpt_oss", "gemma3n", "gemma3n_text", "mamba2", "nemotron_h", "falcon_h1"] {
        let model = Tiny::new("llama").configured("model_type", model_type);
        assert_fails(to_gguf(&model), UnsupportedModel, &[model_type, "convert_hf_to_gguf.py"]);
        assert_fails(to_format(&model, Format::Transformers), UnsupportedModel, &["BitsAndBytesConfig"]);
    }
    let granite = || Tiny::new("granitemoehybrid");
    for hybrid in
        [granite().configured("layer_types", json!(["mamba"])), granite().configured("num_local_experts", 4)]
    {
        assert_fails(
            to_gguf(&hybrid),
            UnsupportedModel,
            &["Mamba layers or experts", "convert_hf_to_gguf.py"],
        );
    }
    let mistral4 = Tiny::new("mistral").configured("model_type", "mistral3");
    let mistral4 = mistral4.configured("text_config", json!({"model_type": "mistral4"}));
    assert_fails(to_gguf(&mistral4), UnsupportedModel, &["\"mistral4\"", "convert_hf_to_gguf.py"]);
    assert_fails(
        to_format(&Tiny::new("qwen3_moe"), Format::Transformers),
        UnsupportedModel,
        &["choose gguf"],
    );
}

#[test]
fn a_setting_that_llama_cpp_would_ignore_is_refused() {
    let [full, sliding, linear] = ["full_attention", "sliding_attention", "linear_attention"];
    let cases: [(&str, &str, Value); 12] = [
        ("gemma2", "query_pre_attn_scalar", json!(144)),
        ("gemma2", "final_logit_softcapping", Value::Null),
        ("gemma3_text", "use_bidirectional_attention", json!(true)),
        ("gemma3_text", "layer_types", json!([full, sliding, sliding, full])),
        ("gemma4_text", "hidden_activation", json!("silu")),
        ("qwen2_moe", "norm_topk_prob", json!(true)),
        ("qwen3_moe", "norm_topk_prob", json!(false)),
        ("qwen3_moe", "mlp_only_layers", json!([0])),
        ("qwen3_5_text", "layer_types", json!([linear, full, full, full])),
        ("granite", "hidden_act", json!("gelu")),
        ("bert", "position_embedding_type", json!("relative_key")),
        ("bert", "hidden_act", json!("relu")),
    ];
    for (model_type, key, value) in cases {
        let model = Tiny::sized(model_type, Sizes { layers: 4, ..Sizes::TINY });
        to_gguf(&model).unwrap();
        assert_fails(to_gguf(&model.configured(key, value)), UnsupportedModel, &[key]);
    }
}

#[test]
fn an_unknown_setting_is_named_in_each_family() {
    for model_type in ARCHITECTURES {
        let report = to_gguf(&Tiny::new(model_type).configured("new_scale", 2)).unwrap().1;
        assert_warns(&report, "new_scale");
    }
}

#[test]
fn an_encoder_has_a_default_of_its_own() {
    let types = |model_type| {
        let model = Tiny::new(model_type);
        let preset = open_tiny(&model).unwrap().0.inspect().unwrap().default_preset;
        let (file, report) = to_format(&model, Format::Gguf).unwrap();
        assert!(file == convert(&model, &Recipe::new().scheme(preset)).unwrap().0);
        let type_of = |name| {
            let tensor = report.tensors.iter().find(|tensor| tensor.stored_as.as_deref() == Some(name));
            tensor.unwrap().scheme.clone().unwrap()
        };
        format!("{preset}: {} {}", type_of("token_embd.weight"), type_of("blk.0.ffn_up.weight"))
    };
    assert_eq!(types("bert"), "q5_1_s: q4_0 q5_1");
    assert_eq!(types("xlm-roberta"), "q5_1_s: q4_0 q5_1");
    assert_eq!(types("llama"), "q4_k_m: q4_k q4_k");
}

#[test]
fn a_model_and_its_gguf_file_tell_what_they_give() {
    let reranker = with_tensor(Tiny::new("bert"), "classifier.weight", &[2, 256]);
    let reranker = with_tensor(reranker, "classifier.bias", &[2]);
    let reranker = reranker.configured("architectures", json!(["BertForSequenceClassification"]));
    let pooled =
        with_text(Tiny::new("qwen3"), "modules.json", json!([{"path": "1_Pooling", "type": "Pooling"}]));
    let pooled = with_text(pooled, "1_Pooling/config.json", json!({"pooling_mode": "lasttoken"}));
    let gives = |model: &Tiny| open_tiny(model).unwrap().0.inspect().unwrap().gives;
    for (model, expected) in [
        (Tiny::new("gemma2"), "text"),
        (Tiny::new("bert"), "embeddings"),
        (pooled, "embeddings"),
        (reranker, "scores"),
    ] {
        assert_eq!(gives(&model), Some(expected));
        assert_eq!(open(&to_gguf(&model).unwrap().0).unwrap().inspect().unwrap().gives, Some(expected));
    }
    assert_eq!(gives(&Tiny::new("llama").configured("model_type", "t5")), None);
}

#[test]
fn an_epsilon_that_would_matter_to_qwen2_vl_is_warned_of() {
    let model = Tiny::new("qwen2_vl_text").configured("rms_norm_eps", 1e-3);
    assert_only_warning(&model, Format::Gguf, &["rms_norm_eps", "for 0"]);
}
