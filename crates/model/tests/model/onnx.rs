//! Opening and planning ONNX. That the outputs compute the right thing is tested in `tests/interop`.

use fewbits_model::{
    Comparison, ErrorKind, Format, Model, Opener, OutputName, Plan, Preview, Recipe, Report, Request,
    Restore, Result, RunOptions, SourceFile,
};
use fewbits_tiny::Tiny;
use fewbits_tiny::onnx::{Onnx, field, number};
use serde_json::Value;

use crate::support::*;

fn model() -> Vec<u8> {
    Onnx::of_each_kind(96).bytes()
}

fn data_of(graph: &Onnx) -> Vec<u8> {
    let mut data = Vec::new();
    graph.write_data(&mut data).unwrap();
    data
}

fn open_folder(files: &[(&str, &[u8])], formats: &[Format]) -> Result<Model> {
    let listed = files.iter().map(|(name, bytes)| SourceFile::new(*name, bytes.len() as u64)).collect();
    Opener::folder(listed)?.only_for(formats).read_from(&Vec::from_iter(files.iter().map(|file| file.1)))
}

fn treatments(report: &Report) -> String {
    let treatment = |tensor: &fewbits_model::TensorReport| {
        format!("{}: {}", tensor.name, tensor.scheme.as_ref().or(tensor.kept.as_ref()).unwrap())
    };
    Vec::from_iter(report.tensors.iter().map(treatment)).join("; ")
}

#[test]
fn the_bytes_do_not_depend_on_the_chunks_and_have_the_planned_size() {
    let source = model();
    for scheme in Format::Onnx.schemes() {
        let plan = Plan::quantize(&open(&source).unwrap(), &Recipe::new().scheme(scheme.name())).unwrap();
        let run = |values| plan.run_in_memory(&[&source], RunOptions::new().chunk_values(values)).unwrap().0;
        let whole = run(1 << 20);
        assert!(whole.len() as u64 == plan.report().output_bytes && whole.len() < source.len() / 3);
        assert!([1, 1000, 20_000].map(run).iter().all(|bytes| *bytes == whole), "{scheme:?}");
    }
}

#[test]
fn a_pattern_matches_a_weight_or_its_node() {
    let planned = |recipe: Recipe| plan(&model(), &recipe).unwrap();
    assert_eq!(
        treatments(&planned(Recipe::new())),
        "table: nbits8; head: stored once, as \"table\"; up: nbits8; down: nbits8; odd: nbits8; filter: nbits8; bias: not a matrix"
    );
    let report =
        planned(Recipe::new().scheme("nf4").keep("/narrow/*").set("/y/MatMul", "int8").keep("/none"));
    assert_eq!(
        treatments(&report),
        "table: nbits8; head: int8; up: nf4; down: as asked; odd: nbits4; filter: nbits8; bias: not a matrix"
    );
    assert_eq!(report.warnings, ["the pattern \"/none\" matches no tensor's whole name"]);
    assert_eq!(report.tensors[2].node.as_deref(), Some("/wide/MatMul"));
}

#[test]
fn a_comparison_and_a_preview_agree_with_the_job() {
    let source = model();
    let opened = open(&source).unwrap();
    let schemes = Comparison::default_schemes(&opened, &Recipe::new());
    let compare = |values| {
        Comparison::sampled(&opened, &Recipe::new(), &schemes, values)
            .unwrap()
            .run_in_memory(&[&source], RunOptions::new())
            .unwrap()
    };
    assert_eq!(schemes.len(), 4);
    for (whole, sampled) in compare(u64::MAX).into_iter().zip(compare(20_000)) {
        let recipe = Recipe::new().scheme(whole.scheme);
        let (_, report) = Plan::quantize(&opened, &recipe)
            .unwrap()
            .run_in_memory(&[&source], RunOptions::new().measure(true))
            .unwrap();
        let [exact, compared, estimated] =
            [report.error, whole.error, sampled.error].map(|error| error.unwrap().snr_db);
        assert_eq!(whole.output_bytes, report.output_bytes);
        assert!(
            (exact - compared).abs() < 1e-6 && (exact - estimated).abs() < 3.0,
            "{exact} {compared} {estimated}"
        );

        let (both, _) = Preview::new(&opened, &recipe, "up")
            .unwrap()
            .plan()
            .run_in_memory(&[&source], RunOptions::new())
            .unwrap();
        let values: Vec<f32> = both.chunks(4).map(bytemuck::pod_read_unaligned).collect();
        let (before, after) = values.split_at(values.len() / 2);
        let energy = |values: &mut dyn Iterator<Item = f32>| values.map(|x| x * x).sum::<f32>();
        let noise = energy(&mut before.iter().zip(after).map(|(x, y)| x - y));
        let snr_db = 10.0 * f64::from(energy(&mut before.iter().copied()) / noise).log10();
        assert!((snr_db - report.tensors[2].error.unwrap().snr_db).abs() < 0.1);
    }
}

#[test]
fn an_output_is_listed_by_its_weights_and_is_not_quantized_twice() {
    let output = quantize(&model(), &Recipe::new().scheme("nbits4").keep("up")).unwrap();
    let inspection = open(&output).unwrap().inspect().unwrap();
    let down = inspection.tensors.iter().find(|tensor| tensor.name.starts_with("down")).unwrap();
    assert_eq!(
        (down.scheme.as_deref(), &down.shape[..], &down.problem),
        (Some("nbits4"), &[101, 288][..], &None)
    );
    assert!((4.6..4.9).contains(&down.bits_per_weight) && inspection.format == "onnx");

    assert_fails(
        plan(&output, &Recipe::new()),
        ErrorKind::AlreadyQuantized,
        &["quantized already", "requantize"],
    );
    let again = plan(&output, &Recipe::new().requantize(true)).unwrap();
    assert_eq!(
        Vec::from_iter(
            again.tensors.iter().filter(|tensor| tensor.scheme.is_some()).map(|tensor| &tensor.name)
        ),
        ["up"]
    );
    let foreign = Onnx::default().node("MatMulInteger", &["x", "x"], "y", &[]).bytes();
    assert_fails(plan(&foreign, &Recipe::new()), ErrorKind::AlreadyQuantized, &["MatMulInteger"]);
}

#[test]
fn a_graph_becomes_only_a_graph_and_comes_only_from_one() {
    for format in Format::all().filter(|&format| format != Format::Onnx) {
        assert_fails(
            plan(&model(), &Recipe::new().format(format)),
            ErrorKind::UnsupportedModel,
            &["only become ONNX", "save_pretrained"],
        );
    }
    assert_fails(dequantize(&model(), &Restore::new()), ErrorKind::UnsupportedModel, &["not decoded"]);
    assert_fails(
        to_format(&Tiny::new("bert"), Format::Onnx),
        ErrorKind::UnsupportedModel,
        &["optimum-cli export onnx"],
    );
    for (name, value) in [("nested", Value::from(true)), ("block-size", 512.into())] {
        assert_fails(
            Recipe::new().format(Format::Onnx).scheme("nf4").setting(name, value).check(),
            ErrorKind::InvalidOption,
            &[name],
        );
    }
}

#[test]
fn every_cut_is_called_one() {
    let source = Onnx::of_each_kind(8).bytes();
    for length in 1..source.len() {
        let error = Model::from_bytes("m.onnx", &source[..length]).unwrap_err();
        assert!(error.to_string().contains("truncated"), "{length}: {error}");
    }
}

#[test]
fn a_model_and_its_output_open_without_a_name_whatever_follows_the_ir_version() {
    let graph = field(7, Onnx::of_each_kind(96).graph());
    let opset = field(8, number(2, 17));
    let metadata = field(14, field(1, "author"));
    for fields in [[&graph, &opset, &metadata], [&opset, &graph, &metadata], [&metadata, &opset, &graph]] {
        let source = [number(1, 8), fields.map(Vec::as_slice).concat()].concat();
        let plan = Plan::quantize(&Model::from_bytes("blob", &source).unwrap(), &Recipe::new()).unwrap();
        let (output, report) = plan.run_in_memory(&[&source], RunOptions::new()).unwrap();
        assert!(report.output_bytes < report.input_bytes / 3);
        Model::from_bytes("blob", &output).unwrap();
    }
}

#[test]
fn a_foreign_or_damaged_file_is_named() {
    let with = |fields: &[u8]| Onnx::default().with(fields).bytes();
    let tensor =
        |fields: &[Vec<u8>]| with(&field(5, [number(2, 1), field(8, "w"), fields.concat()].concat()));
    for (bytes, words) in [
        (b"version https://git-lfs.github.com/spec/v1".to_vec(), "Git LFS pointer"),
        (b"<!DOCTYPE html>".to_vec(), "web page"),
        (b"\x14\0\0\0ORTM\0\0\0\0".to_vec(), "ONNX Runtime's own format"),
        (b"Dear all, this is no model".to_vec(), "does not start as an ONNX model"),
        ([model(), vec![0; 4]].concat(), "not a valid ONNX model"),
        ([model(), model()].concat(), "several graphs"),
        ([model(), field(20, [])].concat(), "for training"),
        (with(&number(1, 7)), "should be a message"),
        (with(&field(1, field(3, b"\xff"))), "UTF-8"),
        (tensor(&[number(1, 3), field(9, [0; 8])]), "F32 [3], but has 8 bytes"),
        (tensor(&[number(1, u64::MAX)]), "its shape is [-1]"),
        (tensor(&[field(9, [0; 4]), field(4, [0; 4])]), "its data twice"),
    ] {
        let error = Model::from_bytes("m.onnx", &bytes).unwrap_err().to_string();
        assert!(error.starts_with("m.onnx: ") && error.contains(words), "`{error}` lacks `{words}`");
    }
}

#[test]
fn what_is_past_a_limit_is_refused_without_being_read() {
    let nested = (0..25).fold(Vec::new(), |graph, _| field(1, field(5, field(6, graph))));
    let many = field(1, []).repeat(1 << 20);
    for (fields, words) in [(nested, "levels"), (many, "nodes"), (number(99, 0).repeat(1 << 23), "fields")] {
        assert_fails(open(&Onnx::default().with(&fields).bytes()), ErrorKind::TooLarge, &[words]);
    }
    // A text of 2^28 bytes, of which only the start is here.
    let start = [&b"\x08\x08\x32\x80\x80\x80\x80\x01"[..], &[b'a'; 1 << 16]].concat();
    let opener = Opener::file(vec![SourceFile::new("m.onnx", 1 << 29)], 0).unwrap();
    assert_fails(opener.read_from(&[&start]), ErrorKind::TooLarge, &["beside its weights"]);
}

#[test]
fn opening_skips_the_weights() {
    let source = Onnx::of_each_kind(512).bytes();
    let mut opener = Opener::file(vec![SourceFile::new("m.onnx", source.len() as u64)], 0).unwrap();
    let mut read = 0;
    while let Some(extent) = opener.wants() {
        read += extent.len;
        opener.feed(&source[extent.offset as usize..][..extent.len]).unwrap();
    }
    assert!(read < source.len() / 25, "{read} of {}", source.len());
}

#[test]
fn external_data_stays_within_the_folder() {
    let opened = |location: &str, cut: usize| {
        let graph = Onnx::default().external("w", &[64, 64], location).node("MatMul", &["x", "w"], "y", &[]);
        let data = data_of(&graph);
        let files = [
            ("m/model.onnx", &graph.bytes()[..]),
            ("m/w.bin", &data[cut..]),
            ("m/d/w.bin", &data),
            ("w.bin", &data),
        ];
        open_folder(&files, &[Format::Onnx])
    };
    for (location, file) in [("w.bin", 1), ("./w.bin", 1), ("d/w.bin", 2), ("d\\w.bin", 2)] {
        assert_eq!(Vec::from_iter(opened(location, 0).unwrap().external_data()), [(0, file)]);
    }
    for location in ["../w.bin", "d/../../w.bin", "/w.bin", "..\\w.bin", "C:\\w.bin", ""] {
        assert_fails(opened(location, 0), ErrorKind::InvalidHeader, &["within the model's folder"]);
    }
    assert_fails(opened("other.bin", 0), ErrorKind::IncompleteModel, &["\"other.bin\"", "not beside"]);
    assert_fails(opened("w.bin", 1), ErrorKind::Truncated, &["\"w.bin\"", "16383"]);
}

#[test]
fn a_model_past_two_gigabytes_gets_files_for_its_data() {
    let graph = Onnx::of_products(&[[16_384, 16_384]; 17]).bytes();
    let files =
        vec![SourceFile::new("model.onnx", graph.len() as u64), SourceFile::new(Onnx::DATA, 17 << 30)];
    let opened = Opener::folder(files).unwrap().read_from(&[&graph]).unwrap();
    let request = Request::new(&Recipe::new(), &[], &OutputName::new("out/small.onnx")).unwrap();
    let outcome = request.plan(&opened).unwrap().outcomes().remove(0);
    let names = Vec::from_iter(outcome.report.files.iter().map(|file| &file.name));
    assert_eq!(names, ["small.onnx", "small.onnx_data", "small.onnx_data_1", "small.onnx_data_2"]);
    assert!(outcome.report.files.iter().all(|file| file.size <= 2_000_000_000));
    assert!(outcome.usage[2].contains("out/small.onnx_data_2"));
}

#[test]
fn the_graphs_of_a_folder_are_chosen_by_their_names() {
    let (graph, checkpoint) = (model(), file(&[matrix("w", &[4, 64])]));
    let chosen = |names: &str, format| {
        let contents = |name: &str| {
            if name.ends_with("json") {
                &b"{}"[..]
            } else if name.ends_with("onnx") {
                &graph
            } else {
                &checkpoint
            }
        };
        let files =
            open_folder(&Vec::from_iter(names.split(' ').map(|name| (name, contents(name)))), &[format])?
                .inspect()?
                .files;
        Ok(Vec::from_iter(files.into_iter().map(|file| file.name)).join(" "))
    };
    for (names, format, expected) in [
        ("onnx/model_q4.onnx onnx/model.onnx pytorch_model.bin", Format::Fewbits, "onnx/model.onnx"),
        ("model.safetensors onnx/model.onnx", Format::Onnx, "onnx/model.onnx"),
        ("model.safetensors onnx/model.onnx", Format::Gguf, "model.safetensors"),
        ("voice_int8.onnx voice.onnx old/model.onnx", Format::Onnx, "voice.onnx"),
        (
            "config.json onnx/encoder_model.onnx onnx/decoder_model.onnx onnx/decoder_model_merged.onnx onnx/encoder_model_fp16.onnx",
            Format::Onnx,
            "onnx/decoder_model_merged.onnx onnx/encoder_model.onnx",
        ),
    ] {
        assert_eq!(chosen(names, format).unwrap(), expected);
    }
    for names in [
        "a.onnx b.onnx config.json",
        "a_1.onnx b_1.onnx",
        "a/model.onnx b/model.onnx",
        "model.safetensors a.onnx b.onnx",
    ] {
        assert_fails(chosen(names, Format::Onnx), ErrorKind::AmbiguousSource, &["several models"]);
    }
}

#[test]
fn a_folder_is_what_transformers_js_loads() {
    let graph = model();
    let config = br#"{"architectures": ["T5ForConditionalGeneration"], "transformers.js_config": {"use_external_data_format": true, "device": "wasm"}}"#;
    let files: [(&str, &[u8]); 6] = [
        ("t5/config.json", config),
        ("t5/tokenizer.json", b"{}"),
        ("t5/vocab.txt", b"spare"),
        ("t5/notes.txt", b"private"),
        ("t5/onnx/encoder_model.onnx", &graph),
        ("t5/onnx/decoder_model_merged.onnx", &graph),
    ];
    let opened = open_folder(&files, &[Format::Onnx]).unwrap();
    let plan = Plan::quantize(&opened, &Recipe::new().scheme("nbits4")).unwrap();
    let written = unzip(&plan.run_in_memory(&files.map(|file| file.1), RunOptions::new()).unwrap().0);
    let names = Vec::from_iter(written.keys().map(String::as_str));
    assert_eq!(
        names,
        ["config.json", "onnx/decoder_model_merged_q4.onnx", "onnx/encoder_model_q4.onnx", "tokenizer.json"]
    );
    assert!(written[names[2]] == quantize(&graph, &Recipe::new().scheme("nbits4")).unwrap());
    let options =
        &serde_json::from_slice::<Value>(&written["config.json"]).unwrap()["transformers.js_config"];
    assert_eq!(*options, serde_json::json!({"device": "wasm", "dtype": "q4"}));

    assert!(Format::Onnx.wrote_folder(&names, |name| written.get(name).cloned()));
    assert!(
        !Format::Onnx
            .wrote_folder(&[&names[..], &["onnx/model.onnx"]].concat(), |name| written.get(name).cloned())
    );
    assert!(!Format::Onnx.wrote_folder(&names, |_| Some(config.to_vec())));

    let planned = |name| {
        Request::new(&Recipe::new(), &[], &OutputName::new(name))?
            .plan(&opened)
            .map(|set| set.outcomes().remove(0))
    };
    assert_eq!(planned("").unwrap().output, "t5-nbits8");
    assert!(
        planned("out.zip").unwrap().usage[3]
            .contains(r#"pipeline("text2text-generation", "./out", { dtype: "q8" })"#)
    );
    assert_fails(planned("out.onnx"), ErrorKind::AmbiguousSource, &["several graphs", "folder"]);
}
