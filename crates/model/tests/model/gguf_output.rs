//! From a checkpoint to GGUF. `tests/interop` has llama.cpp run the results.

use fewbits::Executor;
use fewbits_model::ErrorKind::*;
use fewbits_model::{
    Comparison, Format, Importance, Opener, Recipe, Report, Restore, RunOptions, SourceFile, TensorReport,
};
use fewbits_tiny::{ARCHITECTURES, Sizes, Tiny, imatrix};
use serde_json::{Value, json};

use crate::support::*;

const HEAD: &str = "lm_head.weight";
const EMBEDDING: &str = "model.embed_tokens.weight";
const KEYS: &str = "model.layers.0.self_attn.k_proj.weight";

fn llama() -> Tiny {
    Tiny::new("llama")
}

fn stored<'a>(report: &'a Report, name: &str) -> Option<&'a TensorReport> {
    report.tensors.iter().find(|tensor| tensor.stored_as.as_deref() == Some(name))
}

fn values_in_gguf(model: &Tiny, name: &str) -> Vec<f32> {
    data(
        &dequantize(&convert(model, &Recipe::new().scheme("f32")).unwrap().0, &Restore::new()).unwrap(),
        name,
    )
}

fn weighted(matrix: &str, columns: &[f32]) -> Recipe {
    let importance = Importance::from_imatrix("imatrix", &imatrix(&[(matrix, columns)])).unwrap();
    Recipe::new().scheme("q4_k_m").importance(importance)
}

#[test]
fn the_bytes_do_not_depend_on_chunks_or_threads() {
    let recipes = [
        Recipe::new().scheme("q5_k_m"),
        Recipe::new().scheme("f16"),
        weighted("token_embd.weight", &[2.0; 256]),
    ];
    for (architecture, recipe) in
        ARCHITECTURES.iter().flat_map(|name| recipes.iter().map(move |recipe| (name, recipe)))
    {
        let model = Tiny::new(architecture);
        let (whole, report) = convert(&model, recipe).unwrap();
        assert_eq!(report.output_bytes, whole.len() as u64);
        let options = RunOptions::new().chunk_values(700).executor(Executor::new().parallel());
        assert!(convert_with(&model, recipe, options).unwrap().0 == whole, "{architecture}");
    }
}

#[test]
fn keys_are_reordered_within_their_own_heads_and_gpt2_is_transposed() {
    let row_numbers = |name| Tiny::new(name).filled(KEYS, |index| (index / 256) as f32);
    let rows = |name| {
        values_in_gguf(&row_numbers(name), "blk.0.attn_k.weight").into_iter().step_by(256).collect::<Vec<_>>()
    };
    assert_eq!(
        [&rows("llama")[..4], &rows("llama")[62..66]],
        [[0.0, 32.0, 1.0, 33.0], [31.0, 63.0, 64.0, 96.0]]
    );
    assert!(rows("qwen2").is_sorted());

    let gpt2 = Tiny::new("gpt2").filled("h.0.mlp.c_fc.weight", |index| index as f32);
    let values = values_in_gguf(&gpt2, "blk.0.ffn_up.weight");
    assert_eq!([values[0], values[1], values[256], values[257]], [0.0, 64.0, 1.0, 65.0]);
}

#[test]
fn a_tied_matrix_is_stored_once_whichever_side_is_there() {
    let tied = || llama().configured("tie_word_embeddings", true);
    for model in [
        tied().filled(HEAD, |_| 0.5).filled(EMBEDDING, |_| 0.5),
        without(tied(), HEAD),
        without(tied(), EMBEDDING),
    ] {
        let report = to_gguf(&model).unwrap().1;
        assert_eq!(stored(&report, "token_embd.weight").unwrap().scheme.as_deref(), Some("q6_k"));
        assert!(stored(&report, "output.weight").is_none());
    }
    assert!(stored(&to_gguf(&llama()).unwrap().1, "output.weight").is_some());
    assert_warns(&to_gguf(&without(llama(), HEAD)).unwrap().1, "taken to be tied");
    let untied = llama().configured("tie_word_embeddings", false);
    assert_fails(to_gguf(&without(untied, HEAD)), IncompleteModel, &[HEAD]);

    let mut sharded = without(tied(), EMBEDDING);
    let index = json!({"weight_map": {HEAD: "part.safetensors", EMBEDDING: "part.safetensors"}}).to_string();
    sharded.texts = [("model.safetensors.index.json".to_owned(), index)].into();
    let files = sharded.files();
    let listed = ["part.safetensors", &files[1].0].into_iter().zip(&files);
    let opener =
        Opener::folder(listed.map(|(name, file)| SourceFile::new(name, file.1.len() as u64)).collect());
    assert!(opener.unwrap().read_from(&[&files[0].1, &files[1].1]).is_ok());
}

#[test]
fn prefixes_and_buffers_change_nothing() {
    let mut bare = with_tensor(llama(), "model.layers.0.self_attn.rotary_emb.inv_freq", &[32]);
    bare.tensors =
        bare.tensors.into_iter().map(|(name, shape)| (name.replace("model.", ""), shape)).collect();
    assert!(to_gguf(&bare).unwrap().0 == to_gguf(&llama()).unwrap().0);
    let masked = with_tensor(Tiny::new("gpt2"), "h.0.attn.bias", &[1, 1, 16, 16]);
    assert!(to_gguf(&masked).unwrap().0 == to_gguf(&Tiny::new("gpt2")).unwrap().0);
}

#[test]
fn tensors_that_do_not_fit_the_config_are_named() {
    let extra = with_tensor(llama(), "model.vision.weight", &[4, 4]);
    assert_fails(to_gguf(&extra), UnsupportedModel, &["no place for", "model.vision.weight"]);
    assert_fails(to_gguf(&without(llama(), KEYS)), IncompleteModel, &["layers.0.self_attn.k_proj.weight"]);
    assert_fails(
        to_gguf(&llama().configured("num_hidden_layers", 2_000_000_000)),
        IncompleteModel,
        &["layers.1."],
    );
    assert_fails(
        to_gguf(&llama().configured("num_key_value_heads", 4)),
        InvalidConfig,
        &[KEYS, "[256, 256]"],
    );
    assert_fails(
        to_gguf(&with_tensor(llama(), "norm.weight", &[256])),
        AmbiguousSource,
        &["model.norm.weight"],
    );
}

#[test]
fn a_quantized_checkpoint_is_refused() {
    let mut fp8 = llama();
    fp8.contents.insert(KEYS.to_owned(), ("F8_E4M3", vec![0; 128 * 256]));
    let gptq = fp8.clone().configured("quantization_config", json!({"quant_method": "gptq"}));
    for format in [Format::Gguf, Format::Transformers] {
        assert_fails(convert(&fp8, &Recipe::new().format(format)), AlreadyQuantized, &[KEYS, "F8_E4M3"]);
        assert_fails(
            convert(&gptq, &Recipe::new().format(format)),
            AlreadyQuantized,
            &["config.json", "gptq"],
        );
    }
}

fn smollm3() -> Tiny {
    Tiny::sized("smollm3", Sizes { layers: 5, ..Sizes::TINY }).configured("tie_word_embeddings", false)
}

#[test]
fn smollm3_must_lack_rope_in_each_fourth_layer_and_no_other() {
    let with = |key, value| to_gguf(&smollm3().configured(key, value));
    let (plain, _) = to_gguf(&smollm3()).unwrap();
    for flags in
        [json!([1, 1, 1, 0, 1]), json!([true, true, true, false, true]), json!([1, 1, 1, 0, 1, 0, 0])]
    {
        assert!(with("no_rope_layers", flags).unwrap().0 == plain);
    }
    for flags in [json!([1, 1, 1, 1, 1]), json!([0, 0, 0, 1, 0]), json!([1, 1, 1, 0, 0])] {
        assert_fails(
            with("no_rope_layers", flags),
            UnsupportedModel,
            &["config.json", "\"no_rope_layers\"", "fourth"],
        );
    }
    for flags in [json!([1, 1, 1, 0]), json!([]), json!("1110"), json!([1, 1, 1, null, 1])] {
        assert_fails(with("no_rope_layers", flags), InvalidConfig, &["each of the 5 layers"]);
    }
    assert_fails(with("no_rope_layer_interval", json!(5)), UnsupportedModel, &["no_rope_layer_interval"]);
    let listed = smollm3().configured("no_rope_layers", json!([1, 1, 1, 0, 1]));
    assert!(to_gguf(&listed.configured("no_rope_layer_interval", 5)).unwrap().0 == plain);
    assert!(to_gguf(&Tiny::new("smollm3").configured("no_rope_layer_interval", 5)).is_ok());
}

#[test]
fn smollm3_has_its_own_defaults_and_says_what_llama_cpp_lacks() {
    let bare = without(Tiny::new("smollm3"), "lm_head.weight").configured("rope_theta", json!(null));
    let (file, report) = convert(&bare, &Recipe::new().scheme("f16")).unwrap();
    assert_eq!(key(&file, "smollm3.rope.freq_base").as_deref(), Some("2000000"));
    assert_eq!(report.warnings, [""; 0]);

    let windowed = smollm3().configured("sliding_window", 8);
    let warns =
        |model: Tiny| to_gguf(&model).unwrap().1.warnings.iter().any(|text| text.contains("after 8 tokens"));
    assert!(!warns(windowed.clone()));
    assert!(warns(windowed.clone().configured("use_sliding_window", true)));
    assert!(warns(windowed.configured("layer_types", json!(["full_attention", "sliding_attention"]))));

    let bands = json!({"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4});
    assert_fails(to_gguf(&smollm3().configured("rope_scaling", bands)), UnsupportedModel, &["llama3"]);
    let biased = with_tensor(smollm3(), "model.layers.0.mlp.up_proj.bias", &[64]);
    assert_fails(to_gguf(&biased), UnsupportedModel, &["smollm3 of 5 layers has no place", "up_proj.bias"]);
}

#[test]
fn a_config_that_gguf_cannot_express_is_refused() {
    assert_fails(to_gguf(&without(llama(), "config.json")), IncompleteModel, &["config.json"]);
    for (key, value, kind, words) in [
        ("hidden_act", json!("relu"), UnsupportedModel, "\"hidden_act\" is \"relu\""),
        ("partial_rotary_factor", json!(0.5), UnsupportedModel, "0.5"),
        ("rope_scaling", json!({"type": "longrope", "factor": 2}), UnsupportedModel, "\"longrope\""),
        ("rope_scaling", json!({"type": "yarn", "factor": 2, "beta_fast": 8}), UnsupportedModel, "beta_fast"),
        ("rope_scaling", json!({"type": "linear"}), InvalidConfig, "\"factor\" is missing"),
        ("hidden_size", Value::Null, InvalidConfig, "\"hidden_size\" is missing"),
        ("num_attention_heads", json!(0), InvalidConfig, "above 0"),
        ("num_key_value_heads", json!(3), InvalidConfig, "3 key heads"),
        ("rope_theta", json!("high"), InvalidConfig, "rope_theta"),
    ] {
        assert_fails(to_gguf(&llama().configured(key, value)), kind, &["tiny/config.json", words]);
    }
}

#[test]
fn both_spellings_of_the_rope_settings_give_one_file() {
    let old = llama().configured("rope_scaling", json!({"type": "linear", "factor": 2}));
    let parameters = json!({"rope_type": "linear", "factor": 2.0, "rope_theta": 50_000.0});
    let new = llama().configured("rope_theta", Value::Null).configured("rope_parameters", parameters);
    let file = to_gguf(&old).unwrap().0;
    assert!(file == to_gguf(&new).unwrap().0);
    let keys = ["llama.rope.freq_base", "llama.rope.scaling.factor", "general.name"]
        .map(|name| key(&file, name).unwrap());
    assert_eq!(keys, ["50000", "2", "tiny"]);
    assert_warns(
        &to_gguf(&Tiny::new("mistral").configured("sliding_window", 8)).unwrap().1,
        "after 8 tokens",
    );
}

#[test]
fn rows_that_are_not_whole_blocks_fall_back_in_the_plan() {
    let report = to_gguf(&Tiny::sized("llama", Sizes { hidden: 288, inner: 40, ..Sizes::TINY })).unwrap().1;
    let treatment = |name| {
        let TensorReport { scheme, bits_per_weight, fallback, .. } = stored(&report, name).unwrap();
        format!("{} {bits_per_weight}: {}", scheme.as_ref().unwrap(), fallback.as_ref().unwrap())
    };
    assert_eq!(treatment("blk.0.attn_q.weight"), "q5_0 5.5: q4_k needs a multiple of 256 columns, not 288");
    assert_eq!(treatment("output.weight"), "q8_0 8.5: q6_k needs a multiple of 256 columns, not 288");
    assert_eq!(treatment("blk.0.ffn_down.weight"), "f16 16: q6_k needs a multiple of 256 columns, not 40");
    assert_warns(&report, "9 of 9 matrices fall back");

    let narrow = Tiny::sized("llama", Sizes { hidden: 288, ..Sizes::TINY });
    for (scheme, advice) in
        [("q4_k_m", "iq4_nl"), ("q5_k_s", "q5_0"), ("q6_k", "q8_0"), ("iq4_nl", "nothing to change")]
    {
        assert_warns(&convert(&narrow, &Recipe::new().scheme(scheme)).unwrap().1, advice);
    }
}

#[test]
fn a_value_that_does_not_fit_names_the_tensor_and_the_way_out() {
    let with_value =
        |value: f32| Tiny::new("qwen2").filled(KEYS, move |index| if index == 700 { value } else { 0.5 });
    for (scheme, value, wider) in [("f16", 70_000.0, "f32"), ("q4_0", 1e7, "bf16"), ("q8_0", 1e7, "bf16")] {
        let recipe = Recipe::new().scheme(scheme);
        assert_fails(convert(&with_value(value), &recipe), Overflow, &[KEYS, "row 2", wider, "\"set\""]);
        assert!(convert(&with_value(value), &recipe.clone().set("*attn_k.weight", wider)).is_ok());
        assert_fails(convert(&with_value(f32::NAN), &recipe), NonFinite, &[KEYS, "value 700"]);
        assert!(convert(&with_value(f32::NAN), &recipe.keep(KEYS)).is_ok());
    }
}

#[test]
fn an_importance_matrix_must_be_this_models() {
    let (file, report) = convert(&llama(), &weighted("blk.0.attn_k.weight", &[1.0; 256])).unwrap();
    assert!(file != to_gguf(&llama()).unwrap().0);
    assert_warns(&report, "has nothing for \"blk.0.attn_q.weight\"");
    assert_fails(
        convert(&llama(), &weighted("blk.0.attn_k.weight", &[1.0; 64])),
        InvalidConfig,
        &[KEYS, "64 in"],
    );
    assert_fails(
        convert(&llama(), &weighted("other", &[1.0; 256])),
        InvalidConfig,
        &["none of this model's"],
    );
    assert_fails(weighted("w", &[1.0]).scheme("nf4").check(), InvalidOption, &["imatrix", "gguf"]);

    let read = |bytes: &[u8]| Importance::from_imatrix("given.gguf", bytes);
    assert_fails(read(&file), ForeignFile, &["given.gguf", "llama-imatrix"]);
    assert_fails(read(b"\x10\0\0\0\x13\0\0\0blk.0"), ForeignFile, &[".dat"]);
    assert_fails(read(&imatrix(&[("w", &[f32::NAN])])), Corrupt, &["w.in_sum2", "NaN"]);
    assert_fails(read(&imatrix(&[("w", &[1.0])])[..100]), Truncated, &[]);
}

#[test]
fn a_comparison_across_formats_gives_each_jobs_figures() {
    for architecture in ["llama", "gpt2"] {
        let tiny = Tiny::new(architecture);
        let options = RunOptions::new().chunk_values(5000).measure(true);
        let (model, files) = open_tiny(&tiny).unwrap();
        let contents: Vec<&[u8]> = files.iter().map(Vec::as_slice).collect();
        let schemes =
            ["q4_k_m", "int8", "affine8", "q8_0"].map(|name| fewbits_model::Scheme::named(name).unwrap());
        let comparison = Comparison::new(&model, &Recipe::new(), &schemes).unwrap();
        for candidate in comparison.run_in_memory(&contents, options).unwrap() {
            let report = convert_with(&tiny, &Recipe::new().scheme(candidate.scheme), options).unwrap().1;
            assert_eq!(candidate.bits_per_weight, report.bits_per_weight);
            let difference = candidate.error.unwrap().snr_db - report.error.unwrap().snr_db;
            assert!(difference.abs() < 1e-6, "{architecture}, {}: {difference}", candidate.scheme);
        }
    }
}
