//! The blockwise kernels against a naive reading of their definition, and their errors.

use fewbits::blockwise::{Blockwise, Codebook, Mean, Nested, Sign};
use fewbits::{Distortion, Error, Executor, bf16, f16};
use proptest::collection::vec;
use proptest::num::f32::{NEGATIVE, NORMAL, POSITIVE, SUBNORMAL, ZERO};
use proptest::prelude::*;

use crate::{executors, seeded};

fn finite() -> impl Strategy<Value = f32> {
    prop_oneof![4 => -1.0_f32..1.0, 1 => POSITIVE | NEGATIVE | NORMAL | SUBNORMAL | ZERO]
}

fn table() -> impl Strategy<Value = Vec<f32>> {
    let entry = prop_oneof![8 => -1.2_f32..1.2, 2 => -1e-4_f32..1e-4, 1 => Just(0.0_f32), 1 => Just(1.0_f32)];
    prop_oneof![vec(entry.clone(), 2..20), vec(entry, 2..=256)].prop_map(|mut entries| {
        entries.sort_by(f32::total_cmp);
        entries
    })
}

fn midpoints(entries: &[f32]) -> impl Iterator<Item = f32> {
    entries.windows(2).map(|pair| (pair[0] + pair[1]) * 0.5)
}

fn naive_codes(entries: &[f32], values: &[f32], block_size: usize) -> Vec<u8> {
    let mut codes = Vec::new();
    for block in values.chunks(block_size) {
        let scale = 1.0 / block.iter().fold(1e-38_f32, |largest, x| largest.max(x.abs()));
        let scaled = block.iter().map(|x| (x * scale).clamp(-1.0, 1.0));
        codes.extend(scaled.map(|v| midpoints(entries).filter(|&threshold| threshold < v).count() as u8));
    }
    codes
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn any_table_gives_the_naive_codes(entries in table(), values in vec(finite(), 0..2500), block_size in 1_usize..200) {
        let codebook = Codebook::new(&entries)?;
        for executor in executors() {
            let packed = Blockwise::new(&codebook, block_size)?.with_executor(executor).quantize(&values)?;
            prop_assert_eq!(packed.codes(), naive_codes(&entries, &values, block_size));
        }
    }

    #[test]
    fn ties_take_the_lower_entry_of_any_table(entries in table()) {
        let codebook = Codebook::new(&entries)?;
        let near = midpoints(&entries).chain([0.0, 1.0, -1.0]).flat_map(|t| [t.next_down(), t, t.next_up()]);
        let near: Vec<f32> = near.filter(|value| value.abs() <= 1.0).collect();
        let values = near.repeat(2000 / near.len() + 1);
        for executor in executors() {
            let packed = Blockwise::new(&codebook, values.len())?.with_executor(executor).quantize(&values)?;
            prop_assert_eq!(packed.codes(), naive_codes(&entries, &values, values.len()));
        }
    }

    #[test]
    fn the_error_is_at_most_half_the_widest_gap(values in vec(-1e6_f32..1e6, 1..500), pairs in 1_usize..50) {
        for (codebook, half_gap) in [(Codebook::nf4(), 0.152), (Codebook::fp4(), 0.167), (Codebook::dynamic(Sign::Signed), 0.0071)] {
            let scheme = Blockwise::new(&codebook, 2 * pairs)?;
            let packed = scheme.quantize(&values)?;
            for (index, (x, y)) in values.iter().zip(scheme.dequantize(&packed)?).enumerate() {
                prop_assert!((x - y).abs() <= half_gap * packed.absmax()[index / (2 * pairs)]);
            }
        }
    }

    #[test]
    fn any_codes_decode_alike_on_every_backend(codes in vec(any::<u8>(), 0..300), absmax in finite(), pairs in 1_usize..40) {
        for (codebook, count) in [(Codebook::fp4(), 2 * codes.len()), (Codebook::fp8(Sign::Signed, 4)?, codes.len())] {
            let scheme = Blockwise::new(&codebook, 2 * pairs)?;
            let code = |i: usize| if codebook.bits() == 8 { codes[i] } else { codes[i / 2] >> (4 - 4 * (i % 2)) & 15 };
            let expected: Vec<u32> = (0..count).map(|i| (codebook.entries()[usize::from(code(i))] * absmax).to_bits()).collect();
            for executor in executors() {
                let mut values = vec![f32::NAN; count];
                scheme.with_executor(executor).decode(&codes, &vec![absmax; scheme.absmax_len(count)], &mut values)?;
                prop_assert_eq!(bytemuck::cast_slice::<f32, u32>(&values), &expected);
            }
        }
    }
}

#[test]
fn half_precision_input_equals_its_widened_form() {
    let nf4 = Codebook::nf4();
    let halves: Vec<f16> = (0..=u16::MAX).map(f16::from_bits).filter(|x| x.is_finite()).collect();
    let brains: Vec<bf16> = (0..=u16::MAX).map(bf16::from_bits).filter(|x| x.is_finite()).collect();
    for executor in executors() {
        let scheme = Blockwise::new(&nf4, 18).unwrap().with_executor(executor);
        assert_eq!(
            scheme.quantize(&halves),
            scheme.quantize(&halves.iter().map(|x| x.to_f32()).collect::<Vec<_>>())
        );
        assert_eq!(
            scheme.quantize(&brains),
            scheme.quantize(&brains.iter().map(|x| x.to_f32()).collect::<Vec<_>>())
        );
    }
}

#[test]
fn zero_and_tiny_blocks_have_finite_scales() {
    let nf4 = Codebook::nf4();
    for executor in executors() {
        let scheme = Blockwise::new(&nf4, 64).unwrap().with_executor(executor);
        for value in [0.0_f32, 1e-38] {
            let packed = scheme.quantize(&[value; 256]).unwrap();
            assert_eq!(packed.absmax(), [value; 4]);
            assert_eq!(scheme.dequantize(&packed).unwrap(), [value; 256]);
        }
    }
}

#[test]
fn a_short_last_block_has_its_own_scale_and_a_defined_spare_nibble() {
    let mut values = [8.0_f32; 65];
    values[64] = -0.5;
    for (codebook, last_byte) in [(Codebook::nf4(), 0x07), (Codebook::fp4(), 0xb0)] {
        for executor in executors() {
            let mut codes = [0xff; 33];
            let mut absmax = [f32::NAN; 2];
            Blockwise::new(&codebook, 64)
                .unwrap()
                .with_executor(executor)
                .encode(&values, &mut codes, &mut absmax)
                .unwrap();
            assert_eq!((absmax, codes[32]), ([8.0, 0.5], last_byte));
        }
    }
}

#[test]
fn threads_name_the_first_bad_value() {
    let mut values = vec![1.0_f32; 1 << 19];
    values[400_000] = f32::NAN;
    values[70_001] = f32::NEG_INFINITY;
    let nf4 = Codebook::nf4();
    let error = Blockwise::new(&nf4, 64)
        .unwrap()
        .with_executor(Executor::new().parallel())
        .quantize(&values)
        .unwrap_err();
    assert_eq!(error.to_string(), "value 70001 is -inf, and only finite values can be quantized");
}

#[test]
fn a_block_may_be_larger_than_the_input() {
    let table = Codebook::dynamic(Sign::Signed);
    let scheme = Blockwise::new(&table, usize::MAX).unwrap();
    let packed = scheme.quantize(&[0.0_f32, 2.0]).unwrap();
    assert_eq!((packed.codes(), packed.absmax()), (&[127, 255][..], &[2.0][..]));
    assert_eq!(scheme.dequantize(&packed).unwrap(), [0.0, 2.0]);
}

#[test]
fn impossible_parameters_are_refused() {
    let nf4 = Codebook::nf4();
    let refusals = [
        Blockwise::new(&nf4, 0).err(),
        Blockwise::new(&nf4, 63).err(),
        Nested::new(0).err(),
        Codebook::new(&[0.0]).err(),
        Codebook::new(&[0.0; 257]).err(),
        Codebook::linear(Sign::Signed, 1).err(),
        Codebook::linear(Sign::Unsigned, 7).err(),
        Codebook::fp8(Sign::Unsigned, 8).err(),
        Codebook::quantile(&mut []).err(),
        Codebook::quantile(&mut [0.0, -0.0]).err(),
    ];
    for refusal in refusals {
        assert!(matches!(refusal, Some(Error::Parameter { .. })), "{refusal:?}");
    }
    assert!(matches!(Codebook::new(&[0.0, 1.0, 0.5]), Err(Error::Unsorted { index: 2, .. })));
    assert!(matches!(Codebook::new(&[0.0, f32::NAN]), Err(Error::NonFinite { index: 1, .. })));
    assert!(matches!(Codebook::quantile(&mut [1.0, f32::INFINITY]), Err(Error::NonFinite { index: 1, .. })));
}

#[test]
fn wrong_buffers_and_damaged_data_are_refused() {
    let short = Codebook::new(&[-1.0, 0.0, 1.0]).unwrap();
    let scheme = Blockwise::new(&short, 2).unwrap();
    let message = |outcome: fewbits::Result<()>| outcome.unwrap_err().to_string();
    assert_eq!(
        message(scheme.encode(&[1.0_f32; 3], &mut [0; 2], &mut [0.0; 2])),
        "`codes` has 2 elements, but must have 3"
    );
    assert_eq!(
        message(scheme.absmax(&[1.0_f32; 3], &mut [0.0; 1])),
        "`absmax` has 1 elements, but must have 2"
    );
    assert_eq!(
        message(scheme.decode(&[0, 3], &[1.0], &mut [0.0; 2])),
        "code 1 is past the end of the codebook"
    );
    assert_eq!(message(scheme.decode(&[0, 2], &[f32::NAN], &mut [0.0; 2])), "scale 0 is not finite");
    assert!(Nested::new(4).unwrap().decode(&[255], &[f32::MAX], f32::MAX, &mut [0.0]).is_err());
}

#[test]
fn the_mean_does_not_depend_on_how_it_is_fed() {
    let values: Vec<f32> = (1..1000).map(|i| 1.0 / i as f32).collect();
    let mut mean = Mean::default();
    values.chunks(7).for_each(|piece| mean.add(piece));
    assert_eq!(mean.value(), Mean::of(&values));
    assert_eq!(Mean::of(&[1e30, 1e30, 4e30]), 2e30);
}

#[test]
fn distortion_holds_values_whose_squares_f32_cannot() {
    for scale in [2.0_f32.powi(100), 2.0_f32.powi(-100)] {
        for executor in executors() {
            let error = Distortion::between(&[10.0 * scale; 37], &[9.0 * scale; 37], executor).unwrap();
            assert_eq!((error.rmse(), error.max_error(), error.snr_db()), (f64::from(scale), scale, 20.0));
        }
    }
}
