//! Random cases of ggml's blocks. Their bytes are compared with libggml's in `tests/interop`.

use fewbits::Executor;
use fewbits::ggml::{BlockType, Ggml};

use super::{Case, digested};
use crate::random::Random;

/// Rows, and the blocks in each: on both sides of a tile of sixteen groups, and of a decoder's run.
const SHAPES: [(usize, usize); 10] =
    [(1, 1), (1, 2), (3, 1), (1, 7), (2, 4), (3, 3), (5, 3), (1, 16), (1, 17), (3, 11)];

pub fn cases(executor: Executor) -> Vec<Case> {
    let mut random = Random::new(11);
    let mut cases = Vec::new();
    for block in BlockType::all() {
        // The last is large enough to be split over threads.
        let shapes = SHAPES.repeat(3).into_iter().chain([(87, 768 / block.values())]);
        for (index, (rows, blocks)) in shapes.enumerate() {
            let columns = blocks * block.values();
            // Twice with troublesome values, and then with ones like real weights.
            let values = if index < 2 * SHAPES.len() {
                random.values(rows * columns)
            } else {
                (0..rows * columns).map(|_| random.bell() * random.bell()).collect()
            };
            let importance: Vec<f32> = random.values(columns).into_iter().map(f32::abs).collect();
            let input = random.typed(&values);
            for (kind, importance) in [("random", None), ("with importance", Some(&importance))] {
                let group = format!("{} {kind}", format!("{block:?}").to_lowercase());
                cases.push(digested(group, format!("{index}: {rows} x {columns}"), |digest| {
                    let mut scheme = Ggml::new(block).with_executor(executor);
                    if let Some(importance) = importance {
                        scheme = scheme.with_importance(importance)?;
                    }
                    let outcome = with_input!(&input, values => scheme.quantize(values));
                    if let Some(packed) = digest.unless_refused(outcome) {
                        digest.add(&packed);
                        digest.add(&scheme.dequantize(&packed)?);
                    }
                    Ok(())
                }));
            }
        }
    }
    cases
}
