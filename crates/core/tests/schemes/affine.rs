use fewbits::affine::{Affine, Calibration, Matrix, Packing, Rounding, TileShape};
use fewbits::min_max;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{NAN_AT_70001, executors, refusal, seeded};

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn values_are_within_half_a_step_of_their_own_range(values in vec(-50.0..80.0_f32, 1..100), symmetric: bool) {
        for executor in executors() {
            let (min, max) = min_max(&values, executor)?;
            prop_assert_eq!((min, max), values.iter().fold((f32::MAX, f32::MIN), |(min, max), &x| (min.min(x), max.max(x))));
            let affine = Affine::<i8>::choose(min, max, Calibration::new().symmetric(symmetric))?;
            let mut codes = vec![0; values.len()];
            let mut decoded = values.clone();
            affine.encode(&values, &mut codes, executor)?;
            affine.decode(&codes, &mut decoded, executor)?;
            prop_assert!(values.iter().zip(decoded).all(|(x, y)| (x - y).abs() <= 0.5001 * affine.scale()));

            let mut row_codes = vec![0; 2 * values.len()];
            let mut chosen = [Affine::default(); 2];
            Affine::encode_rows(&values.repeat(2), Calibration::new().symmetric(symmetric), &mut row_codes, &mut chosen, executor)?;
            prop_assert_eq!((row_codes, chosen), (codes.repeat(2), [affine; 2]));
        }
    }

    #[test]
    fn each_code_is_at_its_address_and_the_rest_is_zero(
        rows in 1..150_usize, width in 1..40_usize, groups in 1..4_usize, tile in (1..140_usize, 1..9_usize, 1..5_usize), transposed: bool, spare in 0..3_usize,
    ) {
        let columns = groups * width;
        let affine = Affine::new(0.01, 130)?;
        let stride = spare + if transposed { rows } else { columns };
        let data: Vec<f32> = (0..stride * (rows + columns)).map(|i| (i as f32 * 12.9898).sin()).collect();
        let matrix = if transposed { Matrix::transposed(&data, rows, columns, stride)? } else { Matrix::strided(&data, rows, columns, stride)? };
        let packing = Packing::new(rows, columns, groups, TileShape::new(tile.0, tile.1 * tile.2, tile.2)?)?;
        let mut expected = (vec![0; packing.tiles_len()], vec![0; packing.row_sums_len()]);
        for (i, k) in (0..rows).flat_map(|i| (0..columns).map(move |k| (i, k))) {
            let code = (data[if transposed { k * stride + i } else { i * stride + k }] * (1.0 / 0.01)).round_ties_even() as i32 + 130;
            expected.0[packing.addr(i, k).unwrap()] = code as u8;
            expected.1[k / width * rows + i] += code;
        }
        prop_assert_eq!((packing.addr(rows, 0), packing.addr(0, columns)), (None, None));
        for executor in executors() {
            let mut tiles = vec![0xaa; packing.tiles_len()];
            let mut row_sums = vec![-1; packing.row_sums_len()];
            packing.pack(&matrix, affine, &mut tiles, &mut row_sums, executor)?;
            prop_assert!((tiles, row_sums) == expected);
        }
    }
}

#[test]
fn the_two_roundings_part_on_ties_with_an_odd_zero_point_and_both_saturate() {
    let values = [0.25_f32, 0.75, f32::MAX, f32::MIN].repeat(5);
    for executor in executors() {
        for (rounding, expected) in [
            (Rounding::BeforeZeroPoint, [-3, -1, 127, -128]),
            (Rounding::AfterZeroPoint, [-2, -2, 127, -128]),
        ] {
            let mut codes = [0_i8; 20];
            Affine::new(0.5, -3)
                .unwrap()
                .with_rounding(rounding)
                .encode(&values, &mut codes, executor)
                .unwrap();
            assert_eq!(codes[..], expected.repeat(5));
        }
    }
}

#[test]
fn bad_input_is_named() {
    let affine = Affine::<u8>::default();
    let packing = Packing::new(400, 500, 1, TileShape::AVX512).unwrap();
    assert_eq!(refusal(70_001, min_max), NAN_AT_70001);
    assert_eq!(
        refusal(70_001, |x, executor| affine.encode(x, &mut vec![0; x.len()], executor)),
        NAN_AT_70001
    );
    let by_row = |x: &[f32], executor| {
        Affine::encode_rows(x, Calibration::new(), &mut vec![0; x.len()], &mut [affine; 400], executor)
    };
    assert_eq!(refusal(70_001, by_row), NAN_AT_70001);
    let pack = |x: &[f32], executor| {
        packing.pack(
            &Matrix::new(x, 400, 500)?,
            affine,
            &mut vec![0; packing.tiles_len()],
            &mut [0; 400],
            executor,
        )
    };
    assert_eq!(refusal(70_001, pack), NAN_AT_70001);

    assert!(
        [0.0, -1.0, 1e-39, f32::INFINITY, f32::NAN].iter().all(|&scale| Affine::new(scale, 0_u8).is_err())
    );
    assert!(
        [(1.0, 0.0), (f32::NAN, 0.0), (0.0, f32::INFINITY)].iter().all(|&(min, max)| Affine::<u8>::choose(
            min,
            max,
            Calibration::new()
        )
        .is_err())
    );
    assert!(
        TileShape::new(0, 4, 4).is_err()
            && TileShape::new(4, 6, 4).is_err()
            && TileShape::new(4, 4, 0).is_err()
    );
    assert!([0, 3].iter().all(|&groups| Packing::new(1, 8, groups, TileShape::AVX2).is_err()));
    assert!(
        Matrix::strided(&[0.0_f32; 7], 2, 3, 5).is_err()
            && Matrix::transposed(&[0.0_f32; 9], 3, 2, 2).is_err()
    );
}
