//! A size, calibration and evaluation, through the command.

mod common;

use common::Sandbox;
use fewbits_tiny::{Sizes, Tiny};
use serde_json::Value;

fn with_model() -> Sandbox {
    let sandbox = Sandbox::new();
    let model =
        Tiny::sized("llama", Sizes { inner: 256, ..Sizes::TINY }).configured("max_position_embeddings", 32);
    sandbox.tiny("pirate", &model);
    sandbox.tiny("tuned", &model.adapter(4));
    sandbox.write("text.txt", "3141592653589793238462643383279".repeat(20));
    sandbox
}

fn json(sandbox: &Sandbox, arguments: &str) -> Value {
    serde_json::from_str(&sandbox.succeed(&format!("{arguments} --json"))).unwrap()
}

const CALIBRATE: &str = "--calibration-text text.txt --calibration-tokens 256";
const TEXT: &str = "--text text.txt --tokens 128";

#[test]
fn a_size_names_the_file_and_its_plan_is_exact_or_a_bound() {
    let sandbox = with_model();
    let plan = json(&sandbox, "quantize pirate --size 250kB --dry-run");
    sandbox.succeed("quantize pirate --size 250kB");
    assert_eq!(plan["outputBytes"], sandbox.read("pirate-250kB.gguf").len());

    let calibrated = format!("quantize pirate --size 250kB {CALIBRATE} -o small.gguf");
    let text = sandbox.succeed(&format!("{calibrated} --dry-run"));
    assert!(text.contains("Would write at most 250.00 kB") && text.contains("MiB of memory"), "{text}");
    let report = json(&sandbox, &calibrated);
    assert_eq!(report["outputBytes"], sandbox.read("small.gguf").len());
    assert!(sandbox.read("small.gguf").len() <= 250_000 && report["calibration"]["tokens"] == 256);
}

#[test]
fn an_adapter_is_calibrated_in_parts_and_evaluated_as_merged() {
    let sandbox = with_model();
    sandbox.succeed(&format!(
        "quantize tuned --base pirate -o x.gguf --size 500kB --split-size 300kB {CALIBRATE}"
    ));
    let divergence = |source| {
        json(&sandbox, &format!("evaluate {source} x-00001-of-00002.gguf {TEXT}"))["klDivergence"]
            .as_f64()
            .unwrap()
    };
    assert!(divergence("tuned --base pirate") < 0.1 * divergence("pirate"));
    assert_eq!(divergence("x-00001-of-00002.gguf"), 0.0);
    assert!(
        sandbox
            .succeed(&format!("evaluate tuned --base pirate x-00001-of-00002.gguf {TEXT}"))
            .contains("almost exactly")
    );
}

#[test]
fn what_cannot_be_done_is_said_and_nothing_is_written() {
    let sandbox = with_model();
    sandbox.write("short.txt", "12");
    sandbox.write("latin.txt", b"caf\xe9");
    sandbox.fail("quantize pirate --size 1kB", 2, "the smallest file");
    sandbox.fail("quantize pirate --calibrate -o x.safetensors", 2, "calibrate");
    sandbox.fail("quantize pirate --calibration-text short.txt", 1, "too short");
    sandbox.fail("quantize pirate --calibration-text latin.txt", 1, "UTF-8");
    sandbox.fail("quantize pirate --calibration-text text.txt -o text.txt --format gguf --calibration-tokens 32 --force --size 1MB", 1, "an input of the job");
    sandbox.fail("evaluate pirate pirate", 1, "GGUF file");
}
