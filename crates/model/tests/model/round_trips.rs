//! Streamed output against the kernels on whole tensors, and the way back.

use fewbits::blockwise::{Blockwise, Codebook, Mean, Nested, Sign};
use fewbits::{bf16, f16};
use fewbits_model::{Dtype, ErrorKind, Plan, Recipe, Restore, RunOptions};
use proptest::prelude::*;
use serde_json::json;

use crate::support::*;

/// What the definition gives for a tensor in one piece.
fn expected(codebook: &Codebook, block_size: usize, group_size: Option<usize>, values: &[f32]) -> Vec<f32> {
    let scheme = Blockwise::new(codebook, block_size).unwrap();
    let packed = scheme.quantize(values).unwrap();
    let mut absmax = packed.absmax().to_vec();
    if let Some(nested) = group_size.map(|size| Nested::new(size).unwrap()) {
        let offset = Mean::of(&absmax);
        let mut codes = vec![0; absmax.len()];
        let mut group_absmax = vec![0.0; nested.group_absmax_len(absmax.len())];
        nested.encode(&mut absmax, offset, &mut codes, &mut group_absmax).unwrap();
        nested.decode(&codes, &group_absmax, offset, &mut absmax).unwrap();
    }
    let mut decoded = vec![0.0; values.len()];
    scheme.decode(packed.codes(), &absmax, &mut decoded).unwrap();
    decoded
}

fn restored(source: &[u8], recipe: &Recipe) -> Vec<u8> {
    dequantize(&quantize(source, recipe).unwrap(), &Restore::new()).unwrap()
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn chunks_change_nothing(
        count in 2000_usize..9000, pairs in 2_usize..20, nested: bool, kind in 0..4, chunks in [1_u64..3000, 1_u64..3000],
    ) {
        let values = weights(count);
let block_size = 2 * pairs + usize::from(kind == 2);
        let eight = Recipe::new().scheme("blockwise8");
        let (recipe, codebook, group_size) = match kind {
            0 => (Recipe::new(), Codebook::nf4(), 256),
            1 => (Recipe::new().scheme("fp4"), Codebook::fp4(), 256),
            2 => (eight, Codebook::dynamic(Sign::Signed), block_size),
            _ => (eight.setting("codebook", "quantile"), Codebook::quantile(&mut values.clone())?, block_size),
        };
        let recipe = recipe.setting("block-size", block_size).setting("nested", nested);
        let source = file(&[floats("w", &[1, count], &values)]);
        let [encoding, decoding] = chunks.map(|size| RunOptions::new().chunk_values(size).measure(true));

        let (quantized, report) = Plan::quantize(&open(&source)?, &recipe)?.run_in_memory(&[&source], encoding)?;
        prop_assert_eq!(&quantized, &quantize(&source, &recipe)?);
        let (output, _) = Plan::dequantize(&open(&quantized)?, &Restore::new())?.run_in_memory(&[&quantized], decoding)?;
        let decoded = data::<f32>(&output, "w");
        prop_assert_eq!(&decoded, &expected(&codebook, block_size, nested.then_some(group_size), &values));

        let errors: Vec<f64> = values.iter().zip(&decoded).map(|(x, y)| f64::from(x - y).abs()).collect();
        let noise: f64 = errors.iter().map(|error| error * error).sum();
        let signal: f64 = values.iter().map(|&x| f64::from(x).powi(2)).sum();
        let accuracy = report.tensors[0].error.unwrap();
        prop_assert!((accuracy.rmse / (noise / count as f64).sqrt() - 1.0).abs() < 1e-12);
        prop_assert!((accuracy.snr_db - 10.0 * (signal / noise).log10()).abs() < 1e-10);
        prop_assert_eq!(f64::from(accuracy.max_error), errors.into_iter().fold(0.0, f64::max));
    }
}

#[test]
fn each_table_name_gives_its_table() {
    let values = weights(5000);
    let source = file(&[floats("w", &[50, 100], &values)]);
    let tables = [
        (json!("dynamic-unsigned"), Ok(Codebook::dynamic(Sign::Unsigned))),
        (json!("linear"), Codebook::linear(Sign::Signed, 8)),
        (json!("linear-unsigned"), Codebook::linear(Sign::Unsigned, 8)),
        (json!("linear-4bit"), Codebook::linear(Sign::Signed, 4)),
        (json!("linear-no-zero"), Ok(Codebook::linear_without_zero())),
        (json!("fp8-e5m2"), Codebook::fp8(Sign::Signed, 5)),
        (json!("fp8-ue4m4"), Codebook::fp8(Sign::Unsigned, 4)),
        (json!([-1, -0.1, 0, 0.3, 1]), Codebook::new(&[-1.0, -0.1, 0.0, 0.3, 1.0])),
    ];
    for (setting, codebook) in tables {
        let output = restored(&source, &Recipe::new().scheme("blockwise8").setting("codebook", setting));
        assert_eq!(data::<f32>(&output, "w"), expected(&codebook.unwrap(), 4096, None, &values));
    }
}

#[test]
fn a_quantile_table_samples_a_large_tensor_and_survives_zeros() {
    let values = weights((2 << 20) + 2);
    let recipe = Recipe::new().scheme("blockwise8").setting("codebook", "quantile");
    let quantized = quantize(&file(&[floats("w", &[2, values.len() / 2], &values)]), &recipe).unwrap();
    let mut samples: Vec<f32> = values.into_iter().step_by(3).collect();
    assert_eq!(data::<f32>(&quantized, "w.codebook"), Codebook::quantile(&mut samples).unwrap().entries());

    let zeros = [floats("w", &[64, 64], &[0.0; 4096])];
    assert_eq!(tensors_of(&restored(&file(&zeros), &recipe)), zeros);
}

#[test]
fn every_dtype_and_the_metadata_pass_through() {
    let names = "BF16 BOOL C64 F16 F32 F4 F64 F6_E2M3 F6_E3M2 F8_E4M3 F8_E4M3FNUZ F8_E5M2 F8_E5M2FNUZ F8_E8M0 I16 I32 I64 I8 U16 U32 U64 U8";
    let tensor = |name: &str| {
        let dtype: safetensors::Dtype = serde_json::from_value(json!(name)).unwrap();
        let shape = if ["F32", "F16", "BF16"].contains(&name) { vec![300] } else { vec![3, 100] };
        // All ones first, which in most float types is NaN.
        (name.to_owned(), dtype, shape, (0..300 * dtype.bitsize() / 8).map(|i| 255 - (i / 8) as u8).collect())
    };
    let tensors: Vec<Tensor> = names.split(' ').map(tensor).collect();
    let source = file_with(&tensors, &[("format", "pt"), ("note", "größe \"\n")]);
    let quantized = quantize(&source, &Recipe::new()).unwrap();
    let output = dequantize(&quantized, &Restore::new()).unwrap();
    assert_eq!((tensors.len(), tensors_of(&quantized), tensors_of(&output)), (22, tensors.clone(), tensors));
    assert_eq!(split(&output).0["__metadata__"], split(&source).0["__metadata__"]);

    let (header, data) = split(&quantized);
    for (name, dtype, ..) in tensors_of(&quantized) {
        let start =
            quantized.len() - data.len() + header[&name]["data_offsets"][0].as_u64().unwrap() as usize;
        assert_eq!(start % dtype.bitsize().div_ceil(8), 0, "{name} is not aligned");
    }
}

#[test]
fn tensors_come_back_in_their_own_type_or_the_one_asked_for() {
    let brains: Vec<bf16> = weights(128).into_iter().map(bf16::from_f32).collect();
    let halves: Vec<f16> = weights(4).into_iter().map(f16::from_f32).collect();
    let source = file(&[
        ("w".to_owned(), safetensors::Dtype::BF16, vec![2, 64], bytemuck::cast_slice(&brains).to_vec()),
        ("bias".to_owned(), safetensors::Dtype::F16, vec![4], bytemuck::cast_slice(&halves).to_vec()),
        ("ids".to_owned(), safetensors::Dtype::U8, vec![1], vec![9]),
    ]);
    let decoded =
        expected(&Codebook::nf4(), 64, None, &brains.iter().map(|x| x.to_f32()).collect::<Vec<_>>());
    let quantized = quantize(&source, &Recipe::new()).unwrap();

    let own = dequantize(&quantized, &Restore::new()).unwrap();
    assert_eq!(data::<bf16>(&own, "w"), decoded.iter().copied().map(bf16::from_f32).collect::<Vec<_>>());
    assert_eq!(data::<f16>(&own, "bias"), halves);
    let wide = dequantize(&quantized, &Restore::new().dtype(Dtype::F32)).unwrap();
    assert_eq!(data::<f32>(&wide, "w"), decoded);
    assert_eq!(data::<f32>(&wide, "bias"), halves.iter().map(|x| x.to_f32()).collect::<Vec<_>>());
    assert_eq!(data::<u8>(&wide, "ids"), [9]);
}

#[test]
fn a_value_that_a_narrower_type_cannot_hold_is_an_error() {
    let narrowed = |value: f32, dtype| {
        let quantized =
            quantize(&file(&[floats("b", &[3], &[f32::NEG_INFINITY, 1.0, value])]), &Recipe::new()).unwrap();
        dequantize(&quantized, &Restore::new().dtype(dtype))
    };
    assert_eq!(
        data::<f16>(&narrowed(65519.0, Dtype::F16).unwrap(), "b"),
        [f16::NEG_INFINITY, f16::ONE, f16::MAX]
    );
    assert_fails(
        narrowed(65520.0, Dtype::F16),
        ErrorKind::Overflow,
        &["tensor \"b\"", "value 2", "F16", "dtype"],
    );
    assert_fails(narrowed(f32::MIN, Dtype::BF16), ErrorKind::Overflow, &["BF16"]);
}

#[test]
fn names_that_clash_with_parts_survive() {
    let tensors = [matrix("w", &[2, 64]), matrix("w.absmax", &[4, 64]), matrix("w.absmax_", &[3])];
    let output = restored(&file(&tensors), &Recipe::new());
    assert_eq!(tensors_of(&output).len(), 3);
    assert_eq!(data::<f32>(&output, "w"), expected(&Codebook::nf4(), 64, None, &weights(128)));
    assert_eq!(data::<f32>(&output, "w.absmax"), expected(&Codebook::nf4(), 64, None, &weights(256)));
    assert_eq!(data::<f32>(&output, "w.absmax_"), weights(3));
}

#[test]
fn a_bad_value_is_named_by_its_index_in_the_whole_tensor() {
    let mut values = weights(4096);
    values[3001] = f32::INFINITY;
    let source = file(&[floats("w", &[64, 64], &values)]);
    for nested in [false, true] {
        let plan = Plan::quantize(&open(&source).unwrap(), &Recipe::new().setting("nested", nested)).unwrap();
        let outcome = plan.run_in_memory(&[&source], RunOptions::new().chunk_values(128));
        assert_fails(
            outcome,
            ErrorKind::NonFinite,
            &["m.safetensors", "tensor \"w\"", "value 3001 is inf", "keep"],
        );
    }
    assert_eq!(data::<f32>(&restored(&source, &Recipe::new().keep("w")), "w"), values);
}

#[test]
fn scales_that_nesting_would_make_infinite_are_refused() {
    // The mean is 5/6 of the largest f32, and the nearest code of the other sixth lies above it.
    let values = [[0.0; 64], [f32::MAX; 64], [f32::MAX; 64], [f32::MAX; 64], [f32::MAX; 64], [f32::MAX; 64]];
    let source = file(&[floats("w", &[6, 64], values.as_flattened())]);
    assert_fails(quantize(&source, &Recipe::new().setting("nested", true)), ErrorKind::Overflow, &["nested"]);
}
