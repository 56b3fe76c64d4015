//! LoRA adapters, and bases from bitsandbytes. `tests/interop` holds each kind of adapter against PEFT.

use fewbits::Executor;
use fewbits_model::ErrorKind::*;
use fewbits_model::{
    Comparison, Format, Model, Opener, Plan, Recipe, Report, Restore, Result, RunOptions, Scheme, SourceFile,
};
use fewbits_tiny::Tiny;
use serde_json::{Value, json};

use crate::support::*;

const CONFIG: &str = "adapter_config.json";
const UP: &str = "base_model.model.model.layers.0.mlp.up_proj";

type Files = Vec<(String, Vec<u8>)>;

fn llama() -> Tiny {
    Tiny::new("llama")
}

fn open_folder(folder: &str, files: &Files) -> Result<Model> {
    let listed =
        files.iter().map(|(name, bytes)| SourceFile::new(format!("{folder}/{name}"), bytes.len() as u64));
    Opener::folder(listed.collect())?.read_from(&contents(files))
}

fn contents(files: &Files) -> Vec<&[u8]> {
    files.iter().map(|(_, bytes)| &bytes[..]).collect()
}

fn merged_with(
    base: &Files,
    adapter: &Tiny,
    recipe: &Recipe,
    options: RunOptions,
) -> Result<(Vec<u8>, Report)> {
    let model =
        open_folder("run/checkpoint-50", &adapter.files())?.merged_into(&open_folder("base", base)?)?;
    Plan::quantize(&model, recipe)?
        .run_in_memory(&contents(&[base.clone(), adapter.files()].concat()), options)
}

fn merged(base: &Tiny, adapter: &Tiny) -> Result<(Vec<u8>, Report)> {
    merged_with(&base.files(), adapter, &Recipe::new().scheme("f32"), RunOptions::new())
}

/// Each product of its factors for `up_proj` is 1, so with a rank of 4 the update is 4 times the scale.
fn even_adapter() -> Tiny {
    llama()
        .adapter(4)
        .filled(&format!("{UP}.lora_A.weight"), |_| 1.0)
        .filled(&format!("{UP}.lora_B.weight"), |_| 1.0)
}

fn update_of(adapter: &Tiny) -> f32 {
    let base = llama().filled("model.layers.0.mlp.up_proj.weight", |_| 0.0);
    data::<f32>(
        &dequantize(&merged(&base, adapter).unwrap().0, &Restore::new()).unwrap(),
        "blk.0.ffn_up.weight",
    )[0]
}

#[test]
fn the_scale_is_that_of_the_first_pattern_in_the_file_that_matches_a_whole_name() {
    let with = |settings: &str| {
        with_text(even_adapter(), CONFIG, format!("\u{feff}{{\"peft_type\": \"LORA\",\r\n{settings}}}"))
    };
    for (settings, update) in [
        (r#""lora_alpha": 6"#, 6.0),
        (r#""lora_alpha": 6, "use_rslora": true"#, 12.0),
        (r#""alpha_pattern": {"up_proj": 1, "mlp.up_proj": 2}"#, 1.0),
        (r#""alpha_pattern": {"proj": 1, "up": 2, "^model\\.layers\\.\\d+\\..*": 3}"#, 3.0),
        (r#""alpha_pattern": null"#, 8.0),
    ] {
        assert_eq!(update_of(&with(settings)), update, "{settings}");
    }
}

#[test]
fn the_bytes_do_not_depend_on_chunks_or_threads_in_any_format() {
    for base in ["llama", "qwen3_moe", "granitemoehybrid", "qwen3_5_text"].map(Tiny::new) {
        for format in CHECKPOINT_FORMATS
            .into_iter()
            .filter(|&format| format != Format::Transformers || !base.has_experts())
        {
            let recipe = Recipe::new().format(format);
            let run = |options| merged_with(&base.files(), &base.adapter(3), &recipe, options).unwrap().0;
            let whole = run(RunOptions::new());
            assert!(whole == run(RunOptions::new().chunk_values(700).executor(Executor::new().parallel())));
            assert!(whole != convert(&base, &recipe.clone().name("run")).unwrap().0);
        }
    }
}

#[test]
fn an_adapter_alone_lists_its_tensors_and_names_its_base() {
    let opened = |base: Value| {
        open_tiny(&llama().adapter(2).with(CONFIG, "/base_model_name_or_path", base)).unwrap().0
    };
    let base_of = |name: &str| opened(name.into()).inspect().unwrap().adapter.unwrap().base;
    assert_eq!(base_of("owner/base").as_deref(), Some("owner/base"));
    assert_eq!(
        base_of("/home/a/.cache/hub/models--owner--base/snapshots/0123").as_deref(),
        Some("owner/base")
    );
    assert_eq!(base_of(""), None);
    assert_eq!(opened(Value::Null).inspect().unwrap().tensors.len(), 14);
    for format in CHECKPOINT_FORMATS {
        assert_fails(
            Plan::quantize(&opened(Value::Null), &Recipe::new().format(format)),
            NoModel,
            &["option \"base\""],
        );
    }
    let base = open_tiny(&llama()).unwrap().0;
    assert_fails(base.merged_into(&base), InvalidOption, &["no folder with only a LoRA adapter"]);
    assert_fails(opened(Value::Null).merged_into(&opened(Value::Null)), UnsupportedModel, &["must be whole"]);
}

#[test]
fn one_beside_its_base_is_merged_with_a_warning_and_one_beside_an_output_is_not_taken_for_that() {
    let adapter = llama().adapter(2);
    let expected = merged(&llama(), &adapter).unwrap().0;
    let files = [llama().files(), adapter.files()].concat();
    let plan = Plan::quantize(&open_folder("run", &files).unwrap(), &Recipe::new().scheme("f32")).unwrap();
    assert!(plan.run_in_memory(&contents(&files), RunOptions::new()).unwrap().0 == expected);
    assert_warns(plan.report(), "is merged into the weights");

    for output in ["out.gguf", "out.safetensors"] {
        let files = [adapter.files(), vec![(output.to_owned(), expected.clone())]].concat();
        assert!(open_folder("run", &files).unwrap().adapter().is_some());
    }
}

#[test]
fn the_adapters_name_tokenizer_and_template_win() {
    let base = with_text(llama(), "chat_template.jinja", "of the base");
    let keys = |adapter: &Tiny| {
        let file = merged(&base, adapter).unwrap().0;
        ["general.name", "tokenizer.chat_template", "tokenizer.ggml.eos_token_id"]
            .map(|name| key(&file, name).unwrap())
    };
    assert_eq!(keys(&llama().adapter(2)), ["run", "of the base", "19"]);
    let own = with_text(llama().adapter(2), "tokenizer.json", &base.texts["tokenizer.json"]);
    let own = with_text(own, "tokenizer_config.json", json!({"eos_token": "3", "chat_template": "its own"}));
    assert_eq!(keys(&own), ["run", "its own", "2"]);
}

#[test]
fn a_variant_that_is_not_known_is_refused() {
    for (key, value, words) in [
        ("peft_type", json!("IA3"), "IA3"),
        ("init_lora_weights", json!("pissa_niter_4"), "pissa_niter_4"),
        ("init_lora_weights", json!("olora"), "was changed"),
        ("alora_invocation_tokens", json!([1]), "alora_invocation_tokens"),
        ("layer_replication", json!([[0, 1], [0, 1]]), "layer_replication"),
        ("use_qalora", json!(true), "use_qalora"),
        ("next_config", json!({"a": 1}), "next_config"),
        ("alpha_pattern", json!({"(?<!v_)proj": 1}), "cannot be used"),
        ("use_dora", json!(true), "lora_magnitude_vector"),
    ] {
        let adapter = llama().adapter(2).with(CONFIG, &format!("/{key}"), value);
        assert_fails(merged(&llama(), &adapter), UnsupportedModel, &[words, "merge_and_unload"]);
    }
}

#[test]
fn a_key_without_a_home_or_of_another_shape_is_refused() {
    let fails = |adapter, kind, words: &[&str]| assert_fails(merged(&llama(), &adapter), kind, words);
    let adapter = || llama().adapter(2);
    fails(Tiny::new("phi3").adapter(2), InvalidConfig, &["gate_up_proj.lora_A", "no place"]);
    fails(
        with_tensor(adapter(), "base_model.model.score.weight", &[2, 256]),
        InvalidConfig,
        &["score", "no place"],
    );
    fails(
        with_tensor(adapter(), &format!("{UP}.lora_A.weight"), &[2, 128]),
        InvalidConfig,
        &["[2, 128]", "[2, 256]"],
    );
    fails(
        with_tensor(adapter(), &format!("{UP}.lora_B.weight"), &[64, 3]),
        InvalidConfig,
        &["[64, 3]", "[64, 2]"],
    );
    fails(
        with_tensor(adapter(), "base_model.model.model.norm.weight", &[128]),
        InvalidConfig,
        &["[128]", "[256]"],
    );
    fails(without(adapter(), &format!("{UP}.lora_B.weight")), UnsupportedModel, &["both lora_A and lora_B"]);
    fails(
        with_tensor(adapter(), &format!("{UP}.lora_B.bias"), &[64]),
        UnsupportedModel,
        &["no bias in the base"],
    );
    fails(with_tensor(adapter(), "lora_unet.alpha", &[1]), UnsupportedModel, &["base_model.model."]);
    fails(Tiny { tensors: [].into(), ..adapter() }, IncompleteModel, &["no tensors"]);
    fails(adapter().filled(&format!("{UP}.lora_A.weight"), |_| f32::NAN), NonFinite, &["up_proj"]);
}

#[test]
fn a_head_that_has_come_apart_is_compared_too() {
    let base = without(llama(), "lm_head.weight").configured("tie_word_embeddings", true);
    let adapter = with_tensor(base.adapter(2), "base_model.model.lm_head.lora_A.weight", &[2, 256]);
    let adapter = with_tensor(adapter, "base_model.model.lm_head.lora_B.weight", &[20, 2]);
    let files = [base.files(), adapter.files()].concat();
    let model = open_folder("run", &files).unwrap();
    let recipe = Recipe::new().scheme("q4_0");
    let comparison = Comparison::new(&model, &recipe, &[Scheme::named("q4_0").unwrap()]).unwrap();
    let compared = comparison.run_in_memory(&contents(&files), RunOptions::new()).unwrap().remove(0);
    let (_, report) = merged_with(&base.files(), &adapter, &recipe, RunOptions::new().measure(true)).unwrap();
    assert!(report.tensors.iter().any(|tensor| tensor.stored_as.as_deref() == Some("output.weight")));
    assert!((compared.error.unwrap().rmse / report.error.unwrap().rmse - 1.0).abs() < 1e-6);
}

#[test]
fn a_checkpoint_of_bitsandbytes_is_taken_as_a_base_and_on_request() {
    let checkpoint = |scheme| Recipe::new().format(Format::Transformers).scheme(scheme);
    for recipe in [checkpoint("nf4"), checkpoint("fp4").setting("nested", true), checkpoint("int8")] {
        let files = Vec::from_iter(unzip(&convert(&llama(), &recipe).unwrap().0));
        let model = open_folder("base", &files).unwrap();
        let run = |plan: Result<Plan>| {
            plan.unwrap().run_in_memory(&contents(&files), RunOptions::new().chunk_values(700))
        };
        let mut plain = llama().files();
        plain[0].1 = run(Plan::dequantize(&model, &Restore::new())).unwrap().0;

        let f32 = Recipe::new().scheme("f32");
        let merged = |base| merged_with(base, &llama().adapter(2), &f32, RunOptions::new()).unwrap().0;
        assert!(merged(&files) == merged(&plain));
        for format in CHECKPOINT_FORMATS {
            let recipe = Recipe::new().format(format);
            assert_fails(Plan::quantize(&model, &recipe), AlreadyQuantized, &["bitsandbytes", "requantize"]);
            run(Plan::quantize(&model, &recipe.requantize(true))).unwrap();
        }
    }
}

#[test]
fn a_model_may_still_be_held_across_a_panic() {
    let model = open_folder("run", &[llama().files(), llama().adapter(2).files()].concat()).unwrap();
    assert!(std::panic::catch_unwind(|| model.adapter()).unwrap().is_none());
}
