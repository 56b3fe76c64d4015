//! GGUF files and checkpoint folders.

mod common;

use std::fs;

use common::{Outcome, Sandbox, wave};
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
fn force_never_replaces_an_input() {
    let sandbox = sandbox();
    let importance = imatrix(&[("blk.0.attn_q.weight", &[1.0; 256])]);
    sandbox.write("imatrix.gguf", &importance);
    sandbox.write("table.json", "[-1, 0, 1]");
    for call in [
        "quantize tiny --imatrix imatrix.gguf -o ./imatrix.gguf",
        "quantize tiny --scheme blockwise8 --codebook table.json --format fewbits -o table.json",
    ] {
        let Outcome { status, stderr, .. } = sandbox.run(&format!("{call} --force"));
        assert!(status == Some(1) && stderr.contains("is an input of the job"), "{stderr}");
    }
    assert!(sandbox.read("imatrix.gguf") == importance);
    assert_eq!(sandbox.read("table.json"), b"[-1, 0, 1]");
}

#[test]
fn an_output_never_hides_shards() {
    let sandbox = sandbox();
    sandbox.model("numbered/model-00001-of-00002.safetensors", &[("a", 2)], wave);
    sandbox.model("numbered/model-00002-of-00002.safetensors", &[("b", 2)], wave);
    sandbox.model("indexed/a.safetensors", &[("a", 2)], wave);
    sandbox.write("indexed/model.safetensors.index.json", r#"{"weight_map": {"a": "a.safetensors"}}"#);
    for (source, folder) in [("numbered", "numbered"), ("indexed", "indexed"), ("tiny", "indexed")] {
        let output = format!("{folder}/model.safetensors");
        sandbox.fail(&format!("quantize {source} -o {output} --force"), 1, "in place of the shards");
        assert!(!sandbox.path(&output).exists());
    }
    sandbox.succeed("quantize indexed -o model.safetensors");
    sandbox.succeed("quantize indexed -o indexed/small.safetensors");
}

#[test]
fn a_name_makes_no_false_promise_unnoticed() {
    let sandbox = sandbox();
    sandbox.fail("quantize tiny -o x.tflite", 2, "promises LiteRT, which fewbits does not write");
    let Outcome { status, stdout, stderr } = sandbox.run("quantize tiny -o x.gguf --format fewbits --json");
    assert_eq!((status, stderr.matches("promises GGUF").count()), (Some(0), 1), "{stderr}");
    assert!(stdout.contains("promises GGUF"));
    sandbox.fail("dequantize x.gguf -o z.gguf", 2, "with the scheme f16");
}

#[test]
fn inspect_shows_a_gguf_tensors_own_type() {
    let sandbox = sandbox();
    sandbox.succeed("quantize tiny -o a.gguf --scheme q8_0");
    let table = sandbox.succeed("inspect a.gguf");
    let type_of = |name| table.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
    assert_eq!(type_of("blk.0.attn_q.weight"), Some("Q8_0"));
    assert_eq!(type_of("blk.0.attn_norm.weight"), Some("F32"));
}

#[test]
fn each_warning_is_shown_once_whether_the_plan_or_the_data_gave_it() {
    let sandbox = Sandbox::new();
    sandbox.tiny("tiny", &Tiny::new("llama").filled("model.norm.weight", |_| f32::NAN));
    let Outcome { status, stderr, .. } = sandbox.run("quantize tiny -o q.safetensors --keep nothing");
    let counts = ["matches no tensor", "hold NaN"].map(|words| stderr.matches(words).count());
    assert_eq!((status, counts), (Some(0), [1, 1]), "{stderr}");
}

#[test]
fn a_models_own_subfolders_go_into_the_checkpoint_and_no_others() {
    let sandbox = sandbox();
    sandbox.write("tiny/additional_chat_templates/tools.jinja", "{{ tools }}");
    sandbox.tiny("tiny/checkpoint-500", &Tiny::new("llama"));
    for _ in 0..2 {
        let Outcome { status, stderr, .. } =
            sandbox.run("quantize tiny --format transformers -o out --force");
        assert_eq!(status, Some(0), "{stderr}");
        assert_eq!(sandbox.read("out/additional_chat_templates/tools.jinja"), b"{{ tools }}");
        assert!(!sandbox.path("out/checkpoint-500").exists());
    }
    fs::create_dir(sandbox.path("run")).unwrap();
    fs::rename(sandbox.path("tiny/checkpoint-500"), sandbox.path("run/checkpoint-500")).unwrap();
    sandbox.fail("inspect run", 1, "choose one of \"run/checkpoint-500");
}

#[test]
fn a_modules_weights_are_never_taken_for_the_model() {
    let sandbox = sandbox();
    sandbox.model("m/2_Dense/model.safetensors", &[("linear.weight", 2)], wave);
    sandbox.write("m/pytorch_model.bin", "a pickle");
    sandbox.fail("inspect m", 1, "PyTorch");
    sandbox.succeed("quantize tiny -o m/a.gguf");
    assert!(sandbox.succeed("inspect m").contains("blk.0.attn_q.weight"));
    assert!(sandbox.succeed("inspect m/2_Dense").contains("linear.weight"));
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

#[test]
fn the_halves_of_a_fused_tensor_are_told_apart() {
    let sandbox = Sandbox::new();
    sandbox.tiny("granite", &Tiny::new("granitemoehybrid"));
    let table = sandbox.run("quantize granite --format gguf --dry-run").stdout;
    assert!(table.contains("input_linear.weight as blk.0.ffn_up.weight"), "{table}");
    assert_eq!(table.matches(" as blk.").count(), 2);
}
