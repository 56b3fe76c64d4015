//! GGUF files as sources.

use fewbits::ggml::{BlockType, Ggml};
use fewbits_model::ErrorKind::*;
use fewbits_model::{Dtype, Format, Recipe, Restore};
use fewbits_tiny::{GgufFile, Tiny};
use proptest::prelude::*;

use crate::support::*;

const MATRIX: &str = "blk.0.ffn_up.weight";

fn header() -> GgufFile {
    GgufFile::default().text("general.architecture", "new")
}

fn small() -> GgufFile {
    let words = [&8_u32.to_le_bytes()[..], &1_u64.to_le_bytes(), &2_u64.to_le_bytes(), b"hi"].concat();
    let file = header().key("words", 9, &words).key("new.block_count", 4, &1_u32.to_le_bytes());
    file.floats("norm", &[3], &[1.0; 3]).floats(MATRIX, &[2, 32], &weights(64))
}

fn scheme(name: &str) -> Recipe {
    Recipe::new().scheme(name)
}

#[test]
fn going_through_a_float_file_changes_nothing() {
    for architecture in ["llama", "gpt2"] {
        let model = Tiny::new(architecture);
        let recipe = scheme("q4_k_m");
        for float in ["f32", "bf16"] {
            let between = convert(&model, &scheme(float)).unwrap().0;
            assert!(quantize(&between, &recipe).unwrap() == convert(&model, &recipe).unwrap().0);
        }
    }
}

#[test]
fn a_quantized_file_is_listed_and_decoded_and_needs_the_flag() {
    let file = quantize(&small().bytes(), &scheme("q8_0")).unwrap();
    let inspection = open(&file).unwrap().inspect().unwrap();
    let matrix = &inspection.tensors[0];
    assert_eq!(
        (inspection.format, matrix.scheme.as_deref(), matrix.bits_per_weight),
        ("gguf", Some("q8_0"), 8.5)
    );
    assert_eq!(inspection.metadata["words"], "[1 values]");

    let decoded = dequantize(&file, &Restore::new()).unwrap();
    assert!(data::<f32>(&decoded, MATRIX).iter().zip(weights(64)).all(|(y, x)| (x - y).abs() < 2e-4));
    assert_eq!(
        data::<u16>(&dequantize(&file, &Restore::new().dtype(Dtype::F16)).unwrap(), "norm"),
        [0x3c00; 3]
    );

    assert_fails(quantize(&file, &scheme("q4_0")), AlreadyQuantized, &["q8_0", "\"requantize\""]);
    assert_fails(quantize(&file, &scheme("nf4")), AlreadyQuantized, &[]);
    assert_eq!(quantize(&file, &scheme("q8_0").requantize(true)).unwrap(), file);
    let source = header().floats(MATRIX, &[2, 32], &data(&decoded, MATRIX)).bytes();
    let [again, direct] =
        [&file, &source].map(|file| quantize(file, &scheme("q4_0").requantize(true)).unwrap());
    assert_eq!(again[again.len() - 64..], direct[direct.len() - 64..]);
}

#[test]
fn every_block_type_of_the_core_is_decoded_and_requantized() {
    for block in BlockType::all() {
        let kernel = Ggml::new(block);
        let blocks = kernel.quantize(&weights(512)).unwrap();
        let name = format!("{block:?}").to_lowercase();
        let file_with = |id| header().tensor(MATRIX, &[2, 256], id, &blocks).bytes();
        let scheme_of = |file: &[u8]| open(file).ok()?.inspect().ok()?.tensors.remove(0).scheme;
        let file = (0..64).map(file_with).find(|file| scheme_of(file).as_ref() == Some(&name)).expect(&name);

        let values = kernel.dequantize(&blocks).unwrap();
        assert_eq!(data::<f32>(&dequantize(&file, &Restore::new()).unwrap(), MATRIX), values, "{name}");
        let floats = quantize(&file, &scheme("f32").requantize(true)).unwrap();
        assert!(floats.ends_with(bytemuck::cast_slice(&values)), "{name}");
    }
}

#[test]
fn a_type_without_a_decoder_fails_its_tensor_alone() {
    let file = small().tensor("blk.0.attn_q.weight", &[2, 256], 16, &[0; 132]).bytes();
    assert!(open(&file).unwrap().inspect().unwrap().tensors[0].problem.as_ref().unwrap().contains("iq2_xxs"));
    assert_fails(dequantize(&file, &Restore::new()), UnknownScheme, &["attn_q", "iq2_xxs", "skip"]);
    assert_eq!(tensors_of(&dequantize(&file, &Restore::new().skip("*attn_q*")).unwrap()).len(), 2);
    assert_fails(quantize(&file, &scheme("q8_0").requantize(true)), UnknownScheme, &["attn_q", "keep"]);
    assert!(quantize(&file, &scheme("q8_0").requantize(true).keep("*attn_q*")).is_ok());
}

#[test]
fn what_is_not_one_whole_model_is_refused() {
    let refused = |file: GgufFile, words| {
        assert_fails(quantize(&file.bytes(), &scheme("q4_0")), UnsupportedModel, &[words])
    };
    refused(small().key("split.count", 2, &3_u16.to_le_bytes()), "one part of a split model");
    refused(GgufFile::default().floats(MATRIX, &[2, 32], &weights(64)), "no architecture");
    assert_fails(
        quantize(&small().bytes(), &Recipe::new().format(Format::Transformers)),
        UnsupportedModel,
        &["GGUF"],
    );
}

#[test]
fn a_damaged_header_is_named() {
    let whole = small().bytes();
    for length in 4..whole.len() {
        assert_fails(open(&whole[..length]), Truncated, &[]);
    }
    let patched =
        |offset: usize, bytes: &[u8]| [&whole[..offset], bytes, &whole[offset + bytes.len()..]].concat();
    let endless = [&8_u32.to_le_bytes()[..], &u64::MAX.to_le_bytes()].concat();
    for (file, kind, words) in [
        (patched(4, &[1]), UnknownVersion, "version 1"),
        (patched(4, &[0, 0, 0, 3]), UnknownVersion, "big-endian"),
        (patched(8, &[0xff; 8]), TooLarge, "tensors"),
        (patched(24, &[0xff; 8]), TooLarge, "bytes in a name"),
        (patched(24, &[0xff; 2]), Truncated, "at least"),
        (small().key("many", 9, &endless).bytes(), Truncated, "at least"),
        (small().key("odd", 13, &[]).bytes(), InvalidHeader, "type 13"),
        (small().text("words", "").bytes(), InvalidHeader, "used twice"),
        (small().key("general.alignment", 4, &[0; 4]).bytes(), InvalidHeader, "power of two"),
        (small().floats("norm", &[1], &[0.0]).bytes(), InvalidHeader, "used twice"),
        (small().floats("w", &[1; 5], &[0.0]).bytes(), InvalidHeader, "5 axes"),
        (small().floats("w", &[1 << 40, 1 << 40], &[]).bytes(), InvalidHeader, "too large"),
        (small().tensor("w", &[32, 1], 8, &[0; 34]).bytes(), InvalidHeader, "not whole blocks"),
        (small().tensor("w", &[1], 99, &[]).bytes(), UnknownScheme, "type 99"),
    ] {
        assert_fails(open(&file), kind, &["m.safetensors", words]);
    }
}

#[test]
fn a_header_longer_than_the_first_reading_is_read_whole() {
    let long = "x".repeat(5 << 20);
    let file = quantize(&small().text("long", &long).bytes(), &scheme("q4_0")).unwrap();
    assert!(key(&file, "long") == Some(long));
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn no_damage_causes_a_panic(changes in prop::collection::vec((0..340_usize, prop_oneof![0..40_u8, any::<u8>()]), 1..4), quantized: bool) {
        let mut file = if quantized { quantize(&small().bytes(), &scheme("q5_1"))? } else { small().bytes() };
        changes.into_iter().for_each(|(offset, byte)| file[offset] = byte);
        if let Ok(output) = quantize(&file, &scheme("q4_k_m").requantize(true)) {
            prop_assert!(open(&output)?.inspect().is_ok());
        }
        if let Ok(output) = dequantize(&file, &Restore::new()) {
            prop_assert!(open(&output).is_ok());
        }
    }
}
