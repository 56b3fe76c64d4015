//! Recognizes what people have in place of a safetensors file.

const PICKLE: &str = "this is a PyTorch checkpoint, a Python pickle, which is not read because it can run code; use the \
    model's safetensors files, or load it in transformers and call `save_pretrained`";
const NOT_ONNX: &str = "this does not start as an ONNX model does; download or export it again";
const ONNX_DATA: &str =
    "this is the external data of an ONNX model; choose the .onnx file that belongs to it";

macro_rules! no_model {
    ($what:literal) => {
        concat!("this is ", $what, "; choose a model's folder, or its .safetensors, .gguf or .onnx file")
    };
}

pub(super) const UNKNOWN: &str = no_model!("not a model: it is not a safetensors file, and not GGUF or ONNX");
const PICTURE: &str = no_model!("a picture, not a model");
const OTHER_FRAMEWORK: &str =
    "these are weights of TensorFlow or Flax, which are not read; use the model's safetensors files";

/// What a file of this name is taken to be, and what to do about it.
pub(crate) fn describe_name(name: &str) -> Option<&'static str> {
    let name = name.to_ascii_lowercase();
    match name.rsplit_once('.')? {
        (_, "onnx") => Some(NOT_ONNX),
        (_, "onnx_data") => Some(ONNX_DATA),
        (stem, "data") if stem.ends_with(".onnx") => Some(ONNX_DATA),
        (_, "npz") => {
            Some("this is an archive of NumPy arrays; save the one with the vectors by `numpy.save`")
        }
        (_, "pt" | "pth" | "ckpt" | "pkl") => Some(PICKLE),
        (stem, "bin") if stem.contains("pytorch_model") => Some(PICKLE),
        (_, "h5" | "keras" | "msgpack" | "tflite") => Some(OTHER_FRAMEWORK),
        _ => None,
    }
}

/// What a file with this start is, and what to do about it.
pub(super) fn describe(start: &[u8]) -> Option<&'static str> {
    let text = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii_start();
    Some(match (start, text) {
        (_, [b'v', b'e', b'r', b's', b'i', ..]) => {
            "this is a Git LFS pointer, not the weights; run `git lfs pull` in its repository, or download the \
             file itself"
        }
        ([b'P', b'K', 3, 4, ..], _) => {
            "this is a zip archive, or a PyTorch checkpoint, which is a pickle in one; unpack an archive, and of a \
             checkpoint use the safetensors files, which transformers writes with `save_pretrained`"
        }
        ([0x80, 2..=5, ..], _) => PICKLE,
        ([_, _, _, _, b'O', b'R', b'T', b'M', ..], _) => {
            "this is a model in ONNX Runtime's own format, which is not read; use the .onnx file that it was made from"
        }
        ([0x1f, 0x8b, 8, ..], _) => "this is a gzip archive; unpack it first",
        ([0x89, b'P', b'N', b'G', ..] | [0xff, 0xd8, 0xff, ..] | [b'G', b'I', b'F', b'8', ..], _) => PICTURE,
        ([b'%', b'P', b'D', b'F', ..], _) => no_model!("a PDF document, not a model"),
        ([0x93, b'N', b'U', b'M', b'P', b'Y', ..], _) => {
            "this is a NumPy array, which is only read by itself; choose it alone"
        }
        ([0x89, b'H', b'D', b'F', ..], _) => OTHER_FRAMEWORK,
        ([b'l', b'm', b'g', b'g', ..] | [b't', b'j', b'g', b'g', ..], _) => {
            "this is a GGML file from before GGUF, which is not read; use the model's safetensors or GGUF files"
        }
        (_, [b'<', ..]) => {
            "this is a web page (HTML), not the weights; download the file itself, not its page"
        }
        (_, [b'{' | b'[', ..]) => {
            "this is a JSON file; use the safetensors file or the folder that it came with"
        }
        _ => return None,
    })
}
