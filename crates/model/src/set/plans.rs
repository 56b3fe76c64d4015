//! Several plans that run as one job.

use fewbits::Distortion;
use serde::Serialize;

use super::naming;
use super::usage::Usage;
use crate::base::{Format, Report, Result, RunOptions};
use crate::job::{Job, Plan, Slot, Steps};
use crate::source::Model;

/// The plans of a [`Request`](crate::Request). Each gives the bytes that it would give alone, and all share one
/// reading of the source.
pub struct PlanSet {
    format: Format,
    usage: Usage,
    /// About the name, which no plan knows.
    warning: Option<String>,
    plans: Vec<Plan>,
    /// For each plan: its scheme, and its path before it is split.
    labels: Vec<(String, String)>,
}

/// One output of a [`PlanSet`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The scheme's name, or the size that it fits, such as `92MB`.
    pub scheme: String,
    /// Its path. Of a model in parts it is that of the first, and the others lie beside it.
    pub output: String,
    /// The lines that run it: for GGUF one for llama.cpp and, if that takes it, one for Ollama.
    pub usage: Vec<String>,
    /// Its sizes and treatments.
    #[serde(flatten)]
    pub report: Report,
}

impl PlanSet {
    pub(super) fn new(format: Format, has_folders: bool, model: &Model, warning: Option<String>) -> Self {
        Self {
            format,
            usage: Usage::of(format, has_folders, model),
            warning,
            plans: Vec::new(),
            labels: Vec::new(),
        }
    }

    pub(super) fn push(&mut self, scheme: String, path: String, plan: Plan) {
        self.plans.push(plan);
        self.labels.push((scheme, path));
    }

    /// What the job will write, in the order of the schemes.
    pub fn outcomes(&self) -> Vec<Outcome> {
        self.labelled(self.plans.iter().map(|plan| plan.report().clone()).collect())
    }

    /// Starts the job. Its writes number the files of all outputs through, and one that lists no
    /// [`files`](Report::files) counts as one.
    pub fn start(&self, options: RunOptions) -> (Steps, Job) {
        self.start_rest(&[], options)
    }

    /// For each output, where the tensor of this name in GGUF goes, if a caller may write it in the job's place.
    pub fn slots(&self, name: &str) -> Vec<Option<Slot>> {
        Plan::slots(&self.plans, name)
    }

    /// Starts the job without the tensors that the caller has written, each with its error if that was measured.
    pub fn start_rest(&self, written: &[(Slot, Option<Distortion>)], options: RunOptions) -> (Steps, Job) {
        Plan::start_together(&self.plans, written, options)
    }

    /// What the job that [`start`](Self::start) gave has written.
    ///
    /// # Errors
    /// If a step has not been run.
    pub fn finish(&self, job: Job) -> Result<Vec<Outcome>> {
        Ok(self.labelled(job.into_reports()?))
    }

    fn labelled(&self, reports: Vec<Report>) -> Vec<Outcome> {
        let outcome = |(mut report, (scheme, path)): (Report, &(String, String))| {
            report.warnings.splice(..0, self.warning.clone());
            let output = if self.format == Format::Gguf {
                naming::name_parts(path, &mut report)
            } else {
                path.clone()
            };
            Outcome {
                scheme: scheme.clone(),
                usage: self.usage.lines(scheme, &output, &report),
                output,
                report,
            }
        };
        reports.into_iter().zip(&self.labels).map(outcome).collect()
    }
}
