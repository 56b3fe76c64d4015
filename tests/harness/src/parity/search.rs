//! Random searches of packed rows. The scalar backend decodes every row, so the others must rule out none that counts.

use fewbits::Executor;
use fewbits::embedding::Embedding;
use fewbits::feedback::Feedback;
use fewbits::search::{Hit, Metric, Search};

use super::{Case, Digest, digested};
use crate::random::Random;

const ROWS: usize = 90;

pub fn cases(executor: Executor) -> Vec<Case> {
    let mut random = Random::new(18);
    let mut cases = Vec::new();
    for bits in [1, 2, 4, 8] {
        for columns in [4, 60, 64, 68, 128, 132, 256, 384, 512, 516] {
            let values: Vec<f32> = (0..ROWS * columns).map(|_| random.bell()).collect();
            let query = random.values(columns);
            cases.push(digested("search random", format!("{bits} bits, {columns} columns"), |digest| {
                if bits > 1 {
                    let scheme = Embedding::new(bits, columns)?.with_executor(executor);
                    return both_metrics(
                        Search::of_embedding(scheme, &scheme.quantize(&values)?)?,
                        &query,
                        digest,
                    );
                }
                let scheme = Feedback::new(bits, columns)?.with_executor(executor);
                let mut packed = vec![0; ROWS * scheme.column_len()];
                scheme.encode(&values, None, &mut packed)?;
                both_metrics(Search::of_one_bit(scheme, &packed)?, &query, digest)
            }));
        }
    }
    cases
}

fn both_metrics(search: Search<'_>, query: &[f32], digest: &mut Digest) -> anyhow::Result<()> {
    let (mut scratch, mut lengths) = (vec![0.0; search.scratch_len()], [0.0; ROWS]);
    search.lengths(&mut scratch, &mut lengths)?;
    for metric in [Metric::Dot, Metric::Cosine(&lengths)] {
        for hit in search.best(query, metric, &mut scratch, &mut [Hit::default(); 5])? {
            digest.add(&[hit.row as f64, hit.score]);
        }
    }
    Ok(())
}
