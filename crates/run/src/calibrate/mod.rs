//! Rounds a model's matrices with the help of a text.
//!
//! ```text
//! with a size to fit: measure what each matrix's rounding costs, and choose the types by that      survey.rs
//! for each block, and at last for the head:
//!     run the text through it, and add up how each matrix's inputs go together                     statistics.rs
//!     round the matrices with error feedback, and write them                                       writer.rs
//! have the ordinary job write all else
//! ```
//!
//! The text goes through the source's own weights. So the statistics serve every output of a set, and a matrix does
//! not depend on the types of others.

mod gains;
mod rounder;
mod statistics;
mod survey;
mod writer;

use std::collections::BTreeSet;
use std::sync::Arc;

use fewbits::Executor;
use fewbits_model::{
    Effort, Model, Network, Outcome, PlanSet, Recipe, Request, Result, RunOptions, Sensitivities,
};

use crate::cost;
use crate::net::{Block, Outline, Runner};
use crate::session::{Port, Session};
use crate::text::{CALIBRATION, Sample, Windows};
use statistics::{Factors, factor_of_head};
use survey::Survey;
use writer::Writer;

/// The plan of a calibrated job. One that is to fit a size takes a [`survey`](Self::survey) before it starts.
pub struct Calibration {
    setting: Arc<Setting>,
    request: Request,
    set: PlanSet,
    /// Until the types are settled.
    model: Option<Model>,
    effort: Effort,
}

struct Setting {
    runner: Runner,
    windows: Windows,
    outputs: usize,
}

impl Calibration {
    /// For a model that was opened for GGUF.
    ///
    /// # Errors
    /// If the request cannot be planned, the model is of a family that cannot be run, or the text is too short.
    pub fn new(model: &Model, request: &Request, sample: &Sample) -> Result<Self> {
        let request = request.clone().amended(Recipe::calibrated)?;
        let runner = Runner::new(Network::new(model, request.recipe())?, 0)?;
        let outline = &runner.outline;
        let windows = sample.windows(&CALIBRATION, &runner.network, outline.context, outline.vocabulary())?;
        let request = request.amended(|recipe| {
            recipe
                .metadata("quantize.calibration.text", if sample.is_own() { "fewbits" } else { "given" })
                .metadata("quantize.calibration.tokens", windows.tokens.len())
        })?;
        let set = request.plan(model)?;
        let setting = Setting { runner, windows, outputs: set.outcomes().len() };
        let is_open = request.size().is_some();
        let mut effort = setting.effort(is_open)?;
        effort.is_open = is_open;
        Ok(Self { setting: setting.into(), request, set, model: is_open.then(|| model.clone()), effort })
    }

    /// What it will write. While the types are open, the size is a bound.
    pub fn outcomes(&self) -> Vec<Outcome> {
        let mut outcomes = self.completed(self.set.outcomes());
        if let Some(limit) = self.request.size().filter(|_| self.effort.is_open) {
            outcomes[0].report.output_bytes = limit;
        }
        outcomes
    }

    /// While the types are open: what measures the cost of rounding each matrix, for [`settle`](Self::settle). That is
    /// nothing if the model's values are not finite.
    pub fn survey(&self, executor: Executor) -> Option<Session<Option<Sensitivities>>> {
        let setting = Arc::clone(&self.setting);
        let work = |port| async move { Survey::run(&port, &setting.runner, &setting.windows).await };
        self.effort.is_open.then(|| Session::new(executor, 0, self.effort.operations as u64, work))
    }

    /// Chooses the types: by what was measured, or else by what is usual.
    ///
    /// # Errors
    /// If the parts of a split output cannot hold them.
    pub fn settle(&mut self, measured: Option<Sensitivities>) -> Result<()> {
        if let Some((model, measured)) = self.model.take().zip(measured) {
            self.set = self.request.clone().amended(|recipe| recipe.sensitivities(measured))?.plan(&model)?;
        }
        self.effort.is_open = false;
        Ok(())
    }

    /// Starts the job, whose writes are numbered as those of [`PlanSet::start`]. If it `measures`, the reports have each
    /// tensor's error.
    pub fn start(mut self, executor: Executor, measures: bool) -> Session<Vec<Outcome>> {
        (self.model, self.effort.is_open) = (None, false);
        let total = self.effort.operations as u64;
        let surveyed = total.saturating_sub(self.setting.cost_of_rounding());
        Session::new(executor, surveyed, total, |port| async move { self.run(&port, measures).await })
    }

    async fn run(&self, port: &Port, measures: bool) -> Result<Vec<Outcome>> {
        let Setting { runner, windows, outputs } = &*self.setting;
        let mut writer = Writer::new(port, &self.set, *outputs, measures);
        let mut states = runner.embed(port, windows, |_, _| {}).await?;
        for block in &runner.outline.blocks {
            port.begin(format!("rounding {}", runner.place_of(block)), self.setting.cost_of_block(block));
            let block = runner.load(port, block).await?;
            let factors = Factors::gather(port, &block, &mut states).await;
            writer.block(&block, &factors).await?;
        }
        port.begin("rounding the head".to_owned(), self.setting.cost_of_head());
        let head = runner.head(port).await?;
        let factor = factor_of_head(port, &head.norm, states).await;
        writer.head(runner, &head, factor.as_ref()).await?;

        let rest =
            self.set.start_rest(&writer.written, RunOptions::new().executor(port.executor).measure(measures));
        let job = port.run(rest, 0, |extent, bytes| port.write(extent, bytes.to_vec())).await?;
        let mut outcomes = self.completed(self.set.finish(job)?);
        for outcome in &mut outcomes {
            outcome.report.warnings.extend(fallback_warning(&writer.fallen_back));
        }
        Ok(outcomes)
    }

    fn completed(&self, mut outcomes: Vec<Outcome>) -> Vec<Outcome> {
        for Outcome { report, .. } in &mut outcomes {
            report.calibration = Some(self.effort);
            report.warnings.extend(self.setting.windows.warning.clone());
        }
        outcomes
    }
}

impl Setting {
    fn effort(&self, has_survey: bool) -> Result<Effort> {
        let Self { runner: Runner { outline, .. }, windows, .. } = self;
        let of_survey = if has_survey { survey::cost(outline, windows) } else { 0 };
        let floats =
            outline.blocks.iter().map(|block| floats(outline, block, windows, has_survey)).max().unwrap_or(0);
        cost::effort(outline, windows.tokens.len(), floats, of_survey + self.cost_of_rounding())
    }

    fn cost_of_rounding(&self) -> u64 {
        self.runner.outline.blocks.iter().map(|block| self.cost_of_block(block)).sum::<u64>()
            + self.cost_of_head()
    }

    fn cost_of_block(&self, block: &Block) -> u64 {
        let rounding: u64 = block.matrices().map(|matrix| cost::rounding(matrix.rows, matrix.columns)).sum();
        cost::loading(block)
            + Factors::cost(block, self.windows.tokens.len())
            + self.outputs as u64 * rounding
    }

    fn cost_of_head(&self) -> u64 {
        let (rows, columns) = (self.runner.outline.vocabulary(), self.runner.outline.hidden());
        cost::gram(columns, self.windows.tokens.len()) + self.outputs as u64 * cost::rounding(rows, columns)
    }
}

/// What is held while one block is at hand: itself, its statistics, and the windows or what the survey needs.
fn floats(outline: &Outline, block: &Block, windows: &Windows, has_survey: bool) -> u64 {
    let (hidden, mixed) = (outline.hidden() as u64, block.output.weight.columns as u64);
    // A slab is copied, and its scratch is larger by a third.
    let rounding = block.matrices().map(cost::floats_of_slab).max().unwrap_or(0) * 5 / 2;
    let working = cost::floats_of_block(block, windows.len).max(cost::weights(block) + rounding);
    let states = outline.state_width() as u64 * windows.tokens.len() as u64;
    let of_survey = if has_survey { survey::floats(outline, block, windows) } else { 0 };
    hidden * hidden + mixed * mixed + working + states.max(of_survey)
}

fn fallback_warning(matrices: &BTreeSet<String>) -> Option<String> {
    let others = match matrices.len().checked_sub(1)? {
        0 => "it is".to_owned(),
        count => format!("it and {count} more like it are"),
    };
    Some(format!(
        "on this text the inputs of \"{}\" are all zero or not finite, so {others} rounded without calibration; try the \
         source itself, which may be damaged",
        matrices.first()?
    ))
}
