//! Peak memory. The kernel keeps one peak for all of a process's children, so this is a program of its own.

#![cfg(target_os = "linux")]

mod common;

use std::env;
use std::fs::File;

use common::{Sandbox, wave};
use fewbits_model::Format;
use fewbits_tiny::onnx::Onnx;
use fewbits_tiny::{Sizes, Tiny};
use nix::sys::resource::{UsageWho, getrusage};

fn check_peak(after: &str, limit: i64) {
    let mebibytes = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss() / 1024;
    println!("peak so far, after {after}: {mebibytes} MiB");
    assert!((1..=limit).contains(&mebibytes));
}

fn to_fewbits<'a>(sandbox: &Sandbox, source: &str, schemes: impl Iterator<Item = &'a str>) {
    let heaviest = ["nf4", "affine8", "fake8 --per-channel", "blockwise8 --nested --codebook quantile"];
    for scheme in schemes.chain(heaviest) {
        sandbox.succeed(&format!("quantize {source} -o q.safetensors --force --report --scheme {scheme}"));
        sandbox.succeed("dequantize q.safetensors -o d.safetensors --force");
    }
    sandbox.succeed(&format!("compare {source} --scheme fp4,embedding4,feedback1,fake4"));
}

fn to_runtimes(sandbox: &Sandbox) {
    let calls = [
        "quantize model -o f16.gguf --scheme f16",
        "quantize model -o q.gguf --report",
        "quantize f16.gguf -o q.gguf --force --scheme q4_0",
        "dequantize q.gguf -o d.safetensors --force --dtype f16",
        "quantize model -o nf4.zip --format transformers --nested --report",
        "quantize model -o int8 --format transformers --scheme int8",
    ];
    for call in calls {
        let outcome = sandbox.run(call);
        assert_eq!(outcome.status, Some(0), "{call}: {}", outcome.stderr);
    }
}

/// Of one matrix, whose blocks run across the order of its file.
fn to_onnx(megabytes: usize) {
    let sandbox = Sandbox::new();
    let graph = Onnx::of_products(&[[3072, megabytes * 1_000_000 / (4 * 3072)]]);
    sandbox.write("model.onnx", graph.bytes());
    graph.write_data(&mut File::create(sandbox.path(Onnx::DATA)).unwrap()).unwrap();
    for scheme in Format::Onnx.schemes() {
        sandbox
            .succeed(&format!("quantize model.onnx -o q.onnx --force --report --scheme {}", scheme.name()));
    }
    check_peak("one generated matrix in ONNX", 128);
}

/// `FEWBITS_GENERATED_MB` sets the generated models' size, and `FEWBITS_MODEL` adds the folder of a real one.
#[test]
fn jobs_stay_within_their_bounds() {
    let megabytes: usize = env::var("FEWBITS_GENERATED_MB").map_or(200, |text| text.parse().unwrap());
    let sandbox = Sandbox::new();
    sandbox.model("generated.safetensors", &[("w", (megabytes as u64 * 1_000_000).div_ceil(4096))], wave);
    to_fewbits(&sandbox, "generated.safetensors", [].into_iter());
    check_peak("one generated tensor", 128);
    drop(sandbox);
    to_onnx(megabytes);

    if let Some(folder) = env::var_os("FEWBITS_MODEL") {
        let sandbox = Sandbox::new();
        std::os::unix::fs::symlink(folder, sandbox.path("model")).unwrap();
        to_fewbits(&sandbox, "model", Format::Fewbits.schemes().map(|scheme| scheme.name()));
        to_runtimes(&sandbox);
        check_peak("the real model", 128);
    }

    let vocabulary = 150_000;
    let is_large = megabytes > 2000;
    let hidden = if is_large { 2048 } else { 256 };
    // At two bytes a weight: the embedding and the head, and a layer's matrices of about 15 squares.
    let outer_bytes = 4 * vocabulary * hidden;
    let layer_bytes = 30 * hidden * hidden;
    let layers = (megabytes * 1_000_000).saturating_sub(outer_bytes).div_ceil(layer_bytes).max(1);
    let sandbox = Sandbox::new();
    sandbox.tiny(
        "model",
        &Tiny::sized("llama", Sizes { layers, hidden, inner: 4 * hidden, vocabulary, ..Sizes::TINY }),
    );
    to_runtimes(&sandbox);
    check_peak("a generated model with 150,000 tokens", 256);
    drop(sandbox);

    // A smaller one would be within the bound even if it were held whole.
    if is_large {
        with_experts(megabytes);
    }
}

fn with_experts(megabytes: usize) {
    let [experts, hidden, inner] = [128, 1024, 512];
    let layers = (megabytes * 1_000_000).div_ceil(6 * experts * hidden * inner);
    let sizes = Sizes { layers, hidden, inner, experts, ..Sizes::TINY };
    // The first has a tensor for each expert, and the second has stacks.
    for model_type in ["qwen3_moe", "qwen3_5_moe_text"] {
        let sandbox = Sandbox::new();
        sandbox.tiny("model", &Tiny::sized(model_type, sizes));
        sandbox.succeed("quantize model -o q.gguf --report");
        sandbox.succeed("quantize q.gguf -o again.gguf --requantize --scheme q4_0");
        check_peak("a generated model with 128 experts", 256);
    }
}
