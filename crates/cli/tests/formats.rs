//! GGUF files and checkpoint folders.

mod common;

use std::fs;

use common::Sandbox;
use fewbits_tiny::{Sizes, Tiny, imatrix};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.tiny("tiny", &Tiny::sized("llama", Sizes { inner: 256, ..Sizes::TINY }));
    sandbox
}

#[test]
fn the_extension_chooses_gguf_and_the_folder_names_the_model() {
    let sandbox = sandbox();
    sandbox.succeed("quantize tiny -o a.GGUF");
    sandbox.succeed("quantize tiny/model.safetensors -o b --format gguf --scheme Q4_K --threads 1");
    assert!(sandbox.read("a.GGUF") == sandbox.read("b"));
    assert!(sandbox.succeed("inspect b").contains("general.name: tiny\n"));
    sandbox.succeed("quantize tiny -o named.gguf --name other --scheme f16");
    assert!(sandbox.succeed("inspect named.gguf").contains("general.name: other\n"));

    sandbox.succeed("dequantize a.GGUF -o back.safetensors");
    sandbox.fail("quantize a.GGUF -o again.gguf --scheme q4_0", 1, "requantize");
    sandbox.succeed("quantize a.GGUF -o again.gguf --scheme q4_0 --requantize");
    sandbox.fail("quantize tiny -o c.gguf --scheme nf4", 2, "q4_k_m");
    sandbox.fail("quantize tiny -o c.safetensors --scheme q4_0", 2, "gguf");
    sandbox.fail(
        "quantize tiny -o c.gguf --revision main",
        2,
        "--revision needs a model id, and tiny is a path",
    );
}

#[test]
fn a_dry_run_shows_each_fallback() {
    let sandbox = Sandbox::new();
    sandbox.tiny("tiny", &Tiny::new("llama"));
    let outcome = sandbox.run("quantize tiny --format gguf --dry-run");
    assert!(outcome.stdout.contains("q8_0 (fallback: q6_k needs a multiple of 256 columns, not 64)"));
    assert!(outcome.stderr.starts_with("warning: 1 of 9 matrices fall back"));
}

#[test]
fn an_importance_matrix_is_read() {
    let sandbox = sandbox();
    sandbox.write("imatrix.gguf", imatrix(&[("blk.0.attn_q.weight", &[1.0; 256])]));
    sandbox.succeed("quantize tiny -o plain.gguf");
    assert_eq!(sandbox.run("quantize tiny -o weighted.gguf --imatrix imatrix.gguf").status, Some(0));
    assert!(sandbox.read("plain.gguf") != sandbox.read("weighted.gguf"));
    sandbox.fail("quantize tiny -o x.gguf --imatrix absent.gguf", 1, "cannot read absent.gguf");
    sandbox.fail("quantize tiny -o x.gguf --imatrix plain.gguf", 1, "not an importance matrix");
}

#[test]
fn force_replaces_an_earlier_checkpoint_and_no_other_folder() {
    let sandbox = sandbox();
    let to = |rest: &str| format!("quantize tiny --format transformers -o {rest}");
    fs::create_dir(sandbox.path("out")).unwrap();
    sandbox.succeed(&to("out"));
    let first = sandbox.read("out/model.safetensors");
    sandbox.fail(&to("out/"), 1, "--force");
    sandbox.succeed(&to("out/ --force --scheme int8"));
    assert!(sandbox.read("out/model.safetensors").len() > first.len());
    assert_eq!(sandbox.names(), ["out", "tiny"]);

    sandbox.write("out/notes.txt", "mine");
    sandbox.tiny("other", &Tiny::new("gpt2"));
    sandbox.write("file", "mine");
    for (output, cause) in [("out", "never replaced"), ("other", "never replaced"), (".", "never replaced")] {
        sandbox.fail(&to(&format!("{output} --force")), 1, cause);
    }
    sandbox.fail(&to("tiny --force"), 1, "is the source");
    sandbox.fail(&to("file --force"), 1, "not a folder");
    sandbox.fail("quantize tiny -o unnamed", 2, "transformers");
}

#[test]
fn a_failed_job_leaves_the_earlier_checkpoint() {
    let sandbox = sandbox();
    sandbox.succeed("quantize tiny --format transformers -o out");
    let first = sandbox.read("out/model.safetensors");
    sandbox.tiny("bad", &Tiny::new("llama").filled("model.layers.0.self_attn.v_proj.weight", |_| f32::NAN));
    sandbox.fail("quantize bad --format transformers -o out --force", 1, "is NaN");
    sandbox.fail("quantize bad --format transformers -o new", 1, "is NaN");
    assert!(sandbox.read("out/model.safetensors") == first);
}
