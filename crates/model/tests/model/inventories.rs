//! A checkpoint's tensors against its config, which every format that a runtime loads checks alike.

use fewbits_model::ErrorKind::*;
use fewbits_model::{Format, Recipe};
use fewbits_tiny::{ARCHITECTURES, Tiny};
use serde_json::{Value, json};

use crate::support::*;

const HEAD: &str = "lm_head.weight";
const QUERIES: &str = "model.layers.0.self_attn.q_proj.weight";

fn llama() -> Tiny {
    Tiny::new("llama").configured("tie_word_embeddings", false)
}

fn renamed(mut model: Tiny, rename: impl Fn(&str) -> String) -> Tiny {
    model.tensors = model.tensors.into_iter().map(|(name, shape)| (rename(&name), shape)).collect();
    model
}

fn config_of(model: &Tiny) -> Value {
    serde_json::from_slice(&checkpoint(model)["config.json"]).unwrap()
}

#[test]
fn a_clean_model_of_each_family_gives_no_warning() {
    for architecture in ARCHITECTURES {
        let model = Tiny::new(architecture);
        let model = if architecture == "smollm3" { without(model, HEAD) } else { model };
        if architecture == "qwen3_5_text" {
            assert_only_warning(&model, Format::Transformers, &["a multiple of 32 rows", "in_proj_a"]);
        } else if !model.has_experts() {
            assert_quiet(&model, Format::Transformers);
        }
        if architecture.contains("bert") {
            assert_only_warning(&model, Format::Gguf, &["no modules.json", "--pooling"]);
        } else {
            assert_quiet(&model, Format::Gguf);
        }
    }
}

#[test]
fn what_is_missing_or_has_another_shape_is_refused_in_both_formats() {
    for format in RUNTIME_FORMATS {
        let fails = |model, kind, words: &[&str]| assert_fails(to_format(&model, format), kind, words);
        fails(without(llama(), HEAD), IncompleteModel, &[HEAD, "tie_word_embeddings"]);
        fails(
            without(llama(), QUERIES),
            IncompleteModel,
            &["layers.0.self_attn.q_proj.weight", "every shard"],
        );
        fails(llama().configured("num_hidden_layers", 2), IncompleteModel, &["layers.1."]);
        fails(llama().configured("intermediate_size", 128), InvalidConfig, &["[64, 256]", "[128, 256]"]);
        fails(Tiny::new("gpt2").configured("n_positions", 32), InvalidConfig, &["wpe.weight"]);
    }
    let bert = without(Tiny::new("bert"), "encoder.layer.0.attention.self.key.weight");
    assert_fails(to_format(&bert, Format::Transformers), IncompleteModel, &["self.key"]);
    let resized = llama().configured("vocab_size", 16);
    assert_fails(to_format(&resized, Format::Transformers), InvalidConfig, &["[20, 256]", "[16, 256]"]);
    assert_quiet(&resized, Format::Gguf);
}

#[test]
fn a_checkpoint_that_still_loads_rightly_is_only_warned_of() {
    let format = Format::Transformers;
    assert_only_warning(
        &with_tensor(llama(), "v_head.summary.weight", &[1, 256]),
        format,
        &["no place", "v_head"],
    );
    assert_only_warning(
        &without(Tiny::new("qwen2"), "model.layers.0.self_attn.q_proj.bias"),
        format,
        &["zeros"],
    );

    let classifier = with_tensor(without(llama(), HEAD), "score.weight", &[2, 256]);
    assert_quiet(&classifier.configured("architectures", json!(["LlamaForSequenceClassification"])), format);
    let old_bert = renamed(Tiny::new("bert"), |name| {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
    });
    assert_quiet(&old_bert, format);

    let headless = without(Tiny::new("llama"), HEAD);
    assert_only_warning(&headless, format, &["taken to be tied"]);
    assert_eq!(config_of(&headless)["tie_word_embeddings"], true);
}

#[test]
fn a_bias_counts_only_if_the_config_calls_for_it() {
    let biased = with_tensor(llama(), "model.layers.0.self_attn.q_proj.bias", &[256]);
    assert_only_warning(&biased, Format::Gguf, &["ignores these biases", "q_proj.bias"]);
    assert!(to_gguf(&biased).unwrap().0 == to_gguf(&llama()).unwrap().0);
    let meant = biased.configured("attention_bias", true);
    assert_quiet(&meant, Format::Gguf);
    assert!(to_gguf(&meant).unwrap().0 != to_gguf(&llama()).unwrap().0);

    let qwen3 = with_tensor(Tiny::new("qwen3"), "model.layers.0.self_attn.q_proj.bias", &[256]);
    let qwen3 = qwen3.configured("attention_bias", true);
    assert_fails(to_gguf(&qwen3), UnsupportedModel, &["no place", "format transformers"]);
    assert_quiet(&qwen3, Format::Transformers);
}

#[test]
fn what_a_wrapper_added_to_the_names_is_taken_off() {
    let constant = |model: Tiny| {
        Vec::from_iter(model.tensors.keys().cloned())
            .iter()
            .fold(model, |model, name| model.filled(name, |index| index as f32))
    };
    for wrapper in ["_orig_mod.", "module.", "base_model.model.", "model."] {
        let wrapped = constant(renamed(llama(), |name| format!("{wrapper}{name}")));
        for format in RUNTIME_FORMATS {
            assert!(
                to_format(&wrapped, format).unwrap().0 == to_format(&constant(llama()), format).unwrap().0
            );
            assert_only_warning(&wrapped, format, &[wrapper, "taken off"]);
        }
    }
}

#[test]
fn names_that_do_not_match_are_shown() {
    let inner =
        renamed(llama(), |name| name.replace("0.self_attn", "0._checkpoint_wrapped_module.self_attn"));
    let foreign = renamed(llama(), |name| name.replace("model.layers", "blocks"));
    for format in RUNTIME_FORMATS {
        let error = assert_fails(
            to_format(&inner, format),
            IncompleteModel,
            &["_checkpoint_wrapped_module.self_attn.k_proj"],
        );
        assert!(!error.to_string().contains("shard"));
        assert_fails(to_format(&foreign, format), InvalidConfig, &["\"blocks.0.", "\"model.layers.\""]);
    }
}

#[test]
fn an_adapter_that_is_not_merged_is_refused_by_its_names() {
    let unmerged = renamed(llama(), |name| name.replace("q_proj", "q_proj.base_layer"));
    let unmerged = with_tensor(unmerged, "model.layers.0.self_attn.q_proj.lora_A.default.weight", &[8, 256]);
    for format in RUNTIME_FORMATS {
        assert_fails(
            to_format(&unmerged, format),
            UnsupportedModel,
            &["base_layer", "lora_A", "merge_and_unload"],
        );
    }
    assert!(convert(&unmerged, &Recipe::new()).is_ok());
}

#[test]
fn the_tensors_say_whether_a_model_is_quantized() {
    let stale = llama()
        .configured("quantization_config", json!({"quant_method": "bitsandbytes", "load_in_8bit": true}));
    for format in RUNTIME_FORMATS {
        assert!(to_format(&stale, format).unwrap().0 == to_format(&llama(), format).unwrap().0);
        assert_only_warning(&stale, format, &["quantization_config", "in floats"]);
    }
}

#[test]
fn a_config_that_names_other_weights_is_heard() {
    let other = llama().configured("transformers_weights", "ema.safetensors");
    assert_only_warning(&other, Format::Gguf, &["\"ema.safetensors\"", "choose that file"]);
    assert!(config_of(&other).get("transformers_weights").is_none());
    assert_quiet(&llama().configured("transformers_weights", "model.safetensors"), Format::Gguf);
}

#[test]
fn a_checkpoint_needs_no_tokenizer_but_one_that_is_there_must_load() {
    let format = Format::Transformers;
    assert_only_warning(&without(llama(), "tokenizer.json"), format, &["has no tokenizer"]);
    assert_only_warning(
        &llama().with("tokenizer.json", "/added_tokens/0/id", 20),
        format,
        &["only 20 rows", "<|end|>"],
    );
    for (text, cause) in [
        ("", "empty"),
        ("<!DOCTYPE html>\n<html>", "web page"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("Entry not found", "error message"),
    ] {
        for (format, file) in RUNTIME_FORMATS
            .into_iter()
            .flat_map(|format| [(format, "tokenizer.json"), (format, "tokenizer_config.json")])
        {
            assert_fails(to_format(&with_text(llama(), file, text), format), InvalidConfig, &[file, cause]);
        }
        assert_only_warning(
            &with_text(llama(), "tokenizer.model", text),
            format,
            &["tokenizer.model", cause],
        );
        assert_quiet(&with_text(llama(), "README.md", text), format);
    }
}

#[test]
fn a_models_own_code_is_copied_or_missed() {
    let custom =
        llama().configured("auto_map", json!({"AutoModel": "modeling_x.X", "AutoConfig": "owner/name--y.Y"}));
    assert_only_warning(&custom, Format::Transformers, &["lacks", "modeling_x.py"]);
    assert_only_warning(&custom, Format::Gguf, &["auto_map"]);
    let whole = with_text(with_text(custom, "modeling_x.py", "pass"), "train.py", "pass");
    assert_quiet(&whole, Format::Transformers);
    assert_eq!(
        ["modeling_x.py", "train.py"].map(|name| checkpoint(&whole).contains_key(name)),
        [true, false]
    );
}

#[test]
fn a_models_own_code_may_have_other_tensors_and_further_files() {
    let custom = llama().configured("auto_map", json!({"AutoModelForCausalLM": "modeling_x.X"}));
    let other =
        without(with_text(custom.clone(), "modeling_x.py", "pass"), "model.layers.0.mlp.gate_proj.weight");
    assert_only_warning(&other, Format::Transformers, &["own code", "gate_proj"]);
    let importing = with_text(custom, "modeling_x.py", "from ...utils import a\nfrom .layers import b\n");
    assert_only_warning(&importing, Format::Transformers, &[": \"layers.py\""]);
}

#[test]
fn a_missing_classifier_and_a_cut_file_are_named() {
    let classifier = Tiny::new("bert").configured("architectures", json!(["BertForSequenceClassification"]));
    assert_only_warning(&classifier, Format::Transformers, &["without a head"]);
    assert_quiet(&with_tensor(classifier, "classifier.weight", &[2, 256]), Format::Transformers);
    let cut = with_text(llama(), "special_tokens_map.json", "{\"eos");
    assert_only_warning(&cut, Format::Transformers, &["special_tokens_map.json", "will not load"]);
}

#[test]
fn qwen3s_norms_show_the_width_of_a_head_that_the_config_leaves_out() {
    let more_heads = Tiny::new("qwen3").configured("num_attention_heads", 8);
    let wide = with_tensor(more_heads, QUERIES, &[512, 256]);
    let wide = with_tensor(wide, "model.layers.0.self_attn.o_proj.weight", &[256, 512]);
    assert_eq!(gguf_keys(&wide, ["qwen3.attention.key_length"]), ["64"]);
}
