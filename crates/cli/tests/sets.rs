//! Several files from one call, and outputs without a name.

mod common;

use std::fs;

use common::Sandbox;
use fewbits_tiny::{Sizes, Tiny};
use serde_json::Value;

fn with_model() -> Sandbox {
    let sandbox = Sandbox::new();
    // Its rows are whole blocks of every type, so no job warns.
    sandbox.tiny("pirate", &Tiny::sized("llama", Sizes { inner: 256, ..Sizes::TINY }));
    sandbox
}

#[test]
fn several_schemes_give_the_files_of_several_jobs() {
    let sandbox = with_model();
    let json =
        sandbox.succeed("quantize pirate -o x-{scheme}.gguf --scheme q3_k_m,Q4_K --scheme q8_0 --json");
    let outcomes: Vec<Value> = serde_json::from_str(&json).unwrap();
    for (outcome, scheme) in outcomes.iter().zip(["q3_k_m", "q4_k_m", "q8_0"]) {
        let text = sandbox.succeed(&format!("quantize pirate --scheme {scheme}"));
        let name = format!("pirate-{scheme}.gguf");
        assert!(text.contains(&format!("llama-cli -m {name}")) && text.contains("ollama run"), "{text}");
        assert!(sandbox.read(outcome["output"].as_str().unwrap()) == sandbox.read(&name));
    }
    assert_eq!(sandbox.names().len(), 7);
}

#[test]
fn without_a_name_the_format_must_be_told() {
    let sandbox = with_model();
    sandbox.fail("quantize pirate", 2, "--output");
    sandbox.succeed("quantize pirate --format transformers --scheme nf4,int8");
    assert_eq!(sandbox.names(), ["pirate", "pirate-int8", "pirate-nf4"]);
    sandbox.fail("quantize pirate --format transformers", 1, "--force");
    sandbox.succeed("quantize pirate --format transformers --dry-run");
}

#[test]
fn a_set_is_written_whole_or_not_at_all() {
    let sandbox = with_model();
    let set = "quantize pirate --scheme q8_0,f16";
    sandbox.write("pirate-f16.gguf", "old");
    sandbox.fail(set, 1, "pirate-f16.gguf exists");
    // Q8_0 can hold this, and F16 cannot.
    let huge = Tiny::new("llama").filled("model.layers.0.mlp.down_proj.weight", |_| 1e6);
    sandbox.tiny("pirate", &huge);
    sandbox.fail(&format!("{set} --force"), 1, "down_proj");
    assert_eq!(sandbox.read("pirate-f16.gguf"), b"old");

    sandbox.tiny("pirate", &Tiny::new("llama"));
    sandbox.succeed(&format!("{set} --force"));
    assert_eq!(sandbox.names(), ["pirate", "pirate-f16.gguf", "pirate-q8_0.gguf"]);
    assert!(sandbox.read("pirate-f16.gguf").starts_with(b"GGUF"));
}

#[test]
fn parts_lie_beside_each_other_and_open_again() {
    let sandbox = with_model();
    fs::create_dir(sandbox.path("f16")).unwrap();
    let json = sandbox.succeed("quantize pirate -o {scheme}/x.gguf --scheme f16 --split-size 0.4MB --json");
    let outcome: Value = serde_json::from_str(&json).unwrap();
    for part in outcome["files"].as_array().unwrap() {
        assert_eq!(sandbox.read(&format!("f16/{}", part["name"].as_str().unwrap())).len(), part["size"]);
    }
    sandbox.succeed(&format!("quantize {} -o joined.gguf --scheme f16", outcome["output"].as_str().unwrap()));
    sandbox.succeed("quantize pirate --scheme f16");
    assert!(sandbox.read("joined.gguf") == sandbox.read("pirate-f16.gguf"));
    sandbox.fail("quantize f16 -o f16/x.gguf --scheme f16 --split-size 0.4MB --force", 1, "is the source");
    sandbox.fail("quantize pirate --scheme f16 --split-size 2", 2, "allow at least");
    sandbox.fail("quantize pirate --scheme f16 --split-size much", 2, "is no size");
}

#[test]
fn a_tokenizer_and_a_template_come_from_files_that_are_never_replaced() {
    let sandbox = with_model();
    sandbox.write("pirate/chat_template.jinja", "{{ messages[1] }}");
    sandbox.succeed("quantize pirate -o whole.gguf");
    fs::create_dir(sandbox.path("base")).unwrap();
    fs::rename(sandbox.path("pirate/chat_template.jinja"), sandbox.path("mine.jinja")).unwrap();
    fs::rename(sandbox.path("pirate/tokenizer.json"), sandbox.path("base/tokenizer.json")).unwrap();
    sandbox.write("odd-name.json", sandbox.read("base/tokenizer.json"));
    for tokenizer in ["base", "base/tokenizer.json", "odd-name.json"] {
        sandbox.succeed(&format!(
            "quantize pirate -o x.gguf --force --tokenizer {tokenizer} --chat-template mine.jinja"
        ));
        assert!(sandbox.read("x.gguf") == sandbox.read("whole.gguf"), "{tokenizer}");
    }
    sandbox.fail(
        "quantize pirate -o odd-name.json --format gguf --force --tokenizer odd-name.json",
        1,
        "an input",
    );
    sandbox.fail("quantize pirate -o y.gguf --tokenizer x.gguf", 1, "no tokenizer");
}
