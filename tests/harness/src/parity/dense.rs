//! Random cases of the kernels on plain floats, and of the rounding that rests on them.

use fewbits::Executor;
use fewbits::dense::{Matrix, add_gram, add_product, cholesky, cholesky_scratch_len, exp};
use fewbits::ggml::{BlockType, Calibrated, Ggml};
use fewbits::low_rank::LowRank;

use super::{Case, digested};
use crate::random::Random;

/// Rows, terms and columns: on both sides of a tile, a panel, a stretch and a piece.
const SHAPES: [(usize, usize, usize); 6] =
    [(1, 1, 1), (5, 7, 15), (6, 16, 16), (7, 255, 17), (13, 257, 47), (200, 64, 130)];

const COLUMNS: usize = 256;
const SAMPLES: usize = 300;
/// More than one band.
const ROWS: usize = 101;

fn bells(random: &mut Random, count: usize) -> Vec<f32> {
    (0..count).map(|_| random.bell() * random.bell()).collect()
}

pub fn cases(executor: Executor) -> Vec<Case> {
    let mut random = Random::new(23);
    let mut cases = Vec::new();
    for (rows, terms, columns) in SHAPES {
        let [left, right, start] =
            [rows * terms, terms * columns, rows * columns].map(|count| bells(&mut random, count));
        let name = format!("{rows} x {terms} x {columns}");
        cases.push(digested("dense random", name.clone(), |digest| {
            let mut sums = start.clone();
            add_product(Matrix::new(&left, terms)?, Matrix::new(&right, columns)?, &mut sums, executor)?;
            digest.add(&sums);
            exp(&mut sums, executor);
            digest.add(&sums);
            Ok(())
        }));
        cases.push(digested("low rank random", name, |digest| {
            let mut values = start.clone();
            LowRank::new(&right, terms, 0.3)?.with_executor(executor).add_to(&left, &mut values)?;
            digest.add(&values);
            Ok(())
        }));
    }

    let inputs = bells(&mut random, COLUMNS * SAMPLES);
    let mut factor = vec![0.0; COLUMNS * COLUMNS];
    cases.push(digested("dense random", "XᵀX and its factor".to_owned(), |digest| {
        add_gram(Matrix::new(&inputs, SAMPLES)?, &mut factor, &mut inputs.clone(), executor)?;
        cholesky(&mut factor, COLUMNS, &mut vec![0.0; cholesky_scratch_len(COLUMNS)], executor)?;
        factor.chunks(COLUMNS).enumerate().for_each(|(row, values)| digest.add(&values[row..]));
        Ok(())
    }));

    let order = Vec::from_iter((0..COLUMNS as u32).map(|place| place * 77 % COLUMNS as u32));
    let gains = Vec::from_iter((0..COLUMNS).map(|_| 0.25 + random.bell().abs()));
    for block in BlockType::all() {
        for (kind, values) in
            [("weights", bells(&mut random, ROWS * COLUMNS)), ("trouble", random.values(3 * COLUMNS))]
        {
            cases.push(digested("calibrated random", format!("{block:?}, {kind}"), |digest| {
                let scheme =
                    Calibrated::new(block, &order, &factor)?.with_gains(&gains)?.with_executor(executor);
                let mut packed = vec![0; Ggml::new(block).packed_len(values.len())];
                let outcome = scheme.encode(
                    &values,
                    &mut packed,
                    &mut vec![0.0; scheme.scratch_len(values.len() / COLUMNS)],
                );
                if digest.unless_refused(outcome).is_some() {
                    digest.add(&packed);
                }
                Ok(())
            }));
        }
    }
    cases
}
