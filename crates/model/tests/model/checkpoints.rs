//! Checkpoints for transformers, and their archives. `tests/interop` has transformers load them.

use std::collections::BTreeMap;

use fewbits_model::ErrorKind::*;
use fewbits_model::{Format, Recipe, RunOptions};
use fewbits_tiny::{ARCHITECTURES, Tiny};
use serde_json::{Value, json};

use crate::support::*;

fn scheme(name: &str) -> Recipe {
    Recipe::new().format(Format::Transformers).scheme(name)
}

fn folder(model: &Tiny, recipe: &Recipe) -> BTreeMap<String, Vec<u8>> {
    unzip(&convert(model, recipe).unwrap().0)
}

#[test]
fn the_archive_is_valid_and_the_same_in_any_chunks() {
    for model in ARCHITECTURES.map(Tiny::new).into_iter().filter(|model| !model.has_experts()) {
        for recipe in [scheme("nf4"), scheme("fp4").setting("nested", true), scheme("int8")] {
            let (whole, report) = convert(&model, &recipe).unwrap();
            assert_eq!((unzip(&whole).len(), report.output_bytes), (4, whole.len() as u64));
            assert!(convert_with(&model, &recipe, RunOptions::new().chunk_values(700)).unwrap().0 == whole);
        }
    }
}

#[test]
fn known_small_files_are_copied_unchanged_and_no_others() {
    let mut model = Tiny::new("bert");
    for name in ["vocab.txt", "LICENSE", "1_Pooling/config.json", "notes.txt", ".env", "onnx/config.json"] {
        model.texts.insert(name.to_owned(), format!("\u{feff}{name}\r\n"));
    }
    let hostile = ["../vocab.txt", "2_..\\x/config.json", "2_\x1b[2J/config.json", "readme.md\n<b>.md"];
    model.texts.extend(hostile.map(|name| (name.to_owned(), "{}".to_owned())));
    let mut files = folder(&model, &scheme("nf4"));
    files.retain(|name, bytes| model.texts.get(name).is_some_and(|text| text.as_bytes() == bytes));
    let copied = ["1_Pooling/config.json", "LICENSE", "tokenizer.json", "tokenizer_config.json", "vocab.txt"];
    assert_eq!(Vec::from_iter(files.keys()), copied);
}

#[test]
fn the_config_lists_the_modules_that_stay_floats() {
    let files = folder(&Tiny::new("llama"), &scheme("nf4").setting("nested", true).keep("*down_proj*"));
    let config: Value = serde_json::from_slice(&files["config.json"]).unwrap();
    assert_eq!(config["hidden_size"], 256);
    let skipped =
        json!(["layers.0.mlp.down_proj", "lm_head", "model.layers.0.mlp.down_proj", "qa_outputs", "score"]);
    assert_eq!(config["quantization_config"]["llm_int8_skip_modules"], skipped);
    assert_eq!(config["quantization_config"]["bnb_4bit_compute_dtype"], "bfloat16");

    let name = "model.layers.0.mlp.up_proj.weight.quant_state.bitsandbytes__nf4";
    let state: Value = serde_json::from_slice(&data::<u8>(&files["model.safetensors"], name)).unwrap();
    assert_eq!((&state["shape"], &state["dtype"]), (&json!([64, 256]), &json!("bfloat16")));
    assert!((0.05..0.25).contains(&state["nested_offset"].as_f64().unwrap()));
}

#[test]
fn what_bitsandbytes_cannot_load_is_refused() {
    assert_fails(scheme("rowwise4").check(), InvalidOption, &["rowwise4", "transformers"]);
    assert_fails(scheme("nf4").set("*", "int8").check(), InvalidOption, &["one scheme"]);
    assert_fails(scheme("nf4").setting("block-size", 48).check(), InvalidOption, &["power of two"]);
    let typed =
        |model_type| convert(&Tiny::new("llama").configured("model_type", model_type), &scheme("nf4"));
    assert_fails(typed("t5"), UnsupportedModel, &["\"t5\"", "gpt2, bert"]);
    assert_fails(typed("bert"), InvalidConfig, &["no tensor has the name"]);
    let report = convert(&Tiny::new("llama"), &scheme("nf4").setting("block-size", 128)).unwrap().1;
    assert_warns(&report, "down_proj");
}
