//! Models in forms that we do not read. Each is named, with the step to take.

use fewbits_model::{ErrorKind, Format, Opener, Recipe, Restore, SourceFile};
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
        // These two look as if they could be decoded, but their state and their scales do not fit.
        let is_damaged = parts.iter().any(|(name, _)| name.contains("quant_state") || *name == "SCB");
        let (kind, words) =
            if is_damaged { (ErrorKind::Corrupt, "up.weight") } else { (ErrorKind::NotQuantized, words) };
        assert_fails(dequantize(&source, &Restore::new()), kind, &[words]);
        assert_eq!(open(&source).unwrap().inspect().unwrap().tensors.len(), parts.len());
    }
}

#[test]
fn a_folder_without_weights_that_we_read_says_what_it_holds() {
    for (names, words) in [
        ("adapter_model.safetensors", "needs both"),
        ("adapter_config.json adapter_model.bin", "LoRA adapter"),
        (
            "config.json onnx/model.onnx_data",
            "onnx/model.onnx_data: this is the external data of an ONNX model",
        ),
        ("config.json pytorch_model-00001-of-00002.bin", "save_pretrained"),
        ("consolidated.00.PTH", "pickle"),
        ("config.json modules.json pytorch_model.bin 2_Dense/model.safetensors", "pickle"),
        ("m/pytorch_model.bin m/old/model.safetensors", "m/pytorch_model.bin: this is a PyTorch"),
        ("m/adapter_model.safetensors m/base/model.safetensors", "LoRA adapter"),
        ("config.json tf_model.h5", "TensorFlow"),
        (
            "run/checkpoint-500/config.json run/checkpoint-1000/config.json",
            "of \"run/checkpoint-1000/\", \"run/checkpoint-500/\"",
        ),
        ("README.md training_args.bin checkpoint-9/adapter_config.json", "of \"checkpoint-9/\""),
    ] {
        let files = names.split(' ').map(|name| SourceFile::new(name, 100)).collect();
        assert_fails(Opener::folder(files), ErrorKind::NoModel, &[words]);
    }
}

#[test]
fn a_file_that_is_no_model_is_called_what_it_is() {
    let cases: [(&[u8], &str); 6] = [
        (b"\x89PNG\r\n\x1a\n", "a picture"),
        (b"\xff\xd8\xff\xe0\0\x10JF", "a picture"),
        (b"%PDF-1.7", "a PDF document"),
        (b"\x14\0\0\0ORTM", "ONNX Runtime's own format"),
        (b"\0\0\0\x20ftyp", "not a model"),
        (b"Dear all", "not a model"),
    ];
    for (start, words) in cases {
        let error = assert_fails(open(&[start, &[1; 64]].concat()), ErrorKind::ForeignFile, &[words]);
        assert!(!error.to_string().contains("header length"), "{error}");
    }
}
