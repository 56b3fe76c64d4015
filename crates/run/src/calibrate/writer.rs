//! Rounds the matrices of each output, and writes them with the vectors that their gains change.

use std::collections::BTreeSet;

use fewbits::Distortion;
use fewbits_model::{PlanSet, Result, Slot};

use super::gains::{Columns, input_gains, output_gains};
use super::rounder::Rounder;
use super::statistics::{Factor, Factors};
use crate::cost;
use crate::net::{Block, Head, Norm, Runner, Tensor};
use crate::session::Port;

pub(super) struct Writer<'a> {
    port: &'a Port,
    set: &'a PlanSet,
    outputs: usize,
    measures: bool,
    /// The tensors that the ordinary job is to leave out.
    pub written: Vec<(Slot, Option<Distortion>)>,
    /// The matrices that it is to round, for want of statistics.
    pub fallen_back: BTreeSet<String>,
}

/// One matrix of one output.
struct Target<'a> {
    slot: Slot,
    rounder: Rounder<'a>,
    distortion: Distortion,
}

impl<'a> Writer<'a> {
    pub fn new(port: &'a Port, set: &'a PlanSet, outputs: usize, measures: bool) -> Self {
        Self { port, set, outputs, measures, written: Vec::new(), fallen_back: BTreeSet::new() }
    }

    pub async fn block(&mut self, block: &Block, factors: &Factors) -> Result<()> {
        let inputs = || block.inputs.iter().map(|input| &input.weight);
        let last = &block.output.weight;
        let feeds = block.feeds();
        let input_gains = input_gains(block, factors);
        let output_gains = output_gains(block, factors);

        let norm = Vec::from_iter(block.norm.iter().flat_map(Norm::tensors));
        for output in 0..self.outputs {
            // Gains need all that they touch to be written here. What is kept as it is would not make up for them.
            let biases = block.inputs.iter().flat_map(|input| &input.bias);
            let has_inputs =
                input_gains.is_some() && self.rounds_all(output, inputs()) && self.stores_all(output, biases);
            let input_gains = input_gains
                .as_deref()
                .filter(|_| has_inputs && !norm.is_empty() && self.stores_all(output, norm.clone()));
            let output_gains =
                output_gains.as_deref().filter(|_| has_inputs && self.rounds_all(output, [last]));

            let mut divisors = vec![1.0; block.projected_features()];
            for (&feed, &gain) in feeds.iter().flatten().zip(output_gains.unwrap_or_default()) {
                divisors[feed] = gain;
            }
            for (input, rows) in block.placed_inputs() {
                self.matrix(
                    output,
                    &input.weight,
                    factors.normed.as_ref(),
                    input_gains,
                    &divisors[rows.clone()],
                )
                .await?;
                if output_gains.is_some() {
                    self.vectors(output, &input.bias, &divisors[rows]);
                }
            }
            self.matrix(output, last, factors.mixed.as_ref(), output_gains, &vec![1.0; last.rows]).await?;
            if let Some(gains) = input_gains {
                self.vectors(output, norm.clone(), gains);
            }
        }
        Ok(())
    }

    pub async fn head(&mut self, runner: &Runner, head: &Head, factor: Option<&Factor>) -> Result<()> {
        let table = &head.table.weight;
        let mut gains = None;
        // Nothing could make up for them in the embedding.
        if let Some(factor) = factor.filter(|_| !head.is_tied) {
            let mut columns = Columns::new(table.columns);
            for rows in table.slabs() {
                columns.add(&runner.slab(self.port, rows).await?.weight);
            }
            gains = Some(columns.gains(factor, None));
        }
        let mut targets = Vec::new();
        for output in 0..self.outputs {
            let can_fold = self.rounds_all(output, [table]) && self.stores_all(output, head.norm.tensors());
            let gains = gains.as_deref().filter(|_| can_fold);
            targets.extend(self.target(output, table, factor, gains));
            if let Some(gains) = gains {
                self.vectors(output, head.norm.tensors(), gains);
            }
        }
        for rows in table.slabs().filter(|_| factor.is_some()) {
            let slab = runner.slab(self.port, rows.clone()).await?.weight;
            for target in &mut targets {
                self.rows(target, table, rows.start, &slab.values, &vec![1.0; rows.len()]).await?;
            }
        }
        targets.into_iter().for_each(|target| self.finish(target));
        Ok(())
    }

    /// Each row is stored over its divisor.
    async fn matrix(
        &mut self,
        output: usize,
        matrix: &Tensor,
        factor: Option<&Factor>,
        gains: Option<&[f32]>,
        divisors: &[f32],
    ) -> Result<()> {
        let Some(mut target) = self.target(output, matrix, factor, gains) else { return Ok(()) };
        for rows in matrix.slabs() {
            self.rows(&mut target, matrix, rows.start, matrix.of_rows(rows.clone()), &divisors[rows]).await?;
        }
        self.finish(target);
        Ok(())
    }

    /// None for a matrix that is left to the ordinary job.
    fn target<'t>(
        &mut self,
        output: usize,
        matrix: &Tensor,
        factor: Option<&'t Factor>,
        gains: Option<&'t [f32]>,
    ) -> Option<Target<'t>> {
        let slot = self.slot(output, matrix)?;
        let block = slot.block()?;
        if factor.is_none() {
            self.fallen_back.insert(matrix.name.clone());
        }
        let rounder = Rounder { block, factor: factor?, gains, executor: self.port.executor };
        Some(Target { slot, rounder, distortion: Distortion::default() })
    }

    /// `values` are those of `matrix`, from the row `first` on.
    async fn rows(
        &self,
        target: &mut Target<'_>,
        matrix: &Tensor,
        first: usize,
        values: &[f32],
        divisors: &[f32],
    ) -> Result<()> {
        let Target { slot, rounder, distortion } = target;
        let mut divided = values.to_vec();
        scale_rows(&mut divided, divisors, |value, divisor| value / divisor);
        let packed = rounder.encode(&divided).map_err(|error| error.in_tensor(&matrix.name))?;
        drop(divided);
        if self.measures {
            let mut decoded = rounder.decode(&packed);
            scale_rows(&mut decoded, divisors, |value, divisor| value * divisor);
            *distortion += Distortion::between(values, &decoded, rounder.executor).expect("they are as many");
        }
        let row_bytes = packed.len() / divisors.len();
        self.port.write(slot.extent(first as u64 * row_bytes as u64, packed.len()), packed);
        self.port.spend(cost::rounding(divisors.len(), matrix.columns)).await;
        Ok(())
    }

    fn finish(&mut self, Target { slot, distortion, .. }: Target<'_>) {
        self.written.push((slot, self.measures.then_some(distortion)));
    }

    fn vectors<'t>(
        &mut self,
        output: usize,
        vectors: impl IntoIterator<Item = &'t Tensor>,
        divisors: &[f32],
    ) {
        for vector in vectors {
            let slot = self.slot(output, vector).expect("gains are only used where it has one");
            let values = vector.values.iter().zip(divisors).map(|(value, divisor)| value / divisor);
            let bytes = Vec::from_iter(values.flat_map(f32::to_le_bytes));
            self.port.write(slot.extent(0, bytes.len()), bytes);
            self.written.push((slot, None));
        }
    }

    fn slot(&self, output: usize, tensor: &Tensor) -> Option<Slot> {
        self.set.slots(&tensor.name)[output]
    }

    fn rounds_all<'t>(&self, output: usize, matrices: impl IntoIterator<Item = &'t Tensor>) -> bool {
        matrices
            .into_iter()
            .all(|matrix| self.slot(output, matrix).is_some_and(|slot| slot.block().is_some()))
    }

    fn stores_all<'t>(&self, output: usize, vectors: impl IntoIterator<Item = &'t Tensor>) -> bool {
        vectors.into_iter().all(|vector| self.slot(output, vector).is_some_and(|slot| slot.block().is_none()))
    }
}

fn scale_rows(values: &mut [f32], of_rows: &[f32], scale: impl Fn(f32, f32) -> f32) {
    for (row, &operand) in values.chunks_exact_mut(values.len() / of_rows.len()).zip(of_rows) {
        row.iter_mut().for_each(|value| *value = scale(*value, operand));
    }
}
