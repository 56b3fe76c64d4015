//! Input past each limit, under a cap on memory and on processor time.

#![cfg(target_os = "linux")]

mod common;

use std::fs::File;
use std::process::Command;

use common::{Outcome, Sandbox};
use fewbits_tiny::{GgufFile, Tiny};

#[track_caller]
fn assert_refused(sandbox: &Sandbox, cause: &str) {
    assert_refused_as(sandbox, "out.gguf", cause);
}

#[track_caller]
fn assert_refused_as(sandbox: &Sandbox, output: &str, cause: &str) {
    let script = "ulimit -v 524288; ulimit -t 30; exec \"$0\" quantize m -o \"$1\"";
    let mut shell = Command::new("sh");
    let Outcome { status, stderr, .. } = Outcome::of(
        shell.args(["-c", script, env!("CARGO_BIN_EXE_fewbits"), output]).current_dir(sandbox.path("")),
    );
    assert!(status == Some(1) && stderr.contains(cause) && stderr.len() < 4000, "{status:?}: {stderr:.4000}");
}

fn with_header(header: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("m/model.safetensors", [&(header.len() as u64).to_le_bytes(), header.as_bytes()].concat());
    sandbox
}

fn with_file(name: &str, text: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.tiny("m", &Tiny::new("llama"));
    sandbox.write(&format!("m/{name}"), text);
    sandbox
}

/// An object with so many keys.
fn object(keys: usize, value: &str) -> String {
    format!("{{{}}}", (0..keys).map(|key| format!("\"{key}\":{value}")).collect::<Vec<_>>().join(","))
}

fn ones(count: usize) -> String {
    format!("[{}1]", "1,".repeat(count - 1))
}

fn entry(shape: &str) -> String {
    format!(r#"{{"dtype":"U8","shape":{shape},"data_offsets":[0,0]}}"#)
}

#[test]
#[ignore = "slow without optimization, so it runs under --full"]
fn a_safetensors_header() {
    let too_many = (1 << 20) + 1;
    for (header, cause) in [
        (object(too_many, &entry("[0]")), "1048577 tensors, and the limit is 1048576"),
        (object(1, &entry(&ones(65))), "65 axes, and the limit is 64"),
        (object(1, &entry(&ones(1 << 24))), "values in its header, and the limit is 16777216"),
        (format!(r#"{{"__metadata__":{}}}"#, object(too_many, r#""""#)), "1048577 entries of metadata"),
        ("[".repeat(1 << 20), "over 64 levels"),
        (format!(r#"{{"{0}":{{"dtype":"{0}"}}}}"#, "x".repeat(1 << 20)), "invalid safetensors header"),
    ] {
        assert_refused(&with_header(&header), cause);
    }
}

#[test]
fn an_index() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "m/model.safetensors.index.json",
        format!(r#"{{"weight_map":{}}}"#, object(1 << 21, r#""a""#)),
    );
    assert_refused(&sandbox, "entries, and the limit is");
}

#[test]
#[ignore = "slow without optimization, so it runs under --full"]
fn configs_and_tokenizers() {
    let tokenizer =
        |vocab: &str, step: &str| format!(r#"{{"model":{{"vocab":{vocab}}},"normalizer":{step}}}"#);
    for (name, text, cause) in [
        ("config.json", "[".repeat(1 << 20), "config.json: it has over 64 levels"),
        ("config.json", object(1, &ones(1 << 21)), "values, and the limit is 1048576"),
        ("tokenizer.json", ones((1 << 24) + 1), "values, and the limit is 16777216"),
        ("tokenizer.json", tokenizer(&ones((1 << 22) + 1), "null"), "4194305 tokens"),
        ("tokenizer.json", tokenizer("{}", &ones(1 << 21)), "values in one step"),
    ] {
        assert_refused(&with_file(name, text), cause);
    }
    let sandbox = with_file("tokenizer.json", "{");
    File::options().write(true).open(sandbox.path("m/tokenizer.json")).unwrap().set_len(1 << 33).unwrap();
    assert_refused(&sandbox, "may have 100000000 in all");
}

#[test]
fn a_gguf_header() {
    let counts =
        |tensors: u64, keys: u64| [*b"GGUF\x03\0\0\0", tensors.to_le_bytes(), keys.to_le_bytes()].concat();
    let value = |kind, bytes: &[u8]| GgufFile::default().key("key", kind, bytes).bytes();
    let gigabyte = (1_u64 << 30).to_le_bytes();
    for (start, cause) in [
        (counts(1 << 40, 0), "tensors, and the limit is 1048576"),
        (counts(0, 1 << 40), "keys, and the limit is 65536"),
        ([&counts(0, 1)[..], &gigabyte].concat(), "bytes in a name, and the limit is 65535"),
        (value(8, &gigabyte), "bytes of header, and the limit is 100000000"),
        (value(9, &[&8_u32.to_le_bytes()[..], &gigabyte].concat()), "bytes of header"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("m/model.gguf", start);
        File::options().write(true).open(sandbox.path("m/model.gguf")).unwrap().set_len(1 << 34).unwrap();
        assert_refused(&sandbox, cause);
    }
}

#[test]
#[ignore = "slow without optimization, so it runs under --full"]
fn a_model_with_more_tensors_than_the_outputs_header_can_list() {
    const TENSORS: usize = 330_000;
    let entry = |index: usize| {
        let offsets = [256 * index, 256 * (index + 1)];
        format!(r#""layers.{index}.weight":{{"dtype":"F16","shape":[2,64],"data_offsets":{offsets:?}}}"#)
    };
    let header = format!("{{{}}}", Vec::from_iter((0..TENSORS).map(entry)).join(","));
    let sandbox = with_header(&header);
    let size = 8 + header.len() + 256 * TENSORS;
    File::options()
        .write(true)
        .open(sandbox.path("m/model.safetensors"))
        .unwrap()
        .set_len(size as u64)
        .unwrap();
    assert_refused_as(&sandbox, "out.safetensors", "the output's header would take at least");
}
