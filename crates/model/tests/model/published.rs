//! What a file that is meant for others carries: its card's facts, the user's keys and template, and its parts.

use fewbits_model::{
    ChatTemplate, ErrorKind, Format, Importance, Model, Opener, Plan, Recipe, Result, RunOptions, SourceFile,
};
use fewbits_tiny::{GgufFile, Tiny};
use serde_json::json;

use crate::support::*;

const CARD: &str = "---
license: other
license_name: pirate-1.0
license_link: LICENSE
language: [en, no]
tags:
- ships
- 'base_model:adapter:/home/me/base'
base_model:
  - owner/base
  - /home/me/base
model-index:
- name: x
  license: nested
  tags: [nested]
pipeline_tag: text-generation
datasets: owner/logs
---
license: below
";

fn f16() -> Recipe {
    Recipe::new().scheme("f16")
}

fn with_card(card: &str) -> Tiny {
    with_text(Tiny::new("llama"), "README.md", card)
}

fn has(file: &[u8], text: &str) -> bool {
    file.windows(text.len()).any(|window| window == text.as_bytes())
}

fn open_files(opener: fn(Vec<SourceFile>) -> Result<Opener>, files: &[(String, Vec<u8>)]) -> Result<Model> {
    let listed = files.iter().map(|(name, bytes)| SourceFile::new(name, bytes.len() as u64)).collect();
    opener(listed)?.read_from(&Vec::from_iter(files.iter().map(|(_, bytes)| bytes.as_slice())))
}

#[test]
fn the_card_gives_the_licence_the_base_the_languages_and_the_tags() {
    let (file, report) = convert(&with_card(CARD), &f16()).unwrap();
    assert_eq!(report.warnings, [""; 0]);
    for (name, expected) in [
        ("license", "other"),
        ("license.name", "pirate-1.0"),
        ("license.link", "LICENSE"),
        ("languages", "[2 values]"),
        ("tags", "[2 values]"),
        ("base_model.count", "1"),
        ("base_model.0.name", "base"),
        ("base_model.0.organization", "owner"),
        ("base_model.0.repo_url", "https://huggingface.co/owner/base"),
        ("dataset.0.repo_url", "https://huggingface.co/datasets/owner/logs"),
    ] {
        assert_eq!(key(&file, &format!("general.{name}")).as_deref(), Some(expected), "{name}");
    }
    assert!(!has(&file, "/home/me") && !has(&file, "nested"));
}

#[test]
fn a_card_as_windows_saves_it_gives_the_same_file() {
    let saved = format!("\u{feff}\r\n{}", CARD.replace('\n', "\r\n"));
    assert_eq!(convert(&with_card(&saved), &f16()).unwrap().0, convert(&with_card(CARD), &f16()).unwrap().0);
}

#[test]
fn a_card_that_cannot_be_read_is_named_and_stops_nothing() {
    assert_quiet(&with_card("# A model\n\n---\nlicense: no\n---\n"), Format::Gguf);
    let many =
        format!("---\ntags: [{}]\n---", Vec::from_iter((0..3000).map(|tag| tag.to_string())).join(","));
    let long = format!("---\n{}---", "# a comment\n".repeat(400_000));
    let deep = format!("---\ntags: {}\n---", "[".repeat(100_000));
    for (card, cause) in
        [("---\ntags: [a\n---", "not valid"), (&many, "2000"), (&long, "limit"), (&deep, "not valid")]
    {
        assert_only_warning(&with_card(card), Format::Gguf, &["README.md", cause]);
    }
}

#[test]
fn an_adapter_has_the_licence_of_its_base_unless_it_has_its_own() {
    let base = with_card(CARD);
    let merged = |card: &str| {
        let adapter = with_text(base.adapter(2), "README.md", card);
        let adapter = adapter.with("adapter_config.json", "/base_model_name_or_path", "owner/tuned");
        let [(base, base_files), (adapter, own)] = [&base, &adapter].map(|model| open_tiny(model).unwrap());
        let files = Vec::from_iter(base_files.iter().chain(&own).map(Vec::as_slice));
        let plan = Plan::quantize(&adapter.merged_into(&base).unwrap(), &f16()).unwrap();
        let file = plan.run_in_memory(&files, RunOptions::new()).unwrap().0;
        ["license", "license.name", "base_model.0.name"]
            .map(|name| key(&file, &format!("general.{name}")).unwrap_or_default())
    };
    assert_eq!(merged("---\nlibrary_name: peft\n---"), ["other", "pirate-1.0", "tuned"]);
    assert_eq!(merged("---\nlicense: mit\n---"), ["mit", "", "tuned"]);
}

#[test]
fn the_size_label_counts_the_weights_and_of_experts_only_one() {
    let count = |model: &Tiny, is_counted: &dyn Fn(&str) -> bool| {
        let tensors = model.tensors.iter().filter(|(name, _)| is_counted(name));
        tensors.map(|(_, shape)| shape.iter().product::<usize>()).sum::<usize>() as f64
    };
    let in_label = |label: &str| {
        let (digits, unit) = label.split_at(label.len() - 1);
        digits.parse::<f64>().unwrap() * if unit == "M" { 1e6 } else { 1e3 }
    };
    let (dense, mixture) = (Tiny::new("llama"), Tiny::new("mixtral"));
    let [label] = gguf_keys(&dense, ["general.size_label"]);
    assert!((in_label(&label) / count(&dense, &|_| true) - 1.0).abs() < 0.05, "{label}");
    let [label, experts] = gguf_keys(&mixture, ["general.size_label", "llama.expert_count"]);
    let one = count(&mixture, &|name| !name.contains(".experts.") || name.contains(".experts.0."));
    assert!(
        (in_label(label.strip_prefix(&format!("{experts}x")).unwrap()) / one - 1.0).abs() < 0.05,
        "{label}"
    );
}

#[test]
fn the_origin_of_importance_is_recorded_without_its_paths() {
    let text = "/home/me/wiki.txt";
    let texts =
        [&8_u32.to_le_bytes()[..], &1_u64.to_le_bytes(), &(text.len() as u64).to_le_bytes(), text.as_bytes()];
    let imatrix = GgufFile::default()
        .text("general.type", "imatrix")
        .key("imatrix.datasets", 9, &texts.concat())
        .key("imatrix.chunk_count", 4, &16_u32.to_le_bytes())
        .floats("blk.0.attn_q.weight.in_sum2", &[1, 256], &[1.0; 256])
        .floats("blk.0.attn_q.weight.counts", &[1, 1], &[8.0]);
    let importance = Importance::from_imatrix("C:\\me\\mine.gguf", &imatrix.bytes()).unwrap();
    let file = convert(&Tiny::new("llama"), &Recipe::new().scheme("q4_0").importance(importance)).unwrap().0;
    let keys = ["file", "dataset", "entries_count", "chunks_count"];
    assert_eq!(
        keys.map(|name| key(&file, &format!("quantize.imatrix.{name}")).unwrap()),
        ["mine.gguf", "wiki.txt", "1", "16"]
    );
}

#[test]
fn a_key_keeps_its_type_and_a_new_one_gets_the_type_that_llama_cpp_wants() {
    for (name, value, kind, shown, warns) in [
        ("general.version", json!("1.0"), 8, "1.0", false),
        ("general.license", json!("mit"), 8, "mit", false),
        ("general.tags", json!("a, b,c"), 9, "[3 values]", false),
        ("general.languages", json!(["de"]), 9, "[1 values]", false),
        ("general.sampling.temp", json!(1), 6, "1", false),
        ("general.sampling.top_k", json!("5"), 5, "5", false),
        ("llama.context_length", json!("64"), 4, "64", true),
        ("llama.rope.freq_base", json!(5), 6, "5", true),
        ("llama.rope.scaling.factor", json!("4"), 6, "4", true),
        ("tokenizer.ggml.add_bos_token", json!("True"), 7, "true", true),
        ("mine.count", json!(-3), 5, "-3", false),
        ("license", json!("mit"), 8, "mit", true),
    ] {
        let (file, report) = convert(&with_card(CARD), &f16().metadata(name, value)).unwrap();
        assert_eq!(key(&file, name).unwrap(), shown, "{name}");
        let typed = [&(name.len() as u64).to_le_bytes(), name.as_bytes(), &[kind, 0, 0, 0]].concat();
        assert!(file.windows(typed.len()).any(|window| window == typed), "{name}");
        assert_eq!(report.warnings.len(), usize::from(warns), "{name}: {:?}", report.warnings);
    }
    let file = convert(&with_card(CARD), &f16().metadata("general.license", "")).unwrap().0;
    assert_eq!(key(&file, "general.license"), None);
}

#[test]
fn a_key_that_would_break_the_file_is_refused() {
    for (name, value, cause) in [
        ("general.architecture", "gpt2", "cannot be set"),
        ("general.alignment", "64", "cannot be set"),
        ("split.count", "2", "cannot be set"),
        ("llama.context_length", "long", "a whole number"),
        ("llama.context_length", "-1", "unsigned"),
        ("llama.context_length", "4294967296", "32 bits"),
        ("llama.rope.freq_base", "NaN", "a number"),
        ("two words", "x", "is no key"),
    ] {
        assert_fails(
            convert(&Tiny::new("llama"), &f16().metadata(name, value)),
            ErrorKind::InvalidOption,
            &[cause],
        );
    }
    assert_fails(Recipe::new().metadata("general.author", "x").check(), ErrorKind::InvalidOption, &["gguf"]);
}

#[test]
fn a_given_template_replaces_all_others_in_every_format() {
    const TEXT: &str = "{% for m in messages %}\n{{ m }}{% endfor %}";
    let source = with_text(Tiny::new("llama"), "additional_chat_templates/tool_use.jinja", "{{ tools }}");
    for bytes in [
        TEXT.to_owned(),
        format!("\u{feff}{}", TEXT.replace('\n', "\r\n")),
        json!({"chat_template": TEXT}).to_string(),
    ] {
        let template = ChatTemplate::from_file("t", bytes.as_bytes()).unwrap();
        let recipe = f16().chat_template(template.clone());
        let old = convert(&source, &f16()).unwrap().0;
        for file in [convert(&source, &recipe).unwrap().0, quantize(&old, &recipe).unwrap()] {
            assert_eq!(key(&file, "tokenizer.chat_template").unwrap(), TEXT);
            assert!(has(&old, "tool_use") && !has(&file, "tool_use"));
        }
        let folder = unzip(
            &convert(&source, &Recipe::new().format(Format::Transformers).chat_template(template)).unwrap().0,
        );
        assert_eq!(folder["chat_template.jinja"], TEXT.as_bytes());
        assert!(!folder.keys().any(|name| name.contains("tool_use")));
    }
}

#[test]
fn what_is_no_template_is_refused() {
    for (bytes, cause) in [
        (&b""[..], "empty"),
        (b"\xff\xfe{\0{\0", "UTF-8"),
        (b"<!DOCTYPE html>", "web page"),
        (b"{\"eos_token\": \"messages\"}", "chat_template"),
        (b"{{ .System }} {{ .Prompt }}", "Ollama"),
        (b"chatml", "no chat template"),
    ] {
        assert_fails(
            ChatTemplate::from_file("t.jinja", bytes),
            ErrorKind::InvalidConfig,
            &["t.jinja", cause],
        );
    }
}

#[test]
fn a_given_tokenizer_gives_the_file_of_a_model_that_has_it() {
    let whole = Tiny::new("llama");
    let other = whole.clone().with("tokenizer_config.json", "/chat_template", "{{ messages[0] }}");
    let donor = |model: &Tiny, names: &[&str]| {
        let files = model.files().into_iter().filter(|(name, _)| names.contains(&name.as_str()));
        open_files(|files| Opener::tokenizer(files, None), &Vec::from_iter(files))
    };
    let both = ["tokenizer.json", "tokenizer_config.json"];
    let bare = without(whole.clone(), both[0]);
    assert_fails(convert(&bare, &f16()), ErrorKind::IncompleteModel, &["option \"tokenizer\""]);
    let no_template = with_text(whole.clone(), both[1], json!({"eos_token": "<|end|>"}));
    for (given, expected) in [
        (donor(&other, &both), &other),
        (donor(&other, &both[..1]), &whole),
        (donor(&no_template, &both), &whole),
    ] {
        assert_eq!(
            convert(&bare, &f16().tokenizer(given.unwrap())).unwrap().0,
            convert(expected, &f16()).unwrap().0
        );
    }
    assert_fails(donor(&whole, &["config.json"]), ErrorKind::IncompleteModel, &["tokenizer.json"]);
    let gguf = convert(&whole, &f16()).unwrap().0;
    assert_fails(
        quantize(&gguf, &f16().tokenizer(donor(&whole, &both).unwrap())),
        ErrorKind::UnsupportedModel,
        &["safetensors"],
    );
}

#[test]
fn parts_keep_to_their_size_and_hold_the_same_model() {
    let model = Tiny::new("llama");
    let whole = convert(&model, &f16()).unwrap().0;
    let size = whole.len() as u64;
    assert_eq!(convert(&model, &f16().split_size(size)).unwrap().0, whole);

    let error =
        assert_fails(convert(&model, &f16().split_size(1000)), ErrorKind::InvalidOption, &["cannot be cut"])
            .to_string();
    let least: u64 = error.split(' ').find_map(|word| word.parse().ok()).unwrap();
    assert!(convert(&model, &f16().split_size(least - 1)).is_err());
    for limit in [least, size / 2, size - 1] {
        let parts = Vec::from_iter(unzip(&convert(&model, &f16().split_size(limit)).unwrap().0));
        assert!(parts.len() > 1 && parts.iter().all(|(_, bytes)| bytes.len() as u64 <= limit), "{limit}");
        let joined = Plan::quantize(&open_files(Opener::folder, &parts).unwrap(), &f16()).unwrap();
        let contents = Vec::from_iter(parts.iter().map(|(_, bytes)| bytes.as_slice()));
        assert!(joined.run_in_memory(&contents, RunOptions::new()).unwrap().0 == whole, "{limit}");
    }
}
