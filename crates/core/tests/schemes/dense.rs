use fewbits::Executor;
use fewbits::dense::{
    Matrix, add_gram, add_product, cholesky, cholesky_scratch_len, exp, transpose, transpose_rows,
};
use fewbits::ggml::{BlockType, Calibrated, Ggml};

use crate::executors;

fn noise(seed: u32, count: usize) -> Vec<f32> {
    let mut state = seed;
    let mut next = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 8) as f32 / 16_777_216.0 - 0.5
    };
    (0..count).map(|_| next() + next() + next()).collect()
}

fn all_executors() -> impl Iterator<Item = Executor> {
    executors().flat_map(|one| [one, one.parallel()])
}

/// XᵀX of inputs that have much in common, and those inputs, with a row for each.
fn statistics(size: usize, samples: usize) -> (Vec<f32>, Vec<f32>) {
    let common = noise(3, 8 * samples);
    let mut inputs = noise(4, size * samples);
    for (at, input) in inputs.iter_mut().enumerate() {
        *input = 0.3 * *input + common[at % common.len()];
    }
    let mut sums = vec![0.0; size * size];
    add_gram(Matrix::new(&inputs, samples).unwrap(), &mut sums, &mut inputs.clone(), Executor::new())
        .unwrap();
    (sums, inputs)
}

#[test]
fn a_product_adds_its_terms_in_order() {
    for (rows, terms, columns) in [(1, 1, 1), (5, 3, 17), (7, 257, 33), (200, 300, 50)] {
        let (left, right) = (noise(1, rows * terms), noise(2, terms * columns));
        let sum = |at: usize| {
            (0..terms)
                .fold(0.5, |sum, k| sum + left[at / columns * terms + k] * right[k * columns + at % columns])
        };
        let expected = Vec::from_iter((0..rows * columns).map(sum));
        for executor in all_executors() {
            let mut sums = vec![0.5; rows * columns];
            add_product(
                Matrix::new(&left, terms).unwrap(),
                Matrix::new(&right, columns).unwrap(),
                &mut sums,
                executor,
            )
            .unwrap();
            assert!(sums == expected, "{rows} x {terms} x {columns}, {executor:?}");
        }
    }
}

#[test]
fn a_part_of_a_matrix_is_transposed() {
    let values = noise(1, 40 * 50);
    let part = Matrix::new(&values, 50).unwrap().part(3..38, 5..41);
    for executor in all_executors() {
        let mut turned = vec![0.0; 35 * 36];
        transpose(part, &mut turned, executor).unwrap();
        assert!(
            turned.iter().enumerate().all(|(at, &value)| value == values[(3 + at % 35) * 50 + 5 + at / 35])
        );
    }
}

#[test]
fn rows_that_lie_apart_are_transposed_in_any_number_of_bands() {
    for (height, width) in [(1, 1), (16, 5000), (130, 777), (3000, 35), (40_000, 3)] {
        let owned: Vec<_> = (0..height).map(|row| noise(row as u32, width)).collect();
        let rows: Vec<&[f32]> = owned.iter().map(Vec::as_slice).collect();
        for executor in all_executors() {
            let mut turned = vec![0.0; height * width];
            transpose_rows(&rows, &mut turned, executor).unwrap();
            assert!(turned.iter().enumerate().all(|(at, &value)| value == rows[at % height][at / height]));
        }
    }
    assert!(transpose_rows(&[&[1.0, 2.0], &[3.0]], &mut [0.0; 4], Executor::new()).is_err());
}

#[test]
fn the_factor_gives_the_statistics_back() {
    const SIZE: usize = 300;
    let (sums, inputs) = statistics(SIZE, 400);
    let mut upper = sums.clone();
    cholesky(&mut upper, SIZE, &mut vec![0.0; cholesky_scratch_len(SIZE)], Executor::new().parallel())
        .unwrap();
    for (i, j) in (0..SIZE).flat_map(|i| (i..SIZE).step_by(7).map(move |j| (i, j))) {
        let dot: f32 = inputs[i * 400..][..400].iter().zip(&inputs[j * 400..]).map(|(a, b)| a * b).sum();
        let product: f32 = (0..=i).map(|k| upper[k * SIZE + i] * upper[k * SIZE + j]).sum();
        assert!(sums[i * SIZE + j] == dot && (product - dot).abs() < 1e-3, "{i}, {j}");
    }
}

#[test]
fn a_matrix_without_a_factor_is_refused() {
    for mut matrix in
        [[1.0, 1.0, 1.0, 1.0], [1.0, f32::NAN, 0.0, 1.0], [f32::INFINITY, 0.0, 0.0, 1.0], [0.0; 4]]
    {
        assert!(cholesky(&mut matrix, 2, &mut [0.0; 4], Executor::new()).is_err());
    }
}

#[test]
fn exponentials_are_as_close_as_stated() {
    let inputs = Vec::from_iter((-6990..7000).map(|step| step as f32 / 100.0));
    for executor in executors() {
        let mut values = inputs.clone();
        exp(&mut values, executor);
        for (&x, &value) in inputs.iter().zip(&values) {
            assert!((f64::from(value) / f64::from(x).exp() - 1.0).abs() < 2_f64.powi(-22), "{x}");
        }
        let mut ends = [f32::NAN, f32::NEG_INFINITY, -70.0, 0.0].repeat(5);
        exp(&mut ends, executor);
        assert_eq!(ends, [0.0, 0.0, 0.0, 1.0].repeat(5));
    }
}

#[test]
fn feedback_halves_the_error_of_the_outputs_in_every_type() {
    const COLUMNS: usize = 256;
    const SAMPLES: usize = 1024;
    let (mut upper, inputs) = statistics(COLUMNS, SAMPLES);
    cholesky(&mut upper, COLUMNS, &mut vec![0.0; cholesky_scratch_len(COLUMNS)], Executor::new()).unwrap();
    let order = Vec::from_iter(0..COLUMNS as u32);
    let gains = Vec::from_iter((0..COLUMNS).map(|column| 1.0 + (column % 3) as f32 / 8.0));
    let weights = noise(5, 100 * COLUMNS);
    let output_error = |stored: &[f32], gains: &[f32]| {
        let error = |(at, (stored, weight)): (usize, (&f32, &f32))| stored / gains[at % gains.len()] - weight;
        let errors = Vec::from_iter(stored.iter().zip(&weights).enumerate().map(error));
        let mut outputs = vec![0.0; 100 * SAMPLES];
        let (left, right) = (Matrix::new(&errors, COLUMNS).unwrap(), Matrix::new(&inputs, SAMPLES).unwrap());
        add_product(left, right, &mut outputs, Executor::new()).unwrap();
        outputs.iter().map(|output| output * output).sum::<f32>()
    };
    for block in BlockType::all() {
        let plain = Ggml::new(block);
        let mut packed = plain.quantize(&weights).unwrap();
        let before = output_error(&plain.dequantize(&packed).unwrap(), &[1.0]);
        let scheme = Calibrated::new(block, &order, &upper).unwrap().with_gains(&gains).unwrap();
        scheme.encode(&weights, &mut packed, &mut vec![0.0; scheme.scratch_len(100)]).unwrap();
        let after = output_error(&plain.dequantize(&packed).unwrap(), &gains);
        assert!(after < 0.5 * before, "{block:?}: {after} against {before}");
    }
}
