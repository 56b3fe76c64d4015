//! ONNX and vectors through the command.

mod common;

use common::Sandbox;
use fewbits_tiny::onnx::{Onnx, npy};
use fewbits_tiny::weights;

fn with_export() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("mini/onnx/model.onnx", Onnx::of_each_kind(64).bytes());
    sandbox.write("mini/config.json", r#"{"architectures": ["GPT2LMHeadModel"]}"#);
    sandbox.write("mini/tokenizer.json", "{}");
    sandbox
}

#[test]
fn a_folder_its_graph_and_its_subfolder_give_one_file() {
    let sandbox = with_export();
    assert!(sandbox.succeed("quantize mini -o a.onnx").contains("InferenceSession.create(\"./a.onnx\")"));
    sandbox.succeed("quantize mini/onnx -o b.onnx");
    sandbox.succeed("quantize mini/onnx/model.onnx --format onnx");
    assert!(
        sandbox.read("a.onnx") == sandbox.read("b.onnx")
            && sandbox.read("a.onnx") == sandbox.read("mini-nbits8.onnx")
    );
    // These two are schemes of other formats too.
    sandbox.succeed("quantize mini --scheme int8,nf4");
    assert!(sandbox.path("mini-int8.onnx").is_file() && sandbox.path("mini-nf4.onnx").is_file());
    sandbox.fail("quantize mini -o a.gguf", 1, "can only become ONNX");
}

#[test]
fn what_only_looks_shows_the_nodes() {
    let sandbox = with_export();
    for call in ["inspect mini", "quantize mini --dry-run", "quantize mini -o a.onnx --report"] {
        assert!(sandbox.succeed(call).contains("up in /wide/MatMul"), "{call}");
    }
    let compared = sandbox.succeed("compare mini");
    assert!(compared.lines().count() == 5 && compared.contains("nbits4"), "{compared}");
}

#[test]
fn a_folder_has_the_config_and_replaces_only_its_like() {
    let sandbox = with_export();
    let printed = sandbox.succeed("quantize mini/onnx/model.onnx --format onnx -o small");
    assert!(printed.contains("pipeline(\"text-generation\", \"./small\", { dtype: \"q8\" })"), "{printed}");
    assert!(
        sandbox.path("small/onnx/model_quantized.onnx").is_file()
            && sandbox.read("small/tokenizer.json") == b"{}"
    );
    sandbox.succeed("quantize mini --format onnx --scheme nbits4 -o small --force");
    assert!(
        sandbox.path("small/onnx/model_q4.onnx").is_file()
            && !sandbox.path("small/onnx/model_quantized.onnx").exists()
    );
    sandbox.fail("quantize mini --format onnx -o mini --force", 1, "is the source");
    sandbox.write("other/config.json", "{}");
    sandbox.fail("quantize mini --format onnx -o other --force", 1, "never replaced");
}

#[cfg(unix)]
#[test]
fn external_data_is_part_of_the_source_and_no_way_out() {
    use std::os::unix::fs::symlink;

    let sandbox = Sandbox::new();
    let graph = Onnx::default().external("w", &[64, 64], "data/w.onnx").node("MatMul", &["x", "w"], "y", &[]);
    let mut data = Vec::new();
    graph.write_data(&mut data).unwrap();
    for (name, bytes) in [
        ("plain/m.onnx", graph.bytes()),
        ("plain/data/w.onnx", data.clone()),
        ("blobs/m", graph.bytes()),
        ("blobs/w", data),
    ] {
        sandbox.write(name, bytes);
    }
    sandbox.succeed("quantize plain -o a.onnx");
    sandbox.fail("quantize plain/m.onnx -o plain/data/w.onnx --force", 1, "is the source");

    // As in Hugging Face's cache.
    std::fs::create_dir_all(sandbox.path("linked/data")).unwrap();
    symlink("../blobs/m", sandbox.path("linked/m.onnx")).unwrap();
    symlink("../../blobs/w", sandbox.path("linked/data/w.onnx")).unwrap();
    sandbox.succeed("quantize linked -o b.onnx");
    assert!(sandbox.read("a.onnx") == sandbox.read("b.onnx"));

    std::fs::remove_file(sandbox.path("linked/m.onnx")).unwrap();
    sandbox.write("linked/m.onnx", graph.bytes());
    sandbox.fail("quantize linked -o c.onnx", 1, "a link out of the model's folder");
}

#[test]
fn vectors_get_their_ids() {
    let sandbox = Sandbox::new();
    sandbox.write("v.npy", npy("<f4", false, "(2, 64)", bytemuck::cast_slice(&weights(1, 128))));
    sandbox.write("ids.txt", "a\r\nb\r\n");
    assert!(
        sandbox
            .succeed("quantize v.npy --ids ids.txt -o v.safetensors")
            .contains("openVectors(\"./v.safetensors\")")
    );
    let listed = sandbox.succeed("inspect v.safetensors");
    assert!(listed.contains("embedding4") && listed.contains(r#"fewbits.ids: ["a","b"]"#), "{listed}");
}
