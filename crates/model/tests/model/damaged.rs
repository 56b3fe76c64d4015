//! The `fewbits` format: its exact layout, and files that depart from it.

use fewbits_model::{ErrorKind, Recipe, Restore};
use serde_json::{Value, json};

use crate::support::*;

fn quantized() -> Vec<u8> {
    quantize(&file(&[matrix("a", &[2, 64]), matrix("b", &[2, 64])]), &Recipe::new()).unwrap()
}

fn edited(edit: impl FnOnce(&mut Value)) -> Vec<u8> {
    let file = quantized();
    let (mut header, data) = split(&file);
    edit(&mut header["__metadata__"]);
    raw(&header.to_string(), data)
}

fn with_record(key: &str, value: Value) -> Vec<u8> {
    edited(|metadata| {
        let mut record: Value = serde_json::from_str(metadata["fewbits.tensor.a"].as_str().unwrap()).unwrap();
        record[key] = value;
        metadata["fewbits.tensor.a"] = record.to_string().into();
    })
}

#[test]
fn version_1_is_laid_out_as_documented() {
    let source = file_with(&[floats("w", &[2, 2], &[2.0, -2.0, 0.0, 1.0])], &[("format", "pt")]);
    let header = concat!(
        r#"{"__metadata__":{"fewbits.tensor.w":"{\"scheme\":\"nf4\",\"dtype\":\"F32\",\"shape\":[2,2],"#,
        r#"\"parts\":{\"absmax\":\"w.absmax\",\"codes\":\"w\"},\"parameters\":{\"block_size\":64}}","#,
        r#""fewbits.version":"1","format":"pt"},"w":{"dtype":"U8","shape":[2],"data_offsets":[4,6]},"#,
        r#""w.absmax":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}"#,
    );
    let padded = format!("{header:width$}", width = header.len().next_multiple_of(8));
    assert_eq!(quantize(&source, &Recipe::new()).unwrap(), raw(&padded, &[0, 0, 0, 0x40, 0xf0, 0x7c]));
}

#[test]
fn a_newer_version_is_refused_by_name() {
    let newer = edited(|metadata| metadata["fewbits.version"] = "2".into());
    assert_fails(dequantize(&newer, &Restore::new()), ErrorKind::UnknownVersion, &["version 2", "update"]);
    assert_fails(open(&newer).unwrap().inspect(), ErrorKind::UnknownVersion, &["version 2"]);
}

#[test]
fn an_unknown_scheme_fails_its_tensor_and_not_the_file() {
    let file = with_record("scheme", "trellis3".into());
    let listed = open(&file).unwrap().inspect().unwrap().tensors;
    assert!(listed[0].problem.as_ref().unwrap().contains("trellis3"));
    assert_eq!((listed.len(), &listed[1].problem), (2, &None));
    assert_fails(
        dequantize(&file, &Restore::new()),
        ErrorKind::UnknownScheme,
        &["tensor \"a\"", "trellis3", "skip"],
    );
    let others = dequantize(&file, &Restore::new().skip("a")).unwrap();
    assert_eq!(tensors_of(&others), tensors_of(&dequantize(&quantized(), &Restore::new()).unwrap())[1..]);
}

#[test]
fn records_that_do_not_fit_their_parts_are_refused() {
    let cases = [
        ("shape", json!([3, 64]), "should be U8 [96]"),
        ("shape", json!([1_u64 << 40, 1_u64 << 40]), "no scheme decodes"),
        ("shape", json!("square"), "invalid metadata"),
        ("dtype", json!("I32"), "no scheme decodes"),
        ("parts", json!({"codes": "a"}), "\"absmax\" is missing"),
        ("parameters", json!({"block_size": 0}), "block size is 0"),
        ("parameters", json!({"block_size": 65}), "even"),
        ("parameters", json!({"block_size": 64, "group_size": 0}), "is 0"),
        ("parameters", json!({"block_size": 64, "rotation": 1}), "rotation"),
    ];
    for (key, value, word) in cases {
        assert_fails(
            dequantize(&with_record(key, value), &Restore::new()),
            ErrorKind::Corrupt,
            &["tensor \"a\"", word],
        );
    }
    let shared = with_record("parts", json!({"codes": "a", "absmax": "b.absmax"}));
    assert_fails(dequantize(&shared, &Restore::new()), ErrorKind::Corrupt, &["tensor \"b\"", "missing"]);
}

#[test]
fn a_scale_that_is_not_finite_is_refused() {
    let mut file = quantized();
    let first_scale = file.len() - split(&file).1.len();
    file[first_scale..][..4].copy_from_slice(&f32::NAN.to_le_bytes());
    assert_fails(
        dequantize(&file, &Restore::new()),
        ErrorKind::Corrupt,
        &["tensor \"a\"", "scale 0 is not finite"],
    );
}
