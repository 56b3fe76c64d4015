//! Models as people really have them, each against the clean one.

use fewbits_model::{ErrorKind, Format, Recipe, Restore};
use fewbits_tiny::Tiny;
use serde_json::{Value, json};

use crate::support::*;

const UP: &str = "model.layers.0.mlp.up_proj.weight";

#[track_caller]
fn assert_same(ordinary: &Tiny, clean: &Tiny, formats: &[Format]) {
    for recipe in formats.iter().map(|&format| Recipe::new().format(format)) {
        assert!(convert(ordinary, &recipe).unwrap().0 == convert(clean, &recipe).unwrap().0, "{recipe:?}");
    }
}

#[test]
fn nulls_and_other_spellings_of_numbers_and_ids() {
    let clean = Tiny::new("llama").configured("bos_token_id", 3);
    let nulls = ["head_dim", "rope_scaling", "sliding_window", "quantization_config", "pad_token_id"];
    let ordinary = nulls.iter().fold(clean.clone(), |model, key| model.configured(key, Value::Null));
    let ordinary = ordinary
        .configured("rope_theta", 50_000.0)
        .configured("hidden_size", 256.0)
        .configured("bos_token_id", json!([3]))
        .with("tokenizer.json", "/post_processor", Value::Null)
        .with("tokenizer_config.json", "/eos_token", json!({"content": "<|end|>"}));
    assert_same(&ordinary, &clean, &[Format::Gguf]);
}

#[test]
fn nan_matters_only_in_a_setting_that_is_read() {
    let clean = Tiny::new("llama");
    let mut model = Tiny::new("llama").configured("loss", "?");
    let config = model.texts["config.json"].replace(r#""?""#, "NaN");
    model.texts.insert("config.json".to_owned(), config.clone());
    assert_same(&model, &clean, &[Format::Gguf]);
    model.texts.insert("config.json".to_owned(), config.replace("50000", "NaN"));
    assert_fails(to_gguf(&model), ErrorKind::InvalidConfig, &["rope_theta", "NaN"]);
}

#[test]
fn extensions_in_upper_case() {
    let clean = Tiny::new("llama");
    let mut ordinary = Tiny::new("llama");
    ordinary.texts =
        ordinary.texts.into_iter().map(|(name, text)| (name.replace(".json", ".JSON"), text)).collect();
    assert_same(&ordinary, &clean, &[Format::Gguf, Format::Transformers]);
}

#[test]
fn copies_of_the_weights_and_an_adapter_beside_them() {
    let clean = Tiny::new("llama");
    let mut ordinary = Tiny::new("llama");
    let others = "onnx/model.onnx onnx/config.json pytorch_model.bin consolidated.safetensors adapter_model.safetensors";
    ordinary.texts.extend(others.split(' ').map(|name| (name.to_owned(), "not read".to_owned())));
    assert_same(&ordinary, &clean, &CHECKPOINT_FORMATS);
    assert_warns(&to_gguf(&ordinary).unwrap().1, r#"left out: "adapter_model.safetensors", "consolidated"#);
}

#[test]
fn f64_is_read_as_f32_where_a_runtime_needs_that() {
    let with_doubles = |value: fn(usize) -> f64| {
        let mut model = Tiny::new("llama");
        for name in [UP, "model.norm.weight"] {
            let values = (0..model.tensors[name].iter().product()).flat_map(|i| value(i).to_le_bytes());
            model.contents.insert(name.to_owned(), ("F64", values.collect()));
        }
        model
    };
    let value = |i: usize| (i as f64).sin();
    let clean =
        Tiny::new("llama").filled(UP, |i| value(i) as f32).filled("model.norm.weight", |i| value(i) as f32);
    assert_same(&with_doubles(value), &clean, &[Format::Gguf, Format::Transformers]);
    assert_warns(&convert(&with_doubles(value), &Recipe::new()).unwrap().1, "because they are F64");
    assert_fails(to_gguf(&with_doubles(|i| [0.0, 1e39][i % 2])), ErrorKind::Overflow, &["value 1 is 1e39"]);
}

#[test]
fn scalars_and_empty_tensors_come_back_from_every_scheme() {
    let shapes: [&[usize]; 4] = [&[], &[0], &[0, 64], &[64, 0]];
    let tensors = shapes.map(|shape| matrix(&format!("{shape:?} ß 字"), shape));
    let source = file(&tensors);
    for scheme in Format::Fewbits.schemes() {
        let quantized = quantize(&source, &Recipe::new().scheme(scheme.name())).unwrap();
        assert_eq!(tensors_of(&dequantize(&quantized, &Restore::new()).unwrap()), tensors_of(&source));
    }
}
