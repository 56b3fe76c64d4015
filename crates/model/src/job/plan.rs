//! Plans: everything about a job that its headers decide.

use std::sync::Arc;

use fewbits::Distortion;

use super::agenda::Agenda;
use super::ledger::Ledger;
use super::run::Job;
use super::slot::Slot;
use super::step::Steps;
use crate::base::{Dtype, Report, Result, RunOptions};
use crate::container::zip::Archive;
use crate::format;
use crate::recipe::{Recipe, Restore};
use crate::source::Model;
use crate::task::Schedule;

/// What will become of each tensor, and where every output byte goes.
///
/// ```
/// use fewbits_model::{Dtype, Model, Plan, Recipe, Restore, RunOptions};
///
/// let values = 0.5_f32.to_le_bytes().repeat(64);
/// let plan = Plan::quantize_tensor(Dtype::F32, &[64], &Recipe::new().scheme("nf4"))?;
/// let (file, _) = plan.run_in_memory(&[&values], RunOptions::new())?;
///
/// let back = Plan::dequantize(&Model::from_bytes("small.safetensors", &file)?, &Restore::new())?;
/// assert!(back.run_in_memory(&[&file], RunOptions::new())?.0.ends_with(&values));
/// # Ok::<(), fewbits_model::Error>(())
/// ```
#[derive(Clone)]
pub struct Plan {
    schedule: Arc<Schedule>,
    /// If its folder becomes an archive: that, and the report that says so.
    zipped: Option<Arc<(Archive, Report)>>,
}

impl Plan {
    /// Plans to quantize a model.
    ///
    /// # Errors
    /// If the recipe is impossible, or the model cannot be stored in its format.
    pub fn quantize(model: &Model, recipe: &Recipe) -> Result<Self> {
        let rules = format::rules_for(model, recipe)?;
        let model = &*recipe.applied_to(model);
        let weights = format::weights_for(rules.format, model, recipe)?;
        format::quantize(&weights, &rules).map(Self::new)
    }

    /// Plans to quantize one tensor, whatever its rank and size: into a GGUF file for a preset, which gives it its base
    /// type, and else into a `fewbits` file. Its bytes are all of source file 0, and its name is `values`.
    ///
    /// # Errors
    /// If the recipe is impossible, or its scheme cannot take this tensor.
    pub fn quantize_tensor(dtype: Dtype, shape: &[u64], recipe: &Recipe) -> Result<Self> {
        let model = Model::of_tensor(dtype, shape)?;
        let rules = format::rules_of(recipe, &[])?;
        format::quantize_tensor(&model, &rules).map(Self::new)
    }

    /// Plans to decode a `fewbits` file, a GGUF file, or a checkpoint in FP8 or of bitsandbytes into plain safetensors.
    ///
    /// # Errors
    /// If the model is not such a file, or a tensor that is not skipped cannot be decoded.
    pub fn dequantize(model: &Model, restore: &Restore) -> Result<Self> {
        format::dequantize(model, restore).map(Self::new)
    }

    pub(crate) fn new(schedule: Schedule) -> Self {
        Self { schedule: Arc::new(schedule), zipped: None }
    }

    /// The same plan with one output file: a folder or a model in parts becomes a zip archive, and a file stays as it is.
    #[must_use]
    pub fn zipped(self) -> Self {
        let report = self.report();
        if report.files.is_empty() {
            return self;
        }
        let archive = Archive::new(report.files.clone());
        let report = report.clone().into_one_file(archive.size());
        Self { zipped: Some(Arc::new((archive, report))), ..self }
    }

    /// Each tensor's treatment, and the exact size of the output.
    pub fn report(&self) -> &Report {
        match self.zipped.as_deref() {
            Some((_, report)) => report,
            None => &self.schedule.report,
        }
    }

    /// Starts a job: the steps say what to read, and the job turns that into what to write.
    pub fn start(&self, options: RunOptions) -> (Steps, Job) {
        Self::start_together(std::slice::from_ref(self), &[], options)
    }

    /// For plans of one model. Their files are numbered through.
    pub(crate) fn start_together(
        plans: &[Self],
        written: &[(Slot, Option<Distortion>)],
        options: RunOptions,
    ) -> (Steps, Job) {
        let mut ledgers = Vec::new();
        for (plan, first_file) in Self::with_first_files(plans) {
            let archive = plan.zipped.as_deref().map(|(archive, _)| archive.clone());
            ledgers.push(Ledger::new(Arc::clone(&plan.schedule), archive, first_file));
        }
        for &(slot, distortion) in written {
            ledgers[slot.output].measurements[slot.tensor].push(Ok(distortion));
        }
        let is_left = |output: usize, tensor: usize| ledgers[output].measurements[tensor].is_empty();
        let agenda =
            Arc::new(Agenda::new(plans.iter().map(|plan| Arc::clone(&plan.schedule)).collect(), &is_left));
        (Steps::new(Arc::clone(&agenda), options.chunk_values), Job::new(agenda, ledgers, options))
    }

    pub(crate) fn slots(plans: &[Self], name: &str) -> Vec<Option<Slot>> {
        let numbered = Self::with_first_files(plans).enumerate();
        numbered
            .map(|(output, (plan, first_file))| Slot::find(&plan.schedule, output, first_file, name))
            .collect()
    }

    fn with_first_files(plans: &[Self]) -> impl Iterator<Item = (&Self, usize)> {
        plans.iter().scan(0, |next, plan| {
            Some((plan, std::mem::replace(next, *next + plan.report().files.len().max(1))))
        })
    }
}

impl Recipe {
    /// Checks all that can be checked without a model.
    ///
    /// # Errors
    /// If a name is unknown, a value is out of range, or no scheme of the recipe has one of its settings.
    pub fn check(&self) -> Result<()> {
        format::rules_of(self, &[]).map(drop)
    }
}
