//! ggml's blocks. `tests/interop` compares them with libggml's.

use fewbits::Error;
use fewbits::ggml::BlockType::{self, *};
use fewbits::ggml::Ggml;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{NAN_AT_70001, executors, large, refusal, seeded};

/// Every type on every backend, without importance and with.
fn schemes(importance: &[f32]) -> impl Iterator<Item = (BlockType, Ggml<'_>)> {
    BlockType::all().flat_map(move |block| {
        let plain = executors().map(move |executor| Ggml::new(block).with_executor(executor));
        plain.flat_map(move |plain| [(block, plain), (block, plain.with_importance(importance).unwrap())])
    })
}

fn errors(scheme: Ggml<'_>, values: &[f32]) -> Vec<f32> {
    let decoded = scheme.dequantize(&scheme.quantize(values).unwrap()).unwrap();
    values.iter().zip(decoded).map(|(x, y)| x - y).collect()
}

fn squares(values: impl IntoIterator<Item = f32>) -> f32 {
    values.into_iter().map(|x| x * x).sum()
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn the_error_is_what_the_bits_allow(values in vec(-1.0_f32..1.0, 512), scale in -8..10) {
        let values: Vec<f32> = values.iter().map(|x| x * 2.0_f32.powi(scale)).collect();
        for (block, scheme) in schemes(&[1.0; 256]) {
            let bits = match block { Q8_0 => 8, Q6_K => 6, Q5_0 | Q5_1 | Q5_K => 5, Q3_K => 3, Q2_K => 2, _ => 4 };
            // Even levels over even values give a ratio of 1.
            let ratio = squares(errors(scheme, &values)) / squares(values.clone()) * 4.0_f32.powi(bits);
            prop_assert!(ratio < 1.7, "{:?}: {}", block, ratio);
        }
    }

    #[test]
    fn any_finite_input_is_refused_or_decodes(
        values in vec(prop::num::f32::NORMAL | prop::num::f32::SUBNORMAL | prop::num::f32::ZERO, 256),
        importance in vec(prop::num::f32::POSITIVE | prop::num::f32::NORMAL | prop::num::f32::ZERO, 256),
        limit in -130..40,
    ) {
        let values: Vec<f32> = values.iter().map(|x| x % 2.0_f64.powi(limit) as f32).collect();
        for (block, scheme) in schemes(&importance) {
            match scheme.quantize(&values) {
                Ok(packed) => prop_assert!(scheme.dequantize(&packed)?.iter().all(|y| y.is_finite())),
                Err(error) => prop_assert!(matches!(error, Error::Overflow { .. }) && limit > 14, "{:?}: {}", block, error),
            }
        }
    }

    #[test]
    fn any_bytes_are_refused_or_decode_alike_everywhere(bytes in vec(any::<u8>(), 630), blocks in 0..4_usize) {
        for block in BlockType::all() {
            let decode = |executor| Ggml::new(block).with_executor(executor).dequantize(&bytes[..blocks * block.bytes()]);
            let outcomes: Vec<String> = executors().map(|executor| format!("{:?}", decode(executor))).collect();
            prop_assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]));
        }
    }
}

#[test]
fn zeros_and_values_too_small_for_a_scale_decode_to_zeros() {
    for importance in [[1.0; 256], [0.0; 256], [f32::MAX; 256]] {
        for (block, scheme) in schemes(&importance) {
            for value in [0.0, -0.0, 1e-38, -1e-38, 1e-45, 1e-20_f32] {
                assert_eq!(errors(scheme, &[value; 256]), [value; 256], "{block:?}");
            }
        }
    }
}

#[test]
fn importance_moves_the_error_to_the_other_columns() {
    let values = &large()[..256 * 64];
    let importance: Vec<f32> = (0..256).map(|column| if column % 8 == 0 { 1000.0 } else { 1.0 }).collect();
    for block in BlockType::all().filter(|&block| block != Q8_0) {
        let plain = Ggml::new(block);
        let where_it_matters = |scheme| squares(errors(scheme, values).into_iter().step_by(8));
        let ratio = where_it_matters(plain.with_importance(&importance).unwrap()) / where_it_matters(plain);
        assert!(ratio < 0.7, "{block:?}: {ratio}");
    }
}

#[test]
fn rows_get_the_same_bytes_alone_together_and_on_threads() {
    let values = &large()[..768 * 100];
    let importance = vec![0.5; 768];
    for block in BlockType::all() {
        for scheme in [Ggml::new(block), Ggml::new(block).with_importance(&importance).unwrap()] {
            let alone: Vec<u8> = values.chunks(768).flat_map(|row| scheme.quantize(row).unwrap()).collect();
            assert!(
                scheme.with_executor(fewbits::Executor::new().parallel()).quantize(values).unwrap() == alone
            );
        }
    }
}

#[test]
fn a_nan_or_an_infinity_is_found_in_every_lane() {
    for (block, scheme) in schemes(&[1.0; 256]) {
        for index in (256..288).chain([511, 767]) {
            let mut values = [0.25; 768];
            values[index] = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY][index % 3];
            let outcome = scheme.quantize(&values);
            assert!(
                matches!(outcome, Err(Error::NonFinite { index: found, .. }) if found == index),
                "{block:?}"
            );
        }
    }
    let encode = |x: &[f32], executor| Ggml::new(Q4_0).with_executor(executor).quantize(x);
    assert_eq!(refusal(70_001, encode), NAN_AT_70001);
}

#[test]
fn a_scale_past_f16_names_its_block() {
    for (block, scheme) in schemes(&[1.0; 256]) {
        for value in [1e9, -1e9, 1e19, 1e30, f32::MAX, f32::MIN] {
            let mut values = [0.25; 1024];
            values[800] = value;
            let outcome = scheme.quantize(&values).map(drop);
            let names_it =
                matches!(outcome, Err(Error::Overflow { index, .. }) if index == 800 / block.values());
            assert!(names_it, "{block:?}, {value}: {outcome:?}");
        }
    }
}

#[test]
fn wrong_lengths_and_importance_are_refused() {
    let scheme = Ggml::new(Q4_K);
    assert!(matches!(scheme.quantize(&[0.0_f32; 288]), Err(Error::Length { .. })));
    assert!(matches!(scheme.encode(&[0.0_f32; 256], &mut [0; 143]), Err(Error::Length { .. })));
    assert!(matches!(scheme.dequantize(&[0; 145]), Err(Error::Length { .. })));
    assert!(matches!(scheme.dequantize(&[0xff; 144]), Err(Error::Corrupt { index: 0, .. })));
    assert!(scheme.with_importance(&[1.0; 512]).unwrap().quantize(&[0.0_f32; 256]).is_err());
    for importance in [&[][..], &[1.0; 32], &[-1.0; 256], &[f32::NAN; 256], &[f32::INFINITY; 256]] {
        assert!(matches!(scheme.with_importance(importance), Err(Error::Parameter { .. })));
    }
}
