//! The blocks of ONNX Runtime. That it decodes them as we do is tested in `tests/interop`.

use fewbits::nbits::{Columns, NBits};
use fewbits::{Executor, Result, f16};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{NAN_AT_70001, executors, large, refusal, seeded};

type Packed = (Vec<u8>, Vec<f16>, Vec<u8>);

fn round_trip(scheme: NBits<'_>, rows: usize, values: &[f32]) -> Result<(Packed, Vec<f32>)> {
    let mut packed = (
        vec![7; rows * scheme.codes_len()],
        vec![f16::NAN; rows * scheme.scales_len()],
        vec![7; rows * scheme.zeros_len()],
    );
    scheme.encode(values, &mut packed.0, &mut packed.1, &mut packed.2)?;
    let mut decoded = vec![f32::NAN; values.len()];
    scheme.decode(&packed.0, &packed.1, &packed.2, &mut decoded)?;
    Ok((packed, decoded))
}

fn squared_error(values: &[f32], decoded: &[f32]) -> f64 {
    values.iter().zip(decoded).map(|(x, y)| f64::from(x - y).powi(2)).sum()
}

/// Rounds between the block's ends, which is what a search has to beat.
fn plain_error(block: &[f32]) -> f64 {
    let low = block.iter().copied().fold(0.0, f32::min);
    let step = (block.iter().copied().fold(0.0, f32::max) - low) / 15.0;
    let zero = (-low / step).round();
    let decoded = block.iter().map(|x| (((x / step).round() + zero).clamp(0.0, 15.0) - zero) * step);
    squared_error(block, &Vec::from_iter(decoded))
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn every_backend_packs_alike_and_close(
        (columns, values) in (1..150_usize, 1..20_usize).prop_flat_map(|(columns, rows)| (Just(columns), vec(-1.0..2.0_f32, columns * rows))),
        block_size in prop::sample::select(&[16, 32, 64, 256][..]),
        factors in vec(0.5..2.0_f32, 150),
    ) {
        let factors: Vec<f16> = factors[..columns].iter().copied().map(f16::from_f32).collect();
        let [four, eight] = [(4, block_size), (8, block_size - 3)].map(|(bits, size)| NBits::new(bits, size, columns).unwrap());
        for (scheme, most) in [(four, 0.5), (four.with_factors(&factors)?, 1.5), (eight, 2.01 / 254.0)] {
            let outcomes: Vec<_> = executors().map(|executor| round_trip(scheme.with_executor(executor), values.len() / columns, &values)).collect();
            prop_assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]));
            let (_, decoded) = outcomes[0].clone()?;
            prop_assert!(values.iter().zip(decoded).all(|(x, y)| (x - y).abs() <= most));
        }
    }
}

#[test]
fn the_search_beats_plain_rounding() {
    let values: Vec<f32> =
        large().chunks(4).map(|four| four.iter().product::<f32>() + four[0]).take(32_000).collect();
    let (_, decoded) = round_trip(NBits::new(4, 32, 320).unwrap(), 100, &values).unwrap();
    assert!(squared_error(&values, &decoded) < 0.95 * values.chunks(32).map(plain_error).sum::<f64>());
}

#[test]
fn zeros_and_tiny_values_stay_zero_or_near() {
    for (bits, value) in [(4, 0.0), (8, -0.0), (4, 1e-38), (8, 1e-38), (8, 1.1e-5)] {
        let (_, decoded) = round_trip(NBits::new(bits, 16, 16).unwrap(), 1, &[value; 16]).unwrap();
        assert!(
            decoded.iter().all(|y| (y - value).abs() < 1e-7),
            "{bits} bits: {value} became {}",
            decoded[0]
        );
    }
}

#[test]
fn what_cannot_be_stored_is_named() {
    for bits in [4, 8] {
        let scheme = NBits::new(bits, 32, 500).unwrap();
        assert_eq!(
            refusal(70_001, |values, executor| round_trip(scheme.with_executor(executor), 400, values)),
            NAN_AT_70001
        );
        for huge in [1e7, f32::MAX] {
            let mut values = large();
            values[1700..1702].copy_from_slice(&[huge, -huge]);
            assert_eq!(
                round_trip(scheme, 400, &values).unwrap_err().to_string(),
                "the range of row 3 is too wide for the scheme"
            );
        }
    }
    assert!(NBits::new(4, 48, 96).is_err() && NBits::new(5, 32, 96).is_err());
    assert!(NBits::new(4, 16, 1).unwrap().with_factors(&[f16::ZERO]).is_err());
}

#[test]
fn columns_give_the_same_in_any_pieces() {
    let values = large();
    let statistics = |executor: Executor, rows: usize| {
        let columns = Columns::new(2500).unwrap().with_executor(executor);
        let (mut sums, mut peaks, mut scales) = (vec![0.0; 2500], vec![0.0; 2500], vec![f16::ZERO; 2500]);
        for piece in values.chunks(rows * 2500) {
            columns.add_squares(piece, &mut sums).unwrap();
            columns.raise_peaks(piece, &mut peaks).unwrap();
        }
        let (mut codes, mut decoded) = (vec![0; values.len()], vec![0.0; values.len()]);
        columns.scales_for(&peaks, &mut scales).unwrap();
        columns.encode(&values, &scales, &mut codes).unwrap();
        columns.decode(&codes, &scales, &mut decoded).unwrap();
        (sums, peaks, decoded)
    };
    let expected = statistics(Executor::new(), 80);
    assert!(executors().all(|executor| statistics(executor.parallel(), 7) == expected));
    let (sums, peaks, decoded) = expected;
    assert_eq!(sums[2499], values[2499..].iter().step_by(2500).map(|x| x * x).sum::<f32>());
    assert!(
        values
            .iter()
            .zip(decoded)
            .zip(peaks.iter().cycle())
            .all(|((x, y), peak)| (x - y).abs() <= peak / 253.0)
    );
}

#[test]
fn a_quiet_column_is_scaled_up_within_its_block() {
    let mut factors = [f16::ZERO; 6];
    Columns::new(6).unwrap().balance(&[1.0, 511.0, 0.0, 1e-30, 1e6, 1e6], 3, &mut factors).unwrap();
    assert_eq!(
        factors.map(|factor| (100.0 * factor.to_f32()).round()),
        [800.0, 77.0, 100.0, 800.0, 86.0, 86.0]
    );
}
