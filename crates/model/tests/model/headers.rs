//! The rules of safetensors, and what people have in its place.

use fewbits_model::{ErrorKind, Opener, Recipe, Restore, SourceFile};
use proptest::prelude::*;

use crate::support::*;

#[test]
fn foreign_files_are_named() {
    let pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:5af571cb\nsize 269060552\n";
    let cases: [(&[u8], &str); 8] = [
        (pointer, "git lfs pull"),
        (b"<!DOCTYPE html><html></html>", "web page"),
        (b"\xef\xbb\xbf\r\n<html></html>", "web page"),
        (b"PK\x03\x04\x00\x00\x08\x08\x00\x00", "zip"),
        (b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9", "pickle"),
        (b"{\"error\": \"not found\"}", "JSON"),
        (b"Entry not found", "not a safetensors file"),
        (&[0; 64], "header length of 0"),
    ];
    for (bytes, word) in cases {
        let error = assert_fails(open(bytes), ErrorKind::ForeignFile, &[word]);
        assert_eq!(error.file(), Some("m.safetensors"));
    }
}

#[test]
fn a_file_cut_anywhere_is_truncated_and_one_more_byte_is_not() {
    let whole = file(&[matrix("w", &[2, 2])]);
    for length in 0..whole.len() {
        assert_fails(open(&whole[..length]), ErrorKind::Truncated, &[&format!("has {length} bytes")]);
    }
    assert_fails(
        open(&whole[..whole.len() - 1]),
        ErrorKind::Truncated,
        &[&format!("should have {}", whole.len())],
    );
    assert_fails(open(&[&whole[..], &[0]].concat()), ErrorKind::TrailingBytes, &["1 more"]);
}

#[test]
fn it_reads_eight_bytes_and_then_exactly_the_header() {
    let whole = raw(r#"{"w":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}}"#, &[7]);
    let mut opener = Opener::file(vec![SourceFile::new("m", whole.len() as u64)], 0).unwrap();
    let mut reads = Vec::new();
    while let Some(extent) = opener.wants() {
        reads.push((extent.offset, extent.len));
        opener.feed(&whole[extent.offset as usize..][..extent.len]).unwrap();
    }
    assert_eq!(reads, [(0, 8), (8, whole.len() - 9)]);
}

#[test]
fn data_need_not_be_aligned_and_a_header_may_be_padded() {
    let (_, _, _, values) = matrix("w", &[8, 8]);
    let expected = quantize(&file(&[matrix("w", &[8, 8])]), &Recipe::new()).unwrap();
    // Also passes every length whose first byte is `<` or `{`.
    for padding in 0..300 {
        let entry = r#"{"w":{"data_offsets":[0,256],"shape":[8,8],"dtype":"F32"},"__metadata__":null}"#;
        let source = raw(&format!(" {entry}{}", " ".repeat(padding)), &values);
        assert_eq!(quantize(&source, &Recipe::new()).unwrap(), expected);
    }
}

#[test]
fn broken_headers_name_the_tensor_and_the_cause() {
    let entry = |name: &str, dtype: &str, shape: &str, offsets: &str| {
        format!(r#""{name}":{{"dtype":"{dtype}","shape":{shape},"data_offsets":{offsets}}}"#)
    };
    let first = entry("a", "U8", "[4]", "[0,4]");
    let cases = [
        (entry("b", "U8", "[3]", "[5,8]"), "starts at 5"),
        (entry("b", "U8", "[5]", "[3,8]"), "starts at 3"),
        (entry("b", "U8", "[4]", "[4,0]"), "lies from 4 to 0"),
        (entry("b", "F32", "[2]", "[4,8]"), "takes 8 bytes"),
        (entry("b", "F4", "[7]", "[4,8]"), "whole number of bytes"),
        (entry("b", "U8", "[4294967296,4294967296]", "[4,8]"), "too large"),
        (entry("b", "F128", "[1]", "[4,8]"), "F128"),
        (entry("b", "U8", "[-4]", "[4,8]"), "-4"),
        (r#""b":7"#.to_owned(), "dtype, shape and data_offsets"),
    ];
    for (second, word) in cases {
        assert_fails(
            open(&raw(&format!("{{{first},{second}}}"), &[0; 8])),
            ErrorKind::InvalidHeader,
            &["\"b\"", word],
        );
    }
    assert_fails(
        open(&raw(&format!("{{{first},{first}}}"), &[0; 4])),
        ErrorKind::InvalidHeader,
        &["used twice"],
    );
    assert_fails(
        open(&raw(r#"{"__metadata__":{"epoch":3}}"#, &[])),
        ErrorKind::InvalidHeader,
        &["__metadata__"],
    );
    assert_fails(open(&raw("[1, 2]", &[])), ErrorKind::InvalidHeader, &["object"]);
}

#[test]
fn a_header_past_the_limit_is_refused_before_it_is_read() {
    let mut opener = Opener::file(vec![SourceFile::new("m", 1 << 40)], 0).unwrap();
    assert_fails(
        opener.feed(&100_000_001_u64.to_le_bytes()),
        ErrorKind::ForeignFile,
        &["100000001", "100000000"],
    );
}

#[test]
fn messages_escape_what_a_terminal_would_act_on() {
    let source = file(&[floats("\x1b[2J\u{202e}\n", &[1, 64], &[f32::NAN; 64])]);
    let error =
        assert_fails(quantize(&source, &Recipe::new()), ErrorKind::NonFinite, &[r#""\u{1b}[2J\u{202e}\n""#]);
    assert_eq!(error.tensor(), Some("\x1b[2J\u{202e}\n"));
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn a_changed_byte_never_panics_and_we_accept_no_more_than_the_reference(position in any::<prop::sample::Index>(), byte in prop_oneof![any::<u8>(), b'0'..=b'9']) {
        let recipe = Recipe::new().scheme("blockwise8").setting("codebook", "linear").setting("block-size", 8).setting("nested", true);
        let mut bytes = quantize(&file(&[matrix("w", &[8, 8]), matrix("b", &[2])]), &recipe).unwrap();
        let position = position.index(bytes.len());
        bytes[position] = byte;
        if let Ok(model) = open(&bytes) {
            prop_assert!(safetensors::SafeTensors::deserialize(&bytes).is_ok());
            let _ = (model.inspect(), dequantize(&bytes, &Restore::new()));
        }
    }
}
