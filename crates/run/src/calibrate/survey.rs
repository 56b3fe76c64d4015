//! Measures what the rounding of each matrix costs, with forward passes alone.
//!
//! To run the rest of the model once for each matrix would take too long. So matrices share *streams*: copies of a few
//! windows' residuals, each of which collects the errors of a group of them.
//!
//! ```text
//! for each block:
//!     round each matrix to IQ4_NL, with statistics from other windows
//!     find what that alone changes in the block's update, and add the change to its group's stream
//!     take all streams through the exact block
//! compare each stream's predictions with the exact ones
//! share its divergence among its matrices, by the size of their changes against the residual
//! ```
//!
//! Groups go by depth. Each embedding and the last block are groups by themselves, and the head is measured directly.
//! Errors at a window's first token have two groups of their own, since attention rests on that token and carries them
//! to every other: one for the blocks in which its values grow huge, and one for the rest.

use std::ops::Range;

use fewbits::ggml::{BlockType, Ggml};
use fewbits_model::{Result, Sensitivities};

use super::gains::{gains, input_gains, output_gains};
use super::rounder::Rounder;
use super::statistics::{Factor, Factors, factor_of_head};
use crate::cost;
use crate::net::{Activations, Block, Linear, Outline, Runner, State, Tensor};
use crate::session::Port;
use crate::tally::Tally;
use crate::text::Windows;

const TYPE: BlockType = BlockType::IQ4_NL;
const WINDOWS: usize = 8;
/// One in so many windows is a probe, and the others give the statistics.
const PROBE_PERIOD: usize = 4;
const DEPTHS: usize = 4;
/// Below this a measurement is rounding noise, of either sign. A matrix that costs nothing would get no spare bytes.
const LEAST_DIVERGENCE: f64 = 1e-7;
/// How many times the mean square of a typical token a huge one has, and of itself before.
const HUGE: f32 = 25.0;

#[derive(Clone, Copy, PartialEq)]
enum Group {
    Embedding,
    FirstToken { grows_huge: bool },
    Depth(usize),
    LastBlock,
}

struct Stream {
    group: Group,
    /// One for each probe.
    states: Vec<State>,
    /// Its matrices, each with the squares of its changes over those of the residual.
    shares: Vec<(String, f64)>,
}

pub(super) struct Survey<'a> {
    port: &'a Port,
    runner: &'a Runner,
    /// The probes in the source.
    exact: Vec<State>,
    streams: Vec<Stream>,
}

/// The windows that give the statistics, and the probes.
fn windows_of(text: &Windows) -> [Windows; 2] {
    let windows = text.halves(WINDOWS);
    [false, true].map(|probes| windows.filtered(|index| (index % PROBE_PERIOD == 1) == probes))
}

impl<'a> Survey<'a> {
    /// Gives none if the model's values are not finite.
    pub async fn run(port: &'a Port, runner: &'a Runner, text: &Windows) -> Result<Option<Sensitivities>> {
        let outline = &runner.outline;
        let [fitting, probes] = windows_of(text);
        let mut states = runner.embed(port, &fitting, |_, _| {}).await?;
        let exact = runner.embed(port, &probes, |_, _| {}).await?;
        let mut survey = Self { port, runner, exact, streams: Vec::new() };
        for Tensor { name, .. } in outline.tables() {
            let round = |table: &Tensor, row: &mut [f32]| {
                if table.name == *name {
                    round_plainly(row);
                }
            };
            let states = runner.embed(port, &probes, round).await?;
            survey.streams.push(Stream {
                group: Group::Embedding,
                states,
                shares: vec![(name.clone(), 1.0)],
            });
        }

        for (index, block) in outline.blocks.iter().enumerate() {
            port.begin(format!("measuring {}", runner.place_of(block)), cost_of_block(outline, index, text));
            let block = runner.load(port, block).await?;
            let factors = Factors::gather(port, &block, &mut states).await;
            survey.probe(&block, &factors, group_of(outline, index)).await?;
        }
        port.begin("measuring the head".to_owned(), cost_of_head(outline, text));
        survey.compare(states).await
    }

    async fn probe(&mut self, block: &Block, factors: &Factors, group: Group) -> Result<()> {
        let executor = self.port.executor;
        let traces = Vec::from_iter(self.exact.iter_mut().map(|state| block.trace(state, executor)));
        let updates = Vec::from_iter(traces.iter().map(|trace| block.update(trace.emitted.clone())));
        let groups =
            [Group::FirstToken { grows_huge: grows_huge(&self.exact[0].residual, &updates[0]) }, group];
        self.exact.iter_mut().zip(&updates).for_each(|(state, update)| block.advance(state, update));
        for state in self.streams.iter_mut().flat_map(|stream| &mut stream.states) {
            block.apply(state, executor);
            self.port.spend(cost::forward(block, state.residual.tokens)).await;
        }
        let change = |probe: usize, emitted: Activations| {
            let mut change = block.update(emitted);
            change.subtract(&updates[probe]);
            change
        };

        let input_gains = block.norm.as_ref().and_then(|_| input_gains(block, factors));
        for (input, rows) in block.placed_inputs() {
            let rounded = self.rounded(input, factors.normed.as_ref(), input_gains.as_deref()).await?;
            for (probe, trace) in traces.iter().enumerate() {
                let mut projected = trace.projected.clone();
                let own = rounded.apply(&trace.normed, executor);
                projected.values[rows.start * own.tokens..rows.end * own.tokens].copy_from_slice(&own.values);
                let emitted = block.output.apply(&block.mixer.apply(&projected, executor), executor);
                self.record(&input.weight, groups, probe, change(probe, emitted));
            }
        }

        let last = &block.output.weight;
        let output_gains = output_gains(block, factors);
        let rounded = self.rounded(&block.output, factors.mixed.as_ref(), output_gains.as_deref()).await?;
        for (probe, trace) in traces.iter().enumerate() {
            self.record(last, groups, probe, change(probe, rounded.apply(&trace.mixed, executor)));
        }
        Ok(())
    }

    async fn rounded(
        &self,
        linear: &Linear,
        factor: Option<&Factor>,
        gains: Option<&[f32]>,
    ) -> Result<Linear> {
        let matrix = &linear.weight;
        let mut values = Vec::with_capacity(matrix.values.len());
        let factor = factor.filter(|_| matrix.columns.is_multiple_of(TYPE.values()));
        for rows in matrix.slabs() {
            let slab = matrix.of_rows(rows.clone());
            if let Some(factor) = factor {
                let rounder = Rounder { block: TYPE, factor, gains, executor: self.port.executor };
                values.extend(
                    rounder.decode(&rounder.encode(slab).map_err(|error| error.in_tensor(&matrix.name))?),
                );
            } else {
                values.extend(slab);
                values[rows.start * matrix.columns..].chunks_mut(matrix.columns).for_each(round_plainly);
            }
            self.port.spend(cost::rounding(rows.len(), matrix.columns)).await;
        }
        Ok(linear.with_values(values))
    }

    /// `change` is what the rounding of `matrix` adds to one probe's residual. `groups` are for its first token, and for
    /// the others.
    fn record(&mut self, matrix: &Tensor, groups: [Group; 2], probe: usize, change: Activations) {
        let sizes = self.exact[probe].residual.mean_squares();
        for (group, tokens) in groups.into_iter().zip([0..1, 1..change.tokens]) {
            let mut part = change.clone();
            part.scale_tokens(&Vec::from_iter(
                (0..change.tokens).map(|token| f32::from(tokens.contains(&token))),
            ));
            let share = part
                .mean_squares()
                .iter()
                .zip(&sizes)
                .map(|(change, size)| f64::from(change / size.max(f32::MIN_POSITIVE)))
                .sum();
            let stream = self.stream(group);
            stream.states[probe].residual.add(&part);
            stream.shares.push((matrix.name.clone(), share));
        }
    }

    /// A new one starts from the exact residuals.
    fn stream(&mut self, group: Group) -> &mut Stream {
        let index =
            self.streams.iter().position(|stream| stream.group == group).unwrap_or(self.streams.len());
        if index == self.streams.len() {
            self.streams.push(Stream { group, states: self.exact.clone(), shares: Vec::new() });
        }
        &mut self.streams[index]
    }

    /// `states` are those of the windows that give the statistics.
    async fn compare(self, states: Vec<State>) -> Result<Option<Sensitivities>> {
        let Self { port, runner, .. } = self;
        let executor = port.executor;
        let head = runner.head(port).await?;
        let table = &head.table.weight;
        let factor = factor_of_head(port, &head.norm, states).await;
        let end =
            |State { residual, .. }: &State| head.norm.apply(residual.of_tokens(scored(residual.tokens)));
        let ends = |states: &[State]| Vec::from_iter(states.iter().map(end));
        let exact = ends(&self.exact);
        let of_streams = Vec::from_iter(self.streams.iter().map(|stream| ends(&stream.states)));

        let mut tallies = vec![Tally::new(exact[0].tokens, of_streams.len() + 1); exact.len()];
        for rows in table.slabs() {
            let slab = runner.slab(port, rows.clone()).await?;
            let gains =
                factor.as_ref().filter(|_| !head.is_tied).map(|factor| gains([&slab.weight], factor, None));
            let rounded = self.rounded(&slab, factor.as_ref(), gains.as_deref()).await?;
            for (probe, tally) in tallies.iter_mut().enumerate() {
                let runs =
                    of_streams.iter().map(|ends| (&slab, &ends[probe])).chain([(&rounded, &exact[probe])]);
                let others = runs.map(|(slab, normed)| head.logits(slab, normed, executor));
                tally.add(rows.start, &head.logits(&slab, &exact[probe], executor), others, executor);
                port.spend(
                    (of_streams.len() as u64 + 2)
                        * cost::logits(rows.len(), table.columns, exact[probe].tokens),
                )
                .await;
            }
        }

        let places = (exact.len() * exact[0].tokens) as f64;
        let divergence = |run: usize| {
            let sum: f64 = tallies.iter().flat_map(|tally| tally.divergences(run)).sum();
            (sum / places).abs() + LEAST_DIVERGENCE
        };
        let mut parts = vec![(table.name.clone(), divergence(self.streams.len()))];
        for (run, Stream { shares, .. }) in self.streams.iter().enumerate() {
            let whole = shares.iter().map(|(_, share)| share).sum::<f64>().max(f64::MIN_POSITIVE);
            let divergence = divergence(run);
            parts.extend(shares.iter().map(|(name, share)| (name.clone(), divergence * (share / whole))));
        }
        Ok(parts.iter().all(|(_, part)| part.is_finite()).then(|| parts.into_iter().collect()))
    }
}

fn group_of(outline: &Outline, block: usize) -> Group {
    let count = outline.blocks.len();
    if block + 1 == count { Group::LastBlock } else { Group::Depth(block * DEPTHS / count) }
}

fn grows_huge(residual: &Activations, update: &Activations) -> bool {
    let mut sizes = update.mean_squares();
    let first = sizes[0];
    sizes.sort_by(f32::total_cmp);
    first > HUGE * sizes[sizes.len() / 2].max(residual.mean_squares()[0])
}

/// The places of a probe that have some text before them.
fn scored(tokens: usize) -> Range<usize> {
    tokens / 4..tokens
}

/// A row that the type cannot hold stays as it is.
fn round_plainly(row: &mut [f32]) {
    let scheme = Ggml::new(TYPE);
    if let Ok(rounded) = scheme.quantize(row).and_then(|packed| scheme.dequantize(&packed)) {
        row.copy_from_slice(&rounded);
    }
}

pub(super) fn cost(outline: &Outline, text: &Windows) -> u64 {
    (0..outline.blocks.len()).map(|block| cost_of_block(outline, block, text)).sum::<u64>()
        + cost_of_head(outline, text)
}

/// What it holds beside a block and its statistics.
pub(super) fn floats(outline: &Outline, block: &Block, text: &Windows) -> u64 {
    let [fitting, probes] = windows_of(text);
    let rounded = block.matrices().map(Tensor::count).max().unwrap_or(0);
    let traces = cost::floats_of_block(block, probes.tokens.len()) - cost::weights(block);
    let streams = (DEPTHS + 4) * probes.tokens.len() * outline.hidden();
    let states = (fitting.tokens.len() + outline.tables().count() * probes.tokens.len()) as u64
        * outline.state_width() as u64;
    rounded + traces + states + streams as u64
}

fn cost_of_block(outline: &Outline, index: usize, text: &Windows) -> u64 {
    let [fitting, probes] = windows_of(text);
    let block = &outline.blocks[index];
    // The exact run, three streams from early on and those by depth, and the changes, which take about two runs.
    let runs = 6 + (index * DEPTHS).div_ceil(outline.blocks.len()) as u64;
    let rounding: u64 = block.matrices().map(|matrix| cost::rounding(matrix.rows, matrix.columns)).sum();
    cost::loading(block)
        + Factors::cost(block, fitting.tokens.len())
        + runs * cost::forward(block, probes.tokens.len())
        + rounding
}

fn cost_of_head(outline: &Outline, text: &Windows) -> u64 {
    let [_, probes] = windows_of(text);
    let (rows, columns) = (outline.vocabulary(), outline.hidden());
    let places = probes.count() * scored(probes.len).len();
    cost::rounding(rows, columns) + (DEPTHS as u64 + 6) * cost::logits(rows, columns, places)
}
