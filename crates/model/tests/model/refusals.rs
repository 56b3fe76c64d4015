//! Models in forms that we do not read. Each is named, with the step to take.

use fewbits_model::{ErrorKind, Format, Model, Opener, Recipe, SourceFile};
use safetensors::Dtype::{self, *};

use crate::support::*;

#[test]
fn the_checkpoints_of_other_quantizers_are_named_without_their_config() {
    let cases: [(&str, &[(&str, Dtype)]); 7] = [
        ("with GPTQ", &[("qweight", I32), ("qzeros", I32), ("scales", F16), ("g_idx", I32)]),
        ("with AWQ", &[("qweight", I32), ("qzeros", I32), ("scales", F16)]),
        ("bitsandbytes", &[("weight", U8), ("weight.absmax", F32)]),
        ("bitsandbytes", &[("weight", BF16), ("weight.quant_state.bitsandbytes__nf4", U8)]),
        ("bitsandbytes", &[("weight", I8), ("SCB", F32)]),
        ("compressed-tensors", &[("weight_packed", I32), ("weight_scale", BF16)]),
        ("MLX", &[("weight", U32), ("scales", F16), ("biases", F16)]),
    ];
    for (words, parts) in cases {
        let part = |&(name, dtype): &(&str, Dtype)| {
            (format!("up.{name}"), dtype, vec![2, 4], vec![0; dtype.bitsize()])
        };
        let source = file(&Vec::from_iter(parts.iter().map(part)));
        for format in Format::all() {
            let outcome = plan(&source, &Recipe::new().format(format));
            assert_fails(outcome, ErrorKind::AlreadyQuantized, &[words, "use the original"]);
        }
        assert_eq!(open(&source).unwrap().inspect().unwrap().tensors.len(), parts.len());
    }
}

#[test]
fn a_folder_without_weights_that_we_read_says_what_it_holds() {
    for (names, words) in [
        ("adapter_config.json adapter_model.safetensors", "merge_and_unload"),
        ("adapter_config.json adapter_model.bin", "LoRA adapter"),
        ("config.json onnx/model.onnx", "onnx/model.onnx: this is an ONNX model"),
        ("config.json onnx/model.onnx pytorch_model-00001-of-00002.bin", "save_pretrained"),
        ("consolidated.00.PTH", "pickle"),
    ] {
        let files = names.split(' ').map(|name| SourceFile::new(name, 100)).collect();
        assert_fails(Opener::folder(files), ErrorKind::NoModel, &[words]);
    }
}

#[test]
fn onnx_is_named_by_its_start_or_its_name() {
    for (name, start) in [
        ("m.safetensors", b"\x08\x08\x12\x07pytorch"),
        ("m.onnx", b"\x08\x08\x42\x04\x0a\x00\x10\x11\x00\x00\x00"),
    ] {
        assert_fails(Model::from_bytes(name, start), ErrorKind::ForeignFile, &["ONNX", "safetensors files"]);
    }
}
