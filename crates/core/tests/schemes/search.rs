//! A search of packed rows against one of the decoded rows.

use fewbits::embedding::Embedding;
use fewbits::feedback::Feedback;
use fewbits::search::{Hit, Metric, Search};
use fewbits::{Executor, Result};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{executors, large, seeded};

/// The rows, and what they decode to.
fn pack(bits: u32, columns: usize, values: &[f32]) -> (Vec<u8>, Vec<f32>) {
    if bits > 1 {
        let scheme = Embedding::new(bits, columns).unwrap();
        let packed = scheme.quantize(values).unwrap();
        return (packed.clone(), scheme.dequantize(&packed).unwrap());
    }
    let scheme = Feedback::<f32>::new(1, columns).unwrap();
    let (mut packed, mut decoded) =
        (vec![0; values.len() / columns * scheme.column_len()], vec![0.0; values.len()]);
    scheme.encode(values, None, &mut packed).unwrap();
    scheme.decode(&packed, &mut decoded).unwrap();
    (packed, decoded)
}

fn best(
    bits: u32,
    packed: &[u8],
    query: &[f32],
    by_cosine: bool,
    count: usize,
    executor: Executor,
) -> Result<Vec<Hit>> {
    let search = match bits {
        1 => Search::of_one_bit(Feedback::new(1, query.len())?.with_executor(executor), packed)?,
        _ => Search::of_embedding(Embedding::new(bits, query.len())?.with_executor(executor), packed)?,
    };
    let (mut scratch, mut lengths) = (vec![f32::NAN; search.scratch_len()], vec![0.0; search.rows()]);
    if by_cosine {
        search.lengths(&mut scratch, &mut lengths)?;
    }
    let metric = if by_cosine { Metric::Cosine(&lengths) } else { Metric::Dot };
    Ok(search.best(query, metric, &mut scratch, &mut vec![Hit::default(); count])?.to_vec())
}

fn check(bits: u32, values: &[f32], query: &[f32], count: usize) {
    let (packed, decoded) = pack(bits, query.len(), values);
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>();
    for by_cosine in [false, true] {
        let lengths = |row: &[f32]| (dot(row, row) * dot(query, query)).sqrt();
        let score =
            |row: &[f32]| dot(row, query) / if by_cosine { lengths(row).max(f64::MIN_POSITIVE) } else { 1.0 };
        let scores: Vec<f64> = decoded.chunks(query.len()).map(score).collect();
        let mut sorted = scores.clone();
        sorted.sort_by(|a, b| b.total_cmp(a));
        let slack = 1e-13
            * if by_cosine { 1.0 } else { decoded.chunks(query.len()).map(lengths).fold(0.0, f64::max) };

        let found: Vec<_> = executors()
            .map(|executor| best(bits, &packed, query, by_cosine, count, executor).unwrap())
            .collect();
        assert!(found.iter().all(|hits| *hits == found[0]));
        assert_eq!(found[0].len(), count.min(scores.len()));
        for (hit, expected) in found[0].iter().zip(sorted) {
            assert!((hit.score - expected).abs() <= slack && (scores[hit.row] - expected).abs() <= slack);
        }
        assert!(found[0].windows(2).all(|pair| pair[0].score > pair[1].score || pair[0].row < pair[1].row));
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn it_finds_what_a_search_of_the_decoded_rows_finds(
        (query, values) in (1..80_usize, 0..60_usize).prop_flat_map(|(fours, rows)| (vec(-1.0..1.0_f32, 4 * fours), vec(-1.0..1.0_f32, 4 * fours * rows))),
        bits in prop::sample::select(&[1, 2, 4, 8][..]),
        outlier in prop::sample::select(&[1.0, 1e5, 1e30_f32][..]),
        offset in prop::sample::select(&[0.0, 300.0_f32][..]),
        count in 0..12_usize,
    ) {
        // Beside an outlier, the rest of the query rounds to nothing.
        let query = [&[query[0] * outlier], &query[1..]].concat();
        check(bits, &Vec::from_iter(values.iter().map(|value| value + offset)), &query, count);
    }
}

#[test]
fn rows_that_are_nearly_or_wholly_the_same_are_told_apart() {
    let base = &large()[..384];
    let nudged =
        |row: usize| base.iter().enumerate().map(move |(i, x)| if i == row % 192 { x + 0.15 } else { *x });
    let values: Vec<f32> = (0..384).flat_map(nudged).chain([0.0; 384]).collect();
    let faint: Vec<f32> =
        base.iter().enumerate().map(|(i, x)| if i == 383 { 1.0 } else { x * 1e-6 }).collect();
    for bits in [1, 2, 4, 8] {
        for query in [base, &faint, &[0.0; 384], &Vec::from_iter(base.iter().map(|x| -x))] {
            check(bits, &values, query, 10);
        }
    }
}

#[test]
fn the_longest_rows_do_not_overflow_a_sum() {
    let values = [[0.0].as_slice(), &[1.0; 65_535], &[0.5; 65_536], &[0.0], &[1.01; 65_535]].concat();
    check(8, &values, &vec![1.0; 65_536], 1);
    assert!(Search::of_embedding(Embedding::new(8, 65_537).unwrap(), &[]).is_err());
}

#[test]
fn a_row_is_scored_by_its_clipped_values() {
    let row = |codes: [u8; 2], scale: f32, bias: f32| {
        [&codes[..], &scale.to_le_bytes(), &bias.to_le_bytes()].concat()
    };
    let packed = [row([0, 0], 0.0, f32::MIN), row([255, 0], f32::MIN, 0.0)].concat();
    for executor in executors() {
        let hit = best(8, &packed, &[1.0, 1.0], false, 1, executor).unwrap()[0];
        assert_eq!((hit.row, hit.score), (1, f32::MIN.into()));
    }
}

#[test]
fn a_damaged_row_and_a_bad_query_are_errors() {
    let (mut packed, _) = pack(4, 100, &large());
    let mut query = [1.0; 100];
    // The bias of row 1500 becomes minus infinity.
    packed[1501 * 54 - 2..][..2].copy_from_slice(&[0, 0xfc]);
    for executor in executors() {
        assert_eq!(
            best(4, &packed, &query, false, 1, executor).unwrap_err().to_string(),
            "row 1500 is without a finite range"
        );
    }
    query[3] = f32::NAN;
    assert!(
        best(4, &packed, &query, false, 1, Executor::new())
            .unwrap_err()
            .to_string()
            .starts_with("value 3 is NaN")
    );
}
