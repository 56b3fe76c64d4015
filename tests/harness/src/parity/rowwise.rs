//! The schemes that pack rows: Caffe2's, and FBGEMM's embedding tables.

use anyhow::{Result, bail, ensure};
use fewbits::Executor;
use fewbits::embedding::Embedding;
use fewbits::rowwise::{Noise, Rounding, Rowwise};

use super::vectors::Vector;
use super::{Case, digested, shapes};
use crate::random::Random;

pub fn check_rowwise(vector: &Vector<'_>, executor: Executor) -> Result<()> {
    let rows: usize = vector.parameter("rows")?;
    let columns: usize = vector.parameter("cols")?;
    let scheme = Rowwise::new(vector.parameter("bits")?, columns)?.with_executor(executor);
    let values = vector.field::<f32>("input")?;
    ensure!(values.len() == rows * columns, "input does not have rows × cols values");
    let packed = match vector.parameter::<String>("rounding")?.as_str() {
        "nearest" => scheme.quantize(&values, Rounding::Nearest)?,
        "stochastic" => scheme.quantize(&values, Rounding::Given(&vector.field("random")?))?,
        other => bail!("unknown rounding \"{other}\""),
    };
    vector.expect("packed", &packed)?;
    vector.expect("decoded", &scheme.dequantize(&packed)?)
}

pub fn check_embedding(vector: &Vector<'_>, executor: Executor) -> Result<()> {
    ensure!(vector.parameter::<String>("kind")? == "rowwise", "unknown kind");
    let [_, columns] = vector.matrix_shape("x")?;
    let scheme = Embedding::new(vector.parameter("bits")?, columns)?.with_executor(executor);
    let packed = scheme.quantize(&vector.field::<f32>("x")?)?;
    vector.expect("packed", &packed)?;
    vector.expect("y", &scheme.dequantize(&packed)?)
}

pub fn cases(executor: Executor) -> Vec<Case> {
    let mut random = Random::new(4);
    let mut cases = Vec::new();
    for bits in [1, 2, 4, 8] {
        for (rows, columns) in shapes(8 / bits as usize) {
            let values = random.values(rows * columns);
            let name = format!("{bits} bits, {rows} x {columns}");
            // Mostly in range; the others are the caller's mistake, which must still give the same codes.
            let given: Vec<f32> = values
                .iter()
                .map(|_| [random.bell().abs() * 0.3, f32::NAN][usize::from(random.below(50) == 0)])
                .collect();
            // The stream's index passes 2^32 within the matrix.
            let noise = Noise::new(random.bits(), 1).skip((1 << 32) - random.below(rows * columns) as u64);
            let input = random.typed(&values);
            cases.push(digested("rowwise random", name.clone(), |digest| {
                let scheme = Rowwise::new(bits, columns)?.with_executor(executor);
                for rounding in [Rounding::Nearest, Rounding::Given(&given), Rounding::Seeded(noise)] {
                    let outcome = with_input!(&input, values => scheme.quantize(values, rounding));
                    if let Some(packed) = digest.unless_refused(outcome) {
                        digest.add(&packed);
                        digest.add(&scheme.dequantize(&packed)?);
                    }
                }
                Ok(())
            }));
            let Ok(scheme) = Embedding::new(bits, columns).map(|scheme| scheme.with_executor(executor))
            else {
                continue;
            };
            let indices: Vec<usize> = (0..5).map(|_| random.below(rows)).collect();
            cases.push(digested("embedding random", name, |digest| {
                let outcome = with_input!(&input, values => scheme.quantize(values));
                if let Some(packed) = digest.unless_refused(outcome) {
                    let mut found = vec![0.0; indices.len() * columns];
                    scheme.look_up(&packed, &indices, &mut found)?;
                    digest.add(&packed);
                    digest.add(&[scheme.dequantize(&packed)?, found].concat());
                }
                Ok(())
            }));
        }
    }
    cases
}
