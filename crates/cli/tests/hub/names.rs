//! The ways to name a model, and which of its files are then taken.

use crate::server::Outage;
use crate::setup::{OFFLINE, QUANTIZE, Setup};

#[test]
fn ids_and_links_name_the_same_model() {
    let setup = Setup::new();
    for source in [
        "owner/tiny/",
        "huggingface.co/owner/tiny",
        "https://hf.co/owner/tiny/tree/refs%2Fpr%2F1",
        "https://huggingface.co/owner/tiny/blob/main/config.json",
        "https://huggingface.co/owner/tiny/resolve/main/model.safetensors?download=true",
        "https://huggingface.co/owner/tiny/tree/v9 --revision main",
        &format!("{}/owner/tiny", setup.hub.endpoint),
        "tiny --name owner/tiny",
    ] {
        for variables in [&[], OFFLINE] {
            setup.succeed(&format!("quantize -o out.gguf {source}"), variables);
        }
    }
}

#[test]
fn a_link_chooses_among_a_repositorys_models() {
    let setup = Setup::new();
    setup.sandbox.succeed("quantize local -o f16.gguf --scheme f16");
    setup.sandbox.model("other.safetensors", &[("encoder.weight", 2)], |_| 1.0);
    setup.hub.state().files.extend([
        ("gguf/f 16.gguf".to_owned(), setup.sandbox.read("f16.gguf")),
        ("encoder/model.safetensors".to_owned(), setup.sandbox.read("other.safetensors")),
    ]);
    let inspect = |route: &str| setup.run(&format!("inspect hf.co/owner/tiny/{route}"), &[]).stdout;
    assert!(inspect("blob/main/gguf/f%2016.gguf").contains("blk.0.attn_q.weight"));
    assert!(inspect("tree/main/encoder").contains("encoder.weight"));
    setup.fail("inspect hf.co/owner/tiny/blob/main/q8.gguf", &[], "has no file or folder \"q8.gguf\"");
}

#[test]
fn a_modules_weights_are_not_the_model_but_a_lone_subfolders_are() {
    let setup = Setup::new();
    let move_weights = |place: &str| setup.hub.state().files[0].0 = format!("{place}/model.safetensors");
    setup.hub.state().files.retain(|(name, _)| !name.starts_with("onnx"));
    for place in ["2_Dense", "final"] {
        move_weights(place);
        setup.fail("inspect owner/tiny", &[], "pytorch_model.bin: this is a PyTorch checkpoint");
    }
    setup.hub.state().files.retain(|(name, _)| name != "pytorch_model.bin");
    for place in ["final", "0_StaticEmbedding"] {
        move_weights(place);
        assert!(setup.run("inspect owner/tiny", &[]).stdout.contains("embed_tokens"));
    }
    move_weights("2_Dense");
    setup.fail("inspect owner/tiny", &[], "no .safetensors or .gguf file");
}

#[test]
fn what_is_missing_is_named() {
    let setup = Setup::new();
    setup.fail("inspect owner/other", &[], "not a file or a folder here, and the hub has no such model");
    setup.fail("inspect lokal", &[], "lokal is not a file or a folder here");
    setup.fail("inspect owner/tiny --revision v9", &[], "no such revision; check --revision");
    setup.fail("inspect owner/tiny --revision ../../x", &[], "cannot be a branch");
    setup.hub.requests();
    setup.fail("inspect owner/absent.safetensors", &[], "cannot open");
    setup.fail("inspect ./owner/tiny", &[], "cannot open");
    setup.fail("inspect https://huggingface.co/datasets/a/b", &[], "is no link to a model");
    assert!(setup.hub.requests().is_empty());
    setup.hub.state().files.retain(|(name, _)| !name.ends_with(".safetensors"));
    setup.fail("inspect owner/tiny", &[], "pytorch_model.bin: this is a PyTorch checkpoint");
}

#[test]
fn each_refusal_of_a_server_is_named() {
    let setup = Setup::new();
    for (status, cause) in [(401, "set HF_TOKEN"), (404, "check the spelling"), (418, "status 418")] {
        setup.hub.state().outage = Outage::lasting(status);
        setup.fail(QUANTIZE, &[], cause);
    }
}
