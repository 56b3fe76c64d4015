//! Column quantization with error feedback.

use anyhow::{Result, bail, ensure};
use bytemuck::Pod;
use fewbits::feedback::{Feedback, Rule, SumOrder, Threshold};
use fewbits::{Executor, Float, Real, bf16, f16};

use super::vectors::Vector;
use super::{Case, Digest, digested, shapes};
use crate::random::Random;

pub fn check(vector: &Vector<'_>, executor: Executor) -> Result<()> {
    match vector.parameter::<String>("dtype")?.as_str() {
        "f32" => check_as::<f32>(vector, executor),
        "f64" => check_as::<f64>(vector, executor),
        other => bail!("unknown dtype \"{other}\""),
    }
}

fn check_as<R: Real + Pod>(vector: &Vector<'_>, executor: Executor) -> Result<()> {
    let rule = match vector.parameter::<String>("rule")?.as_str() {
        "mean5" => Rule::Mean5,
        "rms4" => Rule::Rms4,
        other => bail!("unknown rule \"{other}\""),
    };
    let threshold = if vector.parameter("zero_threshold")? { Threshold::Zero } else { Threshold::Mean };
    let length: usize = vector.parameter("rows")?;
    let columns: usize = vector.parameter("cols")?;
    let scheme = Feedback::<R>::new(vector.parameter("bits")?, length)?
        .with_rule(rule)
        .with_threshold(threshold)
        .with_executor(executor);
    let inputs = vector.field::<R>("input")?;
    let count = length * columns;
    ensure!(
        count > 0 && inputs.len() == vector.parameter::<usize>("steps")? * count,
        "input has the wrong size"
    );
    let ranges = vector.parameter::<bool>("given_range")?.then(|| vector.field::<R>("range")).transpose()?;
    let step_len = columns * scheme.column_len();

    // Every step's packed bytes and residual.
    let run = |order| -> Result<(Vec<u8>, Vec<R>)> {
        let scheme = scheme.with_sum_order(order);
        let mut residual = vector.field("residual_in").unwrap_or_else(|_| vec![R::default(); count]);
        let mut packed = vec![0xaa; inputs.len() / count * step_len];
        let mut residuals = Vec::new();
        for (input, packed) in inputs.chunks(count).zip(packed.chunks_mut(step_len)) {
            match &ranges {
                Some(ranges) => {
                    scheme.encode_in_ranges(input, ranges.as_chunks().0, Some(&mut residual), packed)?
                }
                None => scheme.encode(input, Some(&mut residual), packed)?,
            }
            residuals.extend(&residual);
        }
        Ok((packed, residuals))
    };
    if ranges.is_none() {
        let (packed, residuals) = run(SumOrder::Lane16)?;
        vector.expect("lane16_packed", &packed)?;
        vector.expect("lane16_residual", &residuals[residuals.len() - count..])?;
    }
    let (packed, residuals) = run(SumOrder::Sequential)?;
    vector.expect("packed", &packed)?;
    vector.expect("residual", &residuals)?;

    let mut values = inputs[..count].to_vec();
    for step in packed.chunks(step_len) {
        scheme.decode_add(step, &mut values)?;
    }
    vector.expect("accumulated", &values)?;
    scheme.decode(&packed[packed.len() - step_len..], &mut values)?;
    vector.expect("decoded", &values)
}

pub fn cases(executor: Executor) -> Vec<Case> {
    let mut random = Random::new(6);
    let mut cases = Vec::new();
    for word in [32, 64] {
        for bits in [1, 2, 4, 8, 16, 32, 64].into_iter().filter(|&bits| bits <= word) {
            for (columns, length) in shapes((word / bits) as usize) {
                let values = random.values(columns * length);
                let name = format!("f{word}, {bits} bits, {columns} x {length}");
                cases.push(digested("feedback random", name, |digest| {
                    let case = Steps { bits, length, options: random.below(16), executor };
                    match (word, random.below(4)) {
                        // The division fills the bits that an `f32` lacks.
                        (64, _) => case.run(&converted(&values, |x| f64::from(x) / 0.999), digest),
                        (_, 0) => case.run(&converted(&values, f16::from_f32), digest),
                        (_, 1) => case.run(&converted(&values, bf16::from_f32), digest),
                        _ => case.run(&values, digest),
                    }
                }));
            }
        }
    }
    cases
}

fn converted<T>(values: &[f32], convert: fn(f32) -> T) -> Vec<T> {
    values.iter().copied().map(convert).collect()
}

struct Steps {
    bits: u32,
    length: usize,
    /// Below 16. Bit 0 chooses the threshold and bit 1 the rule, and from 12 on the sums are sequential.
    options: usize,
    executor: Executor,
}

impl Steps {
    fn run<T: Float<Wide: Pod>>(&self, input: &[T], digest: &mut Digest) -> Result<()> {
        let scheme = Feedback::new(self.bits, self.length)?
            .with_threshold([Threshold::Mean, Threshold::Zero][self.options & 1])
            .with_rule([Rule::Mean5, Rule::Rms4][(self.options >> 1) & 1])
            .with_sum_order([SumOrder::Lane16, SumOrder::Sequential][usize::from(self.options >= 12)])
            .with_executor(self.executor);
        let mut packed = vec![0xaa; input.len() / self.length * scheme.column_len()];
        let mut residual = vec![T::Wide::default(); input.len()];
        let mut total = residual.clone();
        for step in 0..3 {
            let outcome = scheme.encode(input, (step > 0).then_some(&mut residual[..]), &mut packed);
            if digest.unless_refused(outcome).is_none() {
                break;
            }
            if step == 0 {
                scheme.decode(&packed, &mut total)?
            } else {
                scheme.decode_add(&packed, &mut total)?
            }
            digest.add(&packed);
            digest.add(&residual);
            digest.add(&total);
        }
        Ok(())
    }
}
