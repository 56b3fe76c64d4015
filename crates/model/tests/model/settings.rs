//! Each key of a model's configs is carried into GGUF, known to be harmless, or named.

use fewbits_model::{Format, Opener, Plan, Recipe};
use fewbits_tiny::{Sizes, Tiny};
use serde_json::{Value, json};

use crate::support::*;

const GGUF: Format = Format::Gguf;
const GENERATION: &str = "generation_config.json";

fn llama() -> Tiny {
    Tiny::new("llama")
}

fn with_all(model: Tiny, file: &str, keys: Value) -> Tiny {
    let keys = keys.as_object().unwrap();
    keys.iter().fold(model, |model, (key, value)| model.with(file, &format!("/{key}"), value.clone()))
}

#[test]
fn a_setting_that_nobody_has_heard_of_is_named_with_its_file() {
    for file in ["config.json", GENERATION, "tokenizer_config.json"] {
        for value in [json!(true), json!(12.5), json!("on"), json!([1]), json!({"a": 1})] {
            assert_only_warning(&llama().with(file, "/logit_twist", value), GGUF, &[file, "\"logit_twist\""]);
        }
        for off in [json!(false), json!(0), json!(""), json!([]), Value::Null] {
            assert_quiet(&llama().with(file, "/logit_twist", off), GGUF);
        }
        assert_quiet(&llama().with(file, "/logit_twist", true), Format::Transformers);
    }
    let rope = json!({"rope_type": "default", "mrope_section": [16, 24, 24]});
    assert_only_warning(&llama().configured("rope_scaling", rope), GGUF, &["mrope_section"]);
}

#[test]
fn what_ordinary_models_have_in_their_configs_is_not_named() {
    let config = json!({
        "_name_or_path": "a/b", "architectures": ["LlamaForCausalLM"], "attention_bias": false, "attention_dropout": 0.1,
        "dtype": "bfloat16", "torch_dtype": "bfloat16", "initializer_range": 0.02, "is_llama_config": true,
        "pretraining_tp": 1, "rope_interleaved": false, "transformers.js_config": {"kv_cache_dtype": {}},
        "transformers_version": "4.57.1", "unsloth_fixed": true, "unsloth_version": "2025.1", "use_cache": true,
        "pad_token_id": 2, "max_window_layers": 28, "sliding_window": 4, "layer_types": ["full_attention"],
        "predict_special_tokens": true, "id2label": {"0": "a"}, "num_beams": 1, "top_k": 50, "temperature": 1.0, "max_length": 20, "length_penalty": 1.0,
    });
    let generation =
        json!({"_from_model_config": true, "max_new_tokens": 2048, "bos_token_id": 1, "typical_p": 1.0});
    let tokenizer = json!({
        "model_max_length": 8192, "padding_side": "left", "tokenizer_class": "GPT2Tokenizer", "errors": "replace",
        "split_special_tokens": false, "backend": "tokenizers", "is_local": true, "model_input_names": ["input_ids"],
        "extra_special_tokens": {}, "clean_up_tokenization_spaces": true, "legacy": true, "vocab_size": 20,
    });
    for architecture in ["llama", "mistral", "qwen2", "qwen3"] {
        let model = with_all(Tiny::new(architecture), "config.json", config.clone());
        assert_eq!(gguf_keys(&model, ["general.sampling.top_k"]), [""]);
        let model = with_all(model, GENERATION, generation.clone());
        assert_quiet(&with_all(model, "tokenizer_config.json", tokenizer.clone()), GGUF);
    }
}

#[test]
fn the_authors_sampling_is_the_files_default() {
    let sampling = |file, keys| {
        let model = with_all(llama(), file, keys);
        assert_quiet(&model, GGUF);
        let names = ["temp", "top_k", "top_p", "min_p", "penalty_repeat", "penalty_last_n"];
        let names = names.map(|name| format!("general.sampling.{name}"));
        gguf_keys(&model, names.each_ref().map(String::as_str)).join(",")
    };
    let all =
        json!({"do_sample": true, "temperature": 0.6, "top_k": 20, "top_p": 0.8, "repetition_penalty": 1.05});
    assert_eq!(sampling(GENERATION, all.clone()), "0.6,20,0.8,0,1.05,16");
    assert_eq!(sampling("config.json", all), "0.6,20,0.8,0,1.05,16");
    assert_eq!(sampling(GENERATION, json!({"do_sample": true})), "1,50,1,0,,");
    assert_eq!(sampling(GENERATION, json!({"top_p": 0.5})), ",,0.5,,,");
    assert_eq!(sampling(GENERATION, json!({"do_sample": false, "temperature": 0.6})), "0,,,,,");
    assert_eq!(sampling("config.json", json!({"do_sample": false, "temperature": 1.0})), ",,,,,");

    for (key, value) in [
        ("num_beams", json!(4)),
        ("no_repeat_ngram_size", json!(3)),
        ("suppress_tokens", json!([1])),
        ("stop_strings", json!(["\n"])),
        ("forced_eos_token_id", json!(0)),
        ("temperature", json!("warm")),
    ] {
        assert_only_warning(&llama().with(GENERATION, &format!("/{key}"), value), GGUF, &[GENERATION, key]);
    }
}

#[test]
fn dynamic_rope_is_the_plain_one_within_the_context() {
    let dynamic = llama().configured("rope_scaling", json!({"type": "dynamic", "factor": 2}));
    assert!(to_gguf(&dynamic).unwrap().0 == to_gguf(&llama()).unwrap().0);
    assert_only_warning(&dynamic, GGUF, &["dynamic", "16 tokens"]);
}

#[test]
fn yarn_without_a_factor_stretches_to_the_context() {
    let yarn = llama()
        .configured("rope_scaling", json!({"rope_type": "yarn", "original_max_position_embeddings": 4}));
    assert_eq!(gguf_keys(&yarn, ["llama.rope.scaling.factor"]), ["4"]);
}

#[test]
fn a_window_is_named_where_transformers_uses_one() {
    let long = |name| {
        Tiny::sized(name, Sizes { layers: 2, ..Sizes::TINY }).configured("max_position_embeddings", 8192)
    };
    assert_only_warning(&long("mistral"), GGUF, &["after 4096 tokens"]);
    assert_quiet(&long("mistral").configured("sliding_window", Value::Null), GGUF);
    assert_quiet(&long("llama"), GGUF);
    assert_only_warning(&long("llama").configured("sliding_window", 8), GGUF, &["after 8 tokens"]);

    let qwen = long("qwen2").configured("sliding_window", 8);
    assert_quiet(
        &qwen.clone().configured("use_sliding_window", true).configured("max_window_layers", 2),
        GGUF,
    );
    let late = qwen.clone().configured("use_sliding_window", true).configured("max_window_layers", 1);
    let listed = qwen.configured("layer_types", json!(["full_attention", "sliding_attention"]));
    for model in [late, listed] {
        assert_only_warning(&model, GGUF, &["after 8 tokens"]);
    }
}

#[test]
fn a_default_name_does_no_harm_and_a_given_one_is_warned_of() {
    let files = llama().files();
    let contents: Vec<&[u8]> = files.iter().map(|(_, bytes)| bytes.as_slice()).collect();
    for (folder, name) in
        [("Delphi-3B", "Delphi_3B"), ("PHI3-of-phi-3é", "PHI_3-of-phi_3é"), ("phi-2", "phi-2")]
    {
        let listed =
            files.iter().map(|(name, bytes)| fewbits_model::SourceFile::new(name, bytes.len() as u64));
        let model =
            Opener::folder(listed.collect()).unwrap().located_in(folder).read_from(&contents).unwrap();
        let plan = Plan::quantize(&model, &Recipe::new().scheme("q8_0")).unwrap();
        let (file, report) = plan.run_in_memory(&contents, Default::default()).unwrap();
        assert_eq!((key(&file, "general.name").unwrap().as_str(), report.warnings.len()), (name, 0));
    }

    let (file, report) = convert(&llama(), &Recipe::new().scheme("f16").name("Delphi-3B")).unwrap();
    assert_eq!(key(&file, "general.name").unwrap(), "Delphi-3B");
    assert_warns(&report, "\"phi-3\" in its name");
    assert_warns(
        &plan(&file, &Recipe::new().scheme("q8_0").name("small")).unwrap(),
        "keep that in the new name",
    );
}

#[test]
fn a_pre_tokenizer_that_llama_cpp_lacks_is_warned_of() {
    let named = |name| convert(&llama(), &Recipe::new().scheme("q8_0").pre_tokenizer(name)).unwrap().1;
    assert_warns(&named("llama3-bpe"), "no pre-tokenizer \"llama3-bpe\"");
    assert_eq!(named("deepseek-v3").warnings, [""; 0]);
}

#[test]
fn of_two_spellings_the_one_counts_that_transformers_takes() {
    let pasted = llama()
        .configured("rope_scaling", json!({"type": "linear", "factor": 2}))
        .configured("rope_parameters", json!({"rope_theta": 1e6}));
    assert_eq!(gguf_keys(&pasted, ["llama.rope.freq_base"]), ["50000"]);
    assert_eq!(
        gguf_keys(&pasted.configured("rope_theta", Value::Null), ["llama.rope.freq_base"]),
        ["1000000"]
    );
    let aliased = Tiny::new("gpt2").configured("num_attention_heads", 8);
    assert_eq!(gguf_keys(&aliased, ["gpt2.attention.head_count"]), ["8"]);
    let untruncated =
        llama().configured("rope_scaling", json!({"type": "yarn", "factor": 2, "truncate": null}));
    assert_fails(to_gguf(&untruncated), fewbits_model::ErrorKind::UnsupportedModel, &["truncate"]);
}
