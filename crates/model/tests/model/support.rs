use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use fewbits_model::{
    Error, ErrorKind, Format, Model, Opener, Plan, Recipe, Report, Restore, Result, RunOptions, SourceFile,
};
use fewbits_tiny::Tiny;
use proptest::test_runner::{Config, RngSeed};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::Value;
use zip::ZipArchive;

pub type Tensor = (String, Dtype, Vec<usize>, Vec<u8>);

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Values whose magnitude drifts, so that blocks get different scales.
pub fn weights(count: usize) -> Vec<f32> {
    (0..count).map(|i| (i as f32 * 12.9898).sin() * (1.5 + (i as f32 * 0.001).cos()) * 0.02).collect()
}

pub fn floats(name: &str, shape: &[usize], values: &[f32]) -> Tensor {
    (name.to_owned(), Dtype::F32, shape.to_vec(), bytemuck::cast_slice(values).to_vec())
}

pub fn matrix(name: &str, shape: &[usize]) -> Tensor {
    floats(name, shape, &weights(shape.iter().product()))
}

pub fn file(tensors: &[Tensor]) -> Vec<u8> {
    file_with(tensors, &[])
}

pub fn file_with(tensors: &[Tensor], metadata: &[(&str, &str)]) -> Vec<u8> {
    let views = tensors
        .iter()
        .map(|(name, dtype, shape, data)| (name, TensorView::new(*dtype, shape.clone(), data).unwrap()));
    let metadata = metadata.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect();
    safetensors::serialize(views, Some(metadata)).unwrap()
}

/// A file with exactly this header.
pub fn raw(header: &str, data: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
}

pub fn split(file: &[u8]) -> (Value, &[u8]) {
    let (header, data) = file[8..].split_at(u64::from_le_bytes(file[..8].try_into().unwrap()) as usize);
    (serde_json::from_slice(header).unwrap(), data)
}

pub fn tensors_of(file: &[u8]) -> Vec<Tensor> {
    let mut tensors = SafeTensors::deserialize(file).unwrap().tensors();
    tensors.sort_by(|a, b| a.0.cmp(&b.0));
    tensors
        .into_iter()
        .map(|(name, view)| (name, view.dtype(), view.shape().to_vec(), view.data().to_vec()))
        .collect()
}

pub fn data<T: bytemuck::Pod>(file: &[u8], name: &str) -> Vec<T> {
    let tensors = SafeTensors::deserialize(file).unwrap();
    tensors.tensor(name).unwrap().data().chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
}

pub fn open(file: &[u8]) -> Result<Model> {
    Model::from_bytes("m.safetensors", file)
}

pub fn plan(source: &[u8], recipe: &Recipe) -> Result<Report> {
    Ok(Plan::quantize(&open(source)?, recipe)?.report().clone())
}

pub fn quantize(source: &[u8], recipe: &Recipe) -> Result<Vec<u8>> {
    Ok(Plan::quantize(&open(source)?, recipe)?.run_in_memory(&[source], RunOptions::new())?.0)
}

pub fn dequantize(source: &[u8], restore: &Restore) -> Result<Vec<u8>> {
    Ok(Plan::dequantize(&open(source)?, restore)?.run_in_memory(&[source], RunOptions::new())?.0)
}

/// Opens a model in a folder called `tiny`, and also returns the contents of its files.
pub fn open_tiny(model: &Tiny) -> Result<(Model, Vec<Vec<u8>>)> {
    let describe = |(name, bytes): (String, Vec<u8>)| {
        (SourceFile::new(format!("tiny/{name}"), bytes.len() as u64), bytes)
    };
    let (listed, files): (_, Vec<_>) = model.files().into_iter().map(describe).unzip();
    Ok((Opener::folder(listed)?.read_from(&Vec::from_iter(files.iter().map(Vec::as_slice)))?, files))
}

pub fn convert_with(model: &Tiny, recipe: &Recipe, options: RunOptions) -> Result<(Vec<u8>, Report)> {
    let (model, files) = open_tiny(model)?;
    Plan::quantize(&model, recipe)?.run_in_memory(&Vec::from_iter(files.iter().map(Vec::as_slice)), options)
}

pub fn convert(model: &Tiny, recipe: &Recipe) -> Result<(Vec<u8>, Report)> {
    convert_with(model, recipe, RunOptions::new())
}

pub fn to_gguf(model: &Tiny) -> Result<(Vec<u8>, Report)> {
    convert(model, &Recipe::new().scheme("q4_k_m"))
}

/// All but ONNX, which is not made from a checkpoint.
pub const CHECKPOINT_FORMATS: [Format; 3] = [Format::Fewbits, Format::Gguf, Format::Transformers];

pub const RUNTIME_FORMATS: [Format; 2] = [Format::Gguf, Format::Transformers];

pub fn to_format(model: &Tiny, format: Format) -> Result<(Vec<u8>, Report)> {
    convert(model, &Recipe::new().format(format))
}

/// Those of a format that has no warning of its own for a tiny model.
pub fn warnings(model: &Tiny, format: Format) -> Vec<String> {
    let scheme = if format == Format::Gguf { "q8_0" } else { "nf4" };
    convert(model, &Recipe::new().format(format).scheme(scheme)).unwrap().1.warnings
}

/// There is one warning, and it has all these words.
#[track_caller]
pub fn assert_only_warning(model: &Tiny, format: Format, words: &[&str]) {
    let warnings = warnings(model, format);
    let has_all = |warning: &String| words.iter().all(|word| warning.contains(word));
    assert!(
        warnings.len() == 1 && has_all(&warnings[0]),
        "{format}: {warnings:?} should be one with {words:?}"
    );
}

#[track_caller]
pub fn assert_quiet(model: &Tiny, format: Format) {
    assert_eq!(warnings(model, format), [""; 0], "{format}");
}

pub fn with_text(mut model: Tiny, name: &str, text: impl ToString) -> Tiny {
    model.texts.insert(name.to_owned(), text.to_string());
    model
}

/// The reader checks each file's CRC.
pub fn unzip(archive: &[u8]) -> BTreeMap<String, Vec<u8>> {
    let mut archive = ZipArchive::new(Cursor::new(archive)).unwrap();
    let read = |index| {
        let mut file = archive.by_index(index).ok()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).unwrap();
        Some((file.name().to_owned(), bytes))
    };
    (0..).map_while(read).collect()
}

/// The files of a model's checkpoint for transformers.
pub fn checkpoint(model: &Tiny) -> BTreeMap<String, Vec<u8>> {
    unzip(&to_format(model, Format::Transformers).unwrap().0)
}

/// The values of some keys in a model's GGUF file, each empty if it is not there.
pub fn gguf_keys<const N: usize>(model: &Tiny, names: [&str; N]) -> [String; N] {
    let file = to_gguf(model).unwrap().0;
    names.map(|name| key(&file, name).unwrap_or_default())
}

/// The value of a key in a GGUF file, as text.
pub fn key(file: &[u8], key: &str) -> Option<String> {
    open(file).unwrap().inspect().unwrap().metadata.remove(key)
}

pub fn without(mut model: Tiny, name: &str) -> Tiny {
    assert!(model.tensors.remove(name).is_some() || model.texts.remove(name).is_some());
    model
}

pub fn with_tensor(mut model: Tiny, name: &str, shape: &[usize]) -> Tiny {
    model.tensors.insert(name.to_owned(), shape.to_vec());
    model
}

#[track_caller]
pub fn assert_warns(report: &Report, words: &str) {
    assert!(report.warnings.iter().any(|warning| warning.contains(words)), "{:?}", report.warnings);
}

#[track_caller]
pub fn assert_fails<T>(outcome: Result<T>, kind: ErrorKind, words: &[&str]) -> Error {
    let Err(error) = outcome else { panic!("expected {kind:?} with {words:?}") };
    assert_eq!(error.kind(), kind, "{error}");
    assert!(words.iter().all(|word| error.to_string().contains(word)), "`{error}` lacks one of {words:?}");
    error
}
