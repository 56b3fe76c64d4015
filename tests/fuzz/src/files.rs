//! Parsers of files. Whatever opens is listed, quantized and decoded, and what we write must open again.

use std::sync::LazyLock;

use fewbits_model::{
    Format, Ids, Importance, Model, Opener, Plan, Recipe, Restore, Result, RunOptions, Scheme, SourceFile,
};
use fewbits_tiny::onnx::{Onnx, field};
use fewbits_tiny::{GgufFile, Sizes, Tiny, imatrix, weights};
use serde_json::{Map, Value, json};

/// The most data that a header is given.
const MAX_DATA: u64 = 1 << 14;

pub fn run(plan: Result<Plan>, files: &[&[u8]]) -> Option<Vec<u8>> {
    run_to("output", plan, files)
}

/// The name counts for ONNX, which has no magic number.
fn run_to(name: &str, plan: Result<Plan>, files: &[&[u8]]) -> Option<Vec<u8>> {
    let (output, _) = plan.ok()?.run_in_memory(files, RunOptions::new().chunk_values(512)).ok()?;
    Model::from_bytes(name, &output).and_then(|model| model.inspect()).expect("our output opens");
    Some(output)
}

/// `choice` picks the scheme.
fn recipe(format: Format, choice: usize) -> Recipe {
    let scheme = format.schemes().nth(choice % format.schemes().count()).expect("it is in range");
    Recipe::new().scheme(scheme.name()).requantize(format == Format::Gguf)
}

fn exercise(file: &[u8], format: Format, choice: usize) -> bool {
    let Ok(model) = Model::from_bytes("input", file) else { return false };
    let _ = model.inspect();
    let decoded = run(Plan::dequantize(&model, &Restore::new()), &[file]);
    run(Plan::quantize(&model, &recipe(format, choice)), &[file]).or(decoded).is_some()
}

/// The input is a header, a zero and bytes that are repeated to make its data, so that most changes leave the lengths right.
pub fn safetensors(input: &[u8]) -> bool {
    let (header, pattern) = input.split_at(input.iter().position(|&byte| byte == 0).unwrap_or(input.len()));
    let entries: Map<String, Value> = serde_json::from_slice(header).unwrap_or_default();
    let size = entries.values().filter_map(|entry| entry["data_offsets"][1].as_u64()).max().unwrap_or(0);
    let data = pattern.iter().skip(1).cycle().take(size.min(MAX_DATA) as usize);
    let file: Vec<u8> =
        (header.len() as u64).to_le_bytes().iter().chain(header).chain(data).copied().collect();
    // A plan needs no data, so it can be made for any size.
    let listed = SourceFile::new("input", size.saturating_add(8 + header.len() as u64));
    if let Ok(model) = Opener::file(vec![listed], 0).and_then(|opener| opener.read_from(&[&file])) {
        let _ = Plan::quantize(&model, &recipe(Format::Fewbits, input.len()));
        let _ = Plan::dequantize(&model, &Restore::new());
    }
    let took_input = exercise(input, Format::Fewbits, 0);
    let took_file = exercise(&file, Format::Fewbits, input.len());
    took_input || took_file
}

pub fn safetensors_seeds() -> Vec<Vec<u8>> {
    let seed = |tensors: &[(&str, &str, &[u64], u64)]| {
        let mut header = json!({"__metadata__": {"format": "pt"}});
        let mut end = 0;
        for &(name, dtype, shape, size) in tensors {
            header[name] = json!({"dtype": dtype, "shape": shape, "data_offsets": [end, end + size]});
            end += size;
        }
        [header.to_string().as_bytes(), b"\0\x12\x34\x3c\x3b\x11"].concat()
    };
    vec![
        seed(&[("w", "F32", &[2, 64], 512), ("b", "BF16", &[], 2), ("e", "F16", &[0, 3], 0)]),
        seed(&[("w", "BF16", &[2, 4, 8], 128), ("d", "F64", &[2, 2], 32), ("n", "F4", &[2], 1)]),
        seed(&[("a.weight", "F8_E4M3", &[2, 130], 260), ("a.weight_scale_inv", "F32", &[1, 2], 8)]),
        seed(&[("a.weight", "F8_E5M2", &[2, 32], 64), ("a.scale", "F8_E8M0", &[2], 2)]),
    ]
}

pub fn fewbits_seeds() -> Vec<Vec<u8>> {
    let values: Vec<u8> = weights(1, 32).into_iter().flat_map(f32::to_le_bytes).collect();
    let recipe = |scheme| Recipe::new().scheme(scheme);
    let plain =
        ["nf4", "fp4", "blockwise8", "rowwise2", "embedding4", "affine8", "feedback1", "fake4", "int8"];
    let others = [
        recipe("nf4").setting("nested", true),
        recipe("blockwise8").setting("codebook", "quantile"),
        recipe("affine8").setting("per-channel", true),
    ];
    let seed = |recipe: Recipe| {
        let plan = Plan::quantize_tensor(fewbits_model::Dtype::F32, &[2, 16], &recipe);
        let file = run(plan, &[&values]).expect("the scheme takes the tensor");
        let (header, data) = file[8..].split_at(u16::from_le_bytes([file[0], file[1]]).into());
        [header, &[0], data].concat()
    };
    plain.map(recipe).into_iter().chain(others).map(seed).collect()
}

pub fn gguf(input: &[u8]) -> bool {
    let is_imatrix = Importance::from_imatrix("input", input).is_ok();
    let is_model = exercise(input, Format::Gguf, input.len());
    is_imatrix || is_model
}

pub fn gguf_seeds() -> Vec<Vec<u8>> {
    // The numbers are GGUF's: of keys, 4 is `u32`, 8 a string and 9 an array; of tensors, 8 is Q8_0 and 12 is Q4_K.
    let model = GgufFile::default()
        .text("general.architecture", "llama")
        .key("general.alignment", 4, &32_u32.to_le_bytes())
        .key("llama.block_count", 4, &8_u32.to_le_bytes())
        .key("llama.attention.head_count", 4, &8_u32.to_le_bytes())
        .key("llama.attention.head_count_kv", 4, &2_u32.to_le_bytes())
        .key("list", 9, &[&[8, 0, 0, 0][..], &1_u64.to_le_bytes(), &0_u64.to_le_bytes()].concat());
    vec![
        model.clone().floats("blk.0.attn_v.weight", &[1, 32], &weights(1, 32)).bytes(),
        model.clone().tensor("token_embd.weight", &[1, 32], 8, &[1; 34]).floats("norm", &[1], &[1.0]).bytes(),
        model.tensor("blk.0.ffn_down.weight", &[1, 256], 12, &[1; 144]).bytes(),
        imatrix(&[("w", &[1.0, 2.0])]),
    ]
}

/// The input is the model, and also the file that any external data lies in.
pub fn onnx(input: &[u8]) -> bool {
    let listed = ["model.onnx", Onnx::DATA].map(|name| SourceFile::new(name, input.len() as u64));
    let Ok(model) = Opener::folder(listed.into()).and_then(|opener| opener.read_from(&[input; 2])) else {
        return false;
    };
    let _ = model.inspect();
    let takes = |scheme: &Scheme| {
        let plan = Plan::quantize(&model, &Recipe::new().scheme(scheme.name()).requantize(true));
        run_to("output.onnx", plan, &[input; 2]).is_some()
    };
    Format::Onnx.schemes().filter(|scheme| takes(scheme)).count() > 0
}

pub fn onnx_seeds() -> Vec<Vec<u8>> {
    let matrix = |graph: Onnx| graph.tensor("w", &[32, 16], &weights(1, 512));
    let branch = |name: &str| {
        let body = matrix(Onnx::default()).node("MatMul", &["x", "w"], "y", &[]);
        field(5, [field(1, name), field(6, body.graph())].concat())
    };
    let choice = field(
        1,
        [field(1, "x"), field(2, "y"), field(4, "If"), branch("then_branch"), branch("else_branch")].concat(),
    );
    let tied =
        matrix(Onnx::default()).node("Gather", &["w", "x"], "h", &[]).node("Transpose", &["w"], "t", &[]);
    let graphs = [
        Onnx::of_each_kind(26),
        Onnx::default().with(&choice),
        tied.node("MatMul", &["h", "t"], "y", &[]),
        matrix(Onnx::default()).external("e", &[8, 8], Onnx::DATA).node(
            "Gemm",
            &["x", "w", "e"],
            "y",
            &[("transB", 1)],
        ),
    ];
    graphs.iter().map(Onnx::bytes).collect()
}

pub fn npy(input: &[u8]) -> bool {
    let has_ids = ["ids.txt", "ids.json"].map(|name| Ids::from_file(name, input).is_ok());
    exercise(input, Format::Fewbits, input.len()) || has_ids.contains(&true)
}

pub fn npy_seeds() -> Vec<Vec<u8>> {
    let array =
        |descr, is_by_columns, shape| fewbits_tiny::onnx::npy(descr, is_by_columns, shape, &[0x3c; 256]);
    vec![
        array("<f4", false, "(2, 32)"),
        array("<f8", true, "(4, 8)"),
        array("<f2", false, "(128,)"),
        b"[\"a\", 1]".to_vec(),
    ]
}

const TEXTS: [&str; 4] = ["tokenizer.json", "tokenizer_config.json", "config.json", "generation_config.json"];

fn tiny() -> Tiny {
    Tiny::sized("llama", Sizes { layers: 1, hidden: 8, inner: 2, vocabulary: 14, ..Sizes::TINY })
}

/// The input is the texts, with a zero between them.
pub fn tokenizer(input: &[u8]) -> bool {
    static WEIGHTS: LazyLock<Vec<u8>> = LazyLock::new(|| tiny().files().remove(0).1);
    let texts = TEXTS.into_iter().zip(input.split(|&byte| byte == 0));
    let describe = |(name, bytes): (&str, &[u8])| SourceFile::new(name, bytes.len() as u64);
    let files: Vec<_> = texts.chain([("model.safetensors", &WEIGHTS[..])]).collect();
    let contents: Vec<_> = files.iter().map(|&(_, bytes)| bytes).collect();
    let model = Opener::folder(files.into_iter().map(describe).collect())
        .and_then(|opener| opener.read_from(&contents));
    run(model.and_then(|model| Plan::quantize(&model, &Recipe::new().scheme("f16"))), &contents).is_some()
}

pub fn tokenizer_seeds() -> Vec<Vec<u8>> {
    let [tokenizer, settings, _, generation] = TEXTS;
    let single = json!([{"SpecialToken": {"id": "1"}}, {"Sequence": {}}]);
    let template =
        json!({"type": "TemplateProcessing", "single": single, "special_tokens": {"1": {"ids": [1]}}});
    let rope = json!({"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4});
    let pieces = tiny()
        .with(tokenizer, "/pre_tokenizer", json!({"type": "Metaspace", "replacement": "\u{2581}"}))
        .with(tokenizer, "/model/byte_fallback", true)
        .with(tokenizer, "/model/vocab/<0x0A>", 0)
        .with(tokenizer, "/model/unk_token", "2")
        .with(tokenizer, "/model/merges", json!(["1 1"]))
        .with(tokenizer, "/post_processor", json!({"type": "Sequence", "processors": [template]}))
        .with(settings, "/chat_template", json!([{"name": "tools", "template": "x"}]))
        .with(settings, "/added_tokens_decoder", json!({"14": {"content": "<a>", "lstrip": true}}))
        .with(settings, "/additional_special_tokens", json!(["3", "<b>"]))
        .with(generation, "/do_sample", true)
        .with(generation, "/eos_token_id", json!([3, 4]))
        .configured("rope_scaling", rope);
    let seed = |model: Tiny| {
        TEXTS.map(|name| model.texts.get(name).map_or("{}", |text| text)).join("\0").into_bytes()
    };
    vec![seed(tiny()), seed(pieces)]
}
