//! Random cases of ONNX Runtime's blocks, and whole files in ONNX.

use fewbits::nbits::{Columns, NBits};
use fewbits::{Executor, f16};
use fewbits_model::{Format, Model, Plan, Recipe, RunOptions};
use fewbits_tiny::onnx::Onnx;

use super::{Case, Digest, digested, shapes};
use crate::random::{Input, Random};

pub fn cases(executor: Executor) -> Vec<Case> {
    let mut random = Random::new(17);
    let mut cases = Vec::new();
    for (index, (rows, columns)) in shapes(2).into_iter().enumerate() {
        let values = random.values(rows * columns);
        let input = random.typed(&values);
        let name = || format!("{rows} x {columns}");
        for bits in [4, 8] {
            let block_size = 16 << (index % 5);
            cases.push(digested(format!("nbits{bits} random"), name(), |digest| {
                let kernel = Columns::new(columns)?.with_executor(executor);
                let (mut sums, mut factors) = (vec![0.0; columns], vec![f16::ZERO; columns]);
                with_input!(&input, values => kernel.add_squares(values, &mut sums))?;
                kernel.balance(&sums, block_size, &mut factors)?;
                let scheme = NBits::new(bits, block_size, columns)?.with_executor(executor);
                blocks(
                    if bits == 4 && index % 2 == 0 { scheme.with_factors(&factors)? } else { scheme },
                    [rows, columns],
                    &input,
                    digest,
                )
            }));
        }
        cases.push(digested("int8 by columns random", name(), |digest| {
            by_columns(Columns::new(columns)?.with_executor(executor), [rows, columns], &input, digest)
        }));
    }
    cases.extend(files(executor));
    cases
}

fn blocks(
    scheme: NBits<'_>,
    [rows, columns]: [usize; 2],
    input: &Input,
    digest: &mut Digest,
) -> anyhow::Result<()> {
    let mut codes = vec![0; rows * scheme.codes_len()];
    let mut scales = vec![f16::ZERO; rows * scheme.scales_len()];
    let mut zeros = vec![0; rows * scheme.zeros_len()];
    if digest
        .unless_refused(
            with_input!(input, values => scheme.encode(values, &mut codes, &mut scales, &mut zeros)),
        )
        .is_some()
    {
        let mut decoded = vec![0.0; rows * columns];
        scheme.decode(&codes, &scales, &zeros, &mut decoded)?;
        digest.add(&[codes, zeros].concat());
        digest.add(&scales);
        digest.add(&decoded);
    }
    Ok(())
}

fn by_columns(
    kernel: Columns,
    [rows, columns]: [usize; 2],
    input: &Input,
    digest: &mut Digest,
) -> anyhow::Result<()> {
    let (mut peaks, mut scales) = (vec![0.0; columns], vec![f16::ZERO; columns]);
    with_input!(input, values => kernel.raise_peaks(values, &mut peaks))?;
    if digest.unless_refused(kernel.scales_for(&peaks, &mut scales)).is_some() {
        let (mut codes, mut decoded) = (vec![0; rows * columns], vec![0.0; rows * columns]);
        with_input!(input, values => kernel.encode(values, &scales, &mut codes))?;
        kernel.decode(&codes, &scales, &mut decoded)?;
        digest.add(&codes);
        digest.add(&decoded);
    }
    Ok(())
}

fn files(executor: Executor) -> impl Iterator<Item = Case> {
    let source = Onnx::of_each_kind(160).bytes();
    let options = RunOptions::new().executor(executor).measure(true).chunk_values(100_000);
    Format::Onnx.schemes().map(move |scheme| {
        digested("onnx files", scheme.name().to_owned(), |digest| {
            let plan = Plan::quantize(
                &Model::from_bytes("model.onnx", &source)?,
                &Recipe::new().scheme(scheme.name()),
            )?;
            let (output, report) = plan.run_in_memory(&[&source], options)?;
            digest.add(&output);
            digest.add(&serde_json::to_vec(&report)?);
            Ok(())
        })
    })
}
