//! `rowwise` and `embedding`.

use fewbits::Error;
use fewbits::embedding::Embedding;
use fewbits::rowwise::{Noise, Rounding, Rowwise};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{NAN_AT_70001, executors, large, refusal, seeded};

fn step(row: &[f32], bits: u32) -> f32 {
    let (low, high) = row.iter().fold((row[0], row[0]), |(low, high), &x| (low.min(x), high.max(x)));
    (high - low) / ((1 << bits) - 1) as f32
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn rowwise_is_within_half_a_step_or_stochastically_one(row in vec(-100.0_f32..100.0, 1..300), power in 0..4_u32, seed: u64) {
        for executor in executors() {
            let scheme = Rowwise::new(1 << power, row.len())?.with_executor(executor);
            for (rounding, steps) in [(Rounding::Nearest, 0.5), (Rounding::Seeded(Noise::new(seed, 0)), 1.0)] {
                let decoded = scheme.dequantize(&scheme.quantize(&row, rounding)?)?;
                let bound = steps * step(&row, 1 << power) + 5e-5;
                prop_assert!(row.iter().zip(decoded).all(|(x, y)| (x - y).abs() <= bound));
            }
        }
    }

    #[test]
    fn embedding_is_within_half_a_step_and_the_rounding_of_f16(quads in vec([-100.0_f32..100.0, -100.0..100.0, -100.0..100.0, -100.0..100.0], 1..80), power in 1..4_u32) {
        let row = quads.as_flattened();
        let bits = 1 << power;
        let bound = 0.5 * step(row, bits) + if bits == 8 { 5e-5 } else { 0.15 };
        for executor in executors() {
            let scheme = Embedding::new(bits, row.len())?.with_executor(executor);
            prop_assert!(row.iter().zip(scheme.dequantize(&scheme.quantize(row)?)?).all(|(x, y)| (x - y).abs() <= bound));
        }
    }

    #[test]
    fn any_bytes_are_refused_or_decode_alike_everywhere(bytes in vec(any::<u8>(), 120), power in 0..4_u32, columns in 1..100_usize, plausible: bool) {
        let rowwise = Rowwise::new(1 << power, columns)?;
        let mut row = bytes[..rowwise.row_len()].to_vec();
        if plausible {
            row[..2].copy_from_slice(&rowwise.quantize(&vec![0.0_f32; columns], Rounding::Nearest)?[..2]);
        }
        let embedding = Embedding::new(2 << power.min(2), columns.next_multiple_of(4))?;
        let outcomes: Vec<String> = executors().map(|executor| {
            let rowwise = rowwise.with_executor(executor);
            let embedding = embedding.with_executor(executor);
            format!("{:?}", [rowwise.dequantize(&row), rowwise.dequantize(&bytes), embedding.dequantize(&bytes[..embedding.row_len()]), embedding.dequantize(&bytes)])
        }).collect();
        prop_assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]));
    }
}

#[test]
fn stochastic_rounding_has_no_bias_where_nearest_has() {
    const DRAWS: usize = 40_000;
    let row: Vec<f32> = (0..=20).map(|i| i as f32 / 20.0).collect();
    for executor in executors() {
        let scheme = Rowwise::new(1, row.len()).unwrap().with_executor(executor);
        let worst_bias = |rounding| {
            let decoded = scheme.dequantize(&scheme.quantize(&row.repeat(DRAWS), rounding).unwrap()).unwrap();
            let mean =
                |column: usize| decoded[column..].iter().step_by(row.len()).sum::<f32>() / DRAWS as f32;
            (0..row.len()).map(|column| (mean(column) - row[column]).abs()).fold(0.0, f32::max)
        };
        // Four standard errors.
        assert!(worst_bias(Rounding::Seeded(Noise::new(7, 1))) < 0.01);
        assert!(worst_bias(Rounding::Nearest) > 0.4);
    }
}

#[test]
fn the_stream_is_the_documented_one() {
    // Computed from the formula in the docs, by a separate program.
    let expected = [7_132_994.0, 8_730_961.0, 14_652_731.0];
    assert_eq!([0, 1, (1 << 32) + 5].map(|index| Noise::new(42, 7).at(index) * 16_777_216.0), expected);
}

#[test]
fn neighbouring_numbers_seeds_and_tensors_are_unrelated() {
    let base = Noise::new(0, 0);
    let count = 100_000;
    for other in [base.skip(1), base.skip(16), base.skip(1 << 32), Noise::new(1, 0), Noise::new(0, 1)] {
        let mut cells = [[0.0_f64; 8]; 8];
        (0..count).for_each(|i| cells[(base.at(i) * 8.0) as usize][(other.at(i) * 8.0) as usize] += 1.0);
        let expected = count as f64 / 64.0;
        let chi_squared: f64 =
            cells.as_flattened().iter().map(|cell| (cell - expected).powi(2) / expected).sum();
        // The 0.9999 quantile for 63 degrees of freedom is about 114.
        assert!(chi_squared < 114.0, "{other:?}: {chi_squared}");
    }
}

#[test]
fn a_seed_gives_what_its_numbers_give_in_any_chunks_on_any_threads() {
    let values = large();
    let noise = Noise::new(3, 4).skip((1 << 32) - 1007);
    let numbers: Vec<f32> = (0..values.len() as u64).map(|index| noise.at(index)).collect();
    let expected = Rowwise::new(2, 500).unwrap().quantize(&values, Rounding::Given(&numbers)).unwrap();
    for executor in executors() {
        let scheme = Rowwise::new(2, 500).unwrap().with_executor(executor.parallel());
        for size in [1500, values.len()] {
            let chunks = values.chunks(size).zip((0..).step_by(size));
            let packed = chunks.flat_map(|(chunk, first)| {
                scheme.quantize(chunk, Rounding::Seeded(noise.skip(first))).unwrap()
            });
            assert!(packed.eq(expected.iter().copied()));
        }
    }
}

#[test]
fn rowwise_checks_every_header_before_it_writes() {
    let scheme = Rowwise::new(2, 5).unwrap();
    let good = scheme.quantize(&[1.0_f32, -2.0, 0.5, 0.0, -1.0].repeat(2), Rounding::Nearest).unwrap();
    let nan = f32::NAN.to_le_bytes();
    let huge = [f32::MIN, f32::MAX].map(f32::to_le_bytes).concat();
    for (offset, bytes) in
        [(0, &[4][..]), (1, &[0]), (2, &nan), (6, &nan), (6, &(-3.0_f32).to_le_bytes()), (2, &huge)]
    {
        let mut packed = good.clone();
        let mut values = [7.0; 10];
        packed[12 + offset..][..bytes.len()].copy_from_slice(bytes);
        assert!(matches!(scheme.decode(&packed, &mut values), Err(Error::Corrupt { index: 1, .. })));
        assert_eq!(values, [7.0; 10]);
    }
}

#[test]
fn looking_up_reads_only_the_chosen_rows() {
    let scheme = Embedding::new(4, 500).unwrap();
    let mut packed = scheme.quantize(&large()).unwrap();
    let all = scheme.dequantize(&packed).unwrap();
    packed[..scheme.row_len()].fill(0xff);
    let mut found = vec![0.0; 1500];
    scheme.look_up(&packed, &[399, 1, 399], &mut found).unwrap();
    assert_eq!(found, [&all[199_500..], &all[500..1000], &all[199_500..]].concat());
    assert!(matches!(scheme.look_up(&packed, &[0], &mut found[..500]), Err(Error::Corrupt { index: 0, .. })));
    assert!(matches!(scheme.look_up(&packed, &[400], &mut found[..500]), Err(Error::Parameter { .. })));
}

#[test]
fn bad_input_is_named() {
    assert_eq!(
        refusal(70_001, |x, executor| Rowwise::new(4, 500)?
            .with_executor(executor)
            .quantize(x, Rounding::Nearest)),
        NAN_AT_70001
    );
    assert_eq!(
        refusal(70_001, |x, executor| Embedding::new(4, 500)?.with_executor(executor).quantize(x)),
        NAN_AT_70001
    );
    let wide = [0.0, 0.0, f32::MIN, f32::MAX];
    let overflows = [
        Rowwise::new(8, 2).unwrap().quantize(&wide, Rounding::Nearest),
        Embedding::new(8, 2).unwrap().quantize(&wide),
        Embedding::new(4, 2).unwrap().quantize(&[0.0_f32, 0.0, -70_000.0, 0.0]),
        Embedding::new(4, 2).unwrap().quantize(&[0.0_f32, 0.0, 0.0, 1e6]),
    ];
    assert!(
        overflows.iter().all(|outcome| matches!(outcome, Err(Error::Overflow { index: 1, .. }))),
        "{overflows:?}"
    );
    assert!(
        Rowwise::new(3, 8).is_err() && Rowwise::new(1, 0).is_err() && Rowwise::new(8, usize::MAX).is_err()
    );
    assert!(Embedding::new(1, 8).is_err() && Embedding::new(2, 6).is_err() && Embedding::new(4, 3).is_err());
    assert!(Rowwise::new(1, 2).unwrap().quantize(&[0.0_f32; 3], Rounding::Nearest).is_err());
    assert!(Rowwise::new(1, 2).unwrap().quantize(&[0.0_f32; 2], Rounding::Given(&[0.0])).is_err());
}
