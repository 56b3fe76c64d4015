//! Folders, shards and indexes.

use fewbits_model::{ErrorKind, Opener, Plan, Recipe, Report, Result, RunOptions, SourceFile};

use crate::support::*;

const FIRST: &str = "model-00001-of-00002.safetensors";
const SECOND: &str = "model-00002-of-00002.safetensors";
const INDEX: &str = "model.safetensors.index.json";

fn shard(name: &str) -> Vec<u8> {
    file_with(&[matrix(name, &[4, 64])], &[("format", "pt")])
}

fn whole() -> Vec<u8> {
    file_with(&[matrix("a", &[4, 64]), matrix("b", &[4, 64])], &[("format", "pt")])
}

fn index(second: &str) -> Vec<u8> {
    format!("{{\"metadata\": {{\"total_size\": 2048}},\r\n\"weight_map\": {{\"b\": \"{FIRST}\", \"a\": \"{second}\"}}}}").into()
}

fn run(files: &[(&str, Vec<u8>)]) -> Result<(Vec<u8>, Report)> {
    let listing = files.iter().map(|(name, bytes)| SourceFile::new(*name, bytes.len() as u64)).collect();
    let contents: Vec<&[u8]> = files.iter().map(|(_, bytes)| &bytes[..]).collect();
    Plan::quantize(&Opener::folder(listing)?.read_from(&contents)?, &Recipe::new())?
        .run_in_memory(&contents, RunOptions::new())
}

#[test]
fn every_way_to_store_a_model_gives_the_same_bytes() {
    let expected = quantize(&whole(), &Recipe::new()).unwrap();
    let junk = || b"not a model".to_vec();
    let layouts = [
        vec![("config.json", junk()), ("model.safetensors", whole())],
        vec![("My Weights.SAFETENSORS", whole()), ("._My Weights.SAFETENSORS", junk())],
        vec![
            ("m/onnx/model.safetensors", junk()),
            ("m/weights.safetensors", whole()),
            ("m/pytorch_model.bin", junk()),
        ],
        vec![(INDEX, index(SECOND)), (FIRST, shard("b")), (SECOND, shard("a"))],
        vec![
            (INDEX, [b"\xef\xbb\xbf".to_vec(), index(SECOND)].concat()),
            (FIRST, shard("b")),
            (SECOND, shard("a")),
        ],
        vec![(FIRST, shard("a")), (SECOND, shard("b"))],
    ];
    for mut files in layouts {
        for _ in 0..files.len() {
            files.rotate_left(1);
            let (output, report) = run(&files).unwrap();
            assert_eq!(output, expected, "{}", files[0].0);
            assert_eq!(report.warnings, [""; 0]);
        }
    }
}

#[test]
fn a_second_copy_of_the_weights_is_left_out_with_a_warning() {
    let files = [
        (INDEX, index(SECOND)),
        (FIRST, shard("b")),
        (SECOND, shard("a")),
        ("consolidated.safetensors", whole()),
    ];
    let (_, report) = run(&files).unwrap();
    assert_eq!(report.tensors.len(), 2);
    assert_eq!(report.warnings, ["not part of the model, and left out: \"consolidated.safetensors\""]);
}

#[test]
fn what_is_missing_is_named_before_any_work() {
    let incomplete = |files: &[_], word| assert_fails(run(files), ErrorKind::IncompleteModel, &[word]);
    incomplete(&[(INDEX, index(SECOND)), (FIRST, shard("b"))], SECOND);
    incomplete(&[(INDEX, index(SECOND)), (FIRST, shard("b")), (SECOND, shard("c"))], "no shard holds: \"a\"");
    incomplete(&[(FIRST, shard("b")), ("config.json", Vec::new())], "shard 2 of 2");
    incomplete(&[(SECOND, shard("b"))], "shard 1 of 2");
    let cut = shard("a")[..100].to_vec();
    assert_fails(
        run(&[(INDEX, index(SECOND)), (FIRST, shard("b")), (SECOND, cut)]),
        ErrorKind::Truncated,
        &[SECOND],
    );
}

#[test]
fn an_index_cannot_name_a_file_outside_its_folder() {
    let index_name = format!("m/{INDEX}");
    let first = format!("m/{FIRST}");
    let files = [(&*index_name, index("../x.bin")), (&*first, shard("b")), ("x.bin", shard("a"))];
    assert_fails(run(&files), ErrorKind::IncompleteModel, &["../x.bin"]);
}

#[test]
fn unclear_folders_are_refused() {
    assert_fails(run(&[]), ErrorKind::NoModel, &["no files"]);
    assert_fails(run(&[("pytorch_model.bin", Vec::new())]), ErrorKind::NoModel, &["pytorch_model.bin"]);
    let ambiguous = |files: &[_], words| assert_fails(run(files), ErrorKind::AmbiguousSource, words);
    ambiguous(
        &[("a.safetensors", shard("a")), ("b.safetensors", shard("b"))],
        &["a.safetensors", "b.safetensors"],
    );
    ambiguous(
        &[("unet/model.safetensors", shard("a")), ("vae/model.safetensors", shard("b"))],
        &["unet/", "vae/"],
    );
    ambiguous(
        &[("model.safetensors", shard("a")), ("model.safetensors", shard("b"))],
        &["model.safetensors"],
    );
    ambiguous(&[(FIRST, shard("a")), (SECOND, shard("a"))], &["tensor \"a\"", FIRST, SECOND]);
    assert_fails(run(&[(INDEX, b"{}".to_vec())]), ErrorKind::InvalidHeader, &[INDEX, "weight_map"]);
}

#[test]
fn one_shard_alone_and_clashing_metadata_give_warnings() {
    let lone = fewbits_model::Model::from_bytes(FIRST, &shard("a")).unwrap();
    assert!(lone.inspect().unwrap().warnings[0].contains("only shard 1 of 2"));
    let other = file_with(&[matrix("b", &[4, 64])], &[("format", "np")]);
    let (output, report) = run(&[(SECOND, other), (FIRST, shard("a"))]).unwrap();
    assert_eq!(split(&output).0["__metadata__"]["format"], "pt");
    assert!(report.warnings[0].contains("\"format\""));
}

#[test]
fn a_model_in_a_subfolder_is_taken_only_with_a_word() {
    let (_, report) =
        run(&[("run/README.md", Vec::new()), ("run/final/model.safetensors", whole())]).unwrap();
    assert_warns(&report, "the one in \"run/final/\"");
    let names = ["m/old/model.safetensors", "m/model.gguf"];
    let opener = Opener::folder(names.map(|name| SourceFile::new(name, 100)).into()).unwrap();
    assert_eq!(opener.wants().unwrap().file, 1);
}
