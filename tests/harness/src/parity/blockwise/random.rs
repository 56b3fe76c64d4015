//! Random cases for the blockwise kernels.

use anyhow::{Result, bail};
use fewbits::blockwise::{Blockwise, Codebook, Mean, Nested, Sign};
use fewbits::{Distortion, Element, Error, Executor, bf16, f16};

use crate::parity::{Case, Digest, digested};
use crate::random::Random;

/// Sizes around one and two vectors, upstream's sizes, and some that fit nothing.
const BLOCK_SIZES: [usize; 16] = [1, 2, 7, 14, 15, 16, 17, 18, 32, 34, 64, 100, 256, 1022, 1026, 4096];

/// Long enough to be split over threads.
const LONG: usize = (1 << 17) + 33;

fn codebooks() -> Vec<(&'static str, &'static str, Codebook)> {
    let mut random = Random::new(1);
    let mut quantile = |centre: f32| Codebook::quantile(&mut [0.0; 5000].map(|_| centre + random.bell()));
    let tables = [
        ("dynamic", Ok(Codebook::dynamic(Sign::Signed))),
        ("dynamic unsigned", Ok(Codebook::dynamic(Sign::Unsigned))),
        ("linear", Codebook::linear(Sign::Signed, 8)),
        ("linear 3 bits", Codebook::linear(Sign::Signed, 3)),
        ("fp8 e5m2", Codebook::fp8(Sign::Signed, 5)),
        ("fp8 ue7m1", Codebook::fp8(Sign::Unsigned, 7)),
        ("quantile", quantile(0.0)),
        ("crowded quantile", quantile(500.0)),
        ("past both ends", Codebook::new(&[-3.0, -1.5, -0.5, 0.25, 0.75, 1.25, 1.5])),
        ("repeats", Codebook::new(&[-1.0, -1.0, -1.0, 0.5, 0.5, 0.5, 0.5, 1.0, 1.0])),
    ];
    let eight = tables.map(|(name, table)| ("blockwise8", name, table.expect("a valid table")));
    [("nf4", "nf4", Codebook::nf4()), ("fp4", "fp4", Codebook::fp4())].into_iter().chain(eight).collect()
}

/// Both sides of every vector boundary in a block, of the block itself, and of the kernel's spans.
fn lengths(block_size: usize) -> Vec<usize> {
    let edges =
        [1, 4, 8, 16, 32, 48, 64, 1024, 2048, block_size, block_size + 16, 2 * block_size, 3 * block_size];
    let mut lengths: Vec<usize> = edges.into_iter().flat_map(|edge| [edge - 1, edge, edge + 1]).collect();
    lengths.sort_unstable();
    lengths.dedup();
    lengths
}

pub fn cases(executor: Executor) -> Vec<Case> {
    let mut random = Random::new(2);
    let mut cases = Vec::new();
    for (scheme, table, codebook) in codebooks() {
        let mut case = |name: String, run: &mut dyn FnMut(&mut Digest) -> Result<()>| {
            cases.push(digested(format!("{scheme} random"), format!("{table}, {name}"), run));
        };
        for block_size in BLOCK_SIZES {
            let Ok(blockwise) = Blockwise::new(&codebook, block_size) else { continue };
            let blockwise = blockwise.with_executor(executor);
            let long = [100, 4096].contains(&block_size).then_some(LONG);
            for length in lengths(block_size).into_iter().chain(long) {
                let values = random.values(length);
                let input = random.typed(&values);
                case(
                    format!("block {block_size}, {length} values"),
                    &mut |digest| with_input!(&input, values => round_trip(&blockwise, values, executor, digest)),
                );
            }
        }
        let whole = Blockwise::new(&codebook, 1 << 20).expect("an even size").with_executor(executor);
        let pairs = Blockwise::new(&codebook, 2).expect("an even size").with_executor(executor);
        case("near thresholds".to_owned(), &mut |digest| {
            // Short inputs and long ones are searched in different ways.
            let values = near_thresholds(&codebook);
            let short = values.chunks(500).map(|piece| [piece, &[1.0]].concat());
            for values in short.chain([values.repeat(20)]) {
                round_trip(&whole, &values, executor, digest)?;
            }
            Ok(())
        });
        case("every f16".to_owned(), &mut |digest| {
            let values: Vec<f16> =
                (0..=u16::MAX).map(f16::from_bits).filter(|value| value.is_finite()).collect();
            round_trip(&pairs, &values, executor, digest)
        });
        case("not finite".to_owned(), &mut |digest| non_finite(&codebook, executor, digest));
    }
    cases
}

/// Each midpoint of two entries with its neighbouring floats, and a 1 that makes the scale 1.
fn near_thresholds(codebook: &Codebook) -> Vec<f32> {
    let mut entries = codebook.entries().to_vec();
    entries.sort_by(f32::total_cmp);
    let midpoints = entries.windows(2).map(|pair| (pair[0] + pair[1]) * 0.5).chain([0.0, -0.0, -1.0, 1.0]);
    let near = midpoints.flat_map(|midpoint| [midpoint.next_down(), midpoint, midpoint.next_up()]);
    near.filter(|value| value.abs() <= 1.0).collect()
}

fn round_trip<T: Element>(
    blockwise: &Blockwise<'_>,
    values: &[T],
    executor: Executor,
    digest: &mut Digest,
) -> Result<()> {
    let packed = blockwise.quantize(values)?;
    let decoded = blockwise.dequantize(&packed)?;
    digest.add(packed.codes());
    digest.add(packed.absmax());
    digest.add(&decoded);

    let mut absmax = vec![0.0; packed.absmax().len()];
    blockwise.absmax(values, &mut absmax)?;
    digest.add(&absmax);

    let nested = Nested::new(256)?.with_executor(executor);
    let offset = Mean::of(&absmax);
    let mut codes = vec![0; absmax.len()];
    let mut group_absmax = vec![0.0; nested.group_absmax_len(absmax.len())];
    nested.encode(&mut absmax, offset, &mut codes, &mut group_absmax)?;
    digest.add(&codes);
    digest.add(&group_absmax);

    let error = Distortion::between(values, &decoded, executor)?;
    digest.add(&[error.rmse(), f64::from(error.max_error()), error.snr_db()]);
    Ok(())
}

/// A bad value in each lane of each type, in a whole block and in a short one, must be found and named.
fn non_finite(codebook: &Codebook, executor: Executor, digest: &mut Digest) -> Result<()> {
    let blockwise = Blockwise::new(codebook, 32)?.with_executor(executor);
    for bad in [f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        for position in 0..55 {
            let mut values = [0.5; 55];
            values[position] = bad;
            let outcomes = [
                blockwise.quantize(&values),
                blockwise.quantize(&values.map(f16::from_f32)),
                blockwise.quantize(&values.map(bf16::from_f32)),
            ];
            for outcome in outcomes {
                match outcome {
                    Err(Error::NonFinite { index, .. }) if index == position => digest.add(&[index as u64]),
                    other => bail!("{bad} at {position} gave {other:?}"),
                }
            }
        }
    }
    Ok(())
}
