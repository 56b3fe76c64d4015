//! The size and the error of several schemes on one model.

use std::collections::BTreeMap;

use fewbits::Distortion;
use serde::Serialize;

use super::plan::Plan;
use super::run::Job;
use super::sample::Sample;
use super::step::Steps;
use super::trials::{Encoded, Encodings, Owner, trials};
use crate::base::{Accuracy, Format, Place, Report, Result, RunOptions};
use crate::format;
use crate::recipe::Recipe;
use crate::scheme::Scheme;
use crate::source::onnx::Constant;
use crate::source::{Model, Weight};
use crate::task::{Output, Schedule};

/// A job that writes nothing. All schemes share one reading of the model, or two if any needs a survey.
pub struct Comparison {
    plan: Plan,
    candidates: Vec<Candidate>,
    /// For each line of the plan's report, one for each of its tasks.
    owners: Vec<Vec<Owner>>,
}

/// How a candidate's error has come about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Basis {
    /// From all values.
    Measured,
    /// From a sample. It is seldom more than 1.5 dB off.
    Estimate,
    /// From a sample, for a scheme whose error comes from a few outliers. It can be several decibels off, either way.
    Rough,
    /// From a sample, for a scheme with one range for a whole tensor. That is wider than a sample's, so the true error
    /// is larger.
    Bound,
}

/// What quantizing with one scheme would give.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Candidate {
    /// The scheme's name.
    pub scheme: &'static str,
    /// The size of the source's weight files.
    pub input_bytes: u64,
    /// The exact size of the output.
    pub output_bytes: u64,
    /// Its tensor data over all weights, kept ones too.
    pub bits_per_weight: f64,
    /// How many tensors it quantizes. A scheme keeps those that it cannot take.
    pub quantized_tensors: usize,
    /// Over those tensors.
    pub error: Option<Accuracy>,
    /// Whether that is exact.
    pub basis: Basis,
    /// Why quantizing would fail.
    pub problem: Option<String>,
}

impl Comparison {
    /// Plans to try `recipe` with each of `schemes` in place of its own. A setting applies to those that have it.
    /// Unless the recipe names a format, each scheme has the first that takes it.
    ///
    /// # Errors
    /// As for [`Plan::quantize`].
    pub fn new(model: &Model, recipe: &Recipe, schemes: &[&'static Scheme]) -> Result<Self> {
        Self::sampled(model, recipe, schemes, u64::MAX)
    }

    /// The same, but the errors are estimates from about `values` values: a few rows from each of 128 places,
    /// which are spread evenly over the weights and are the same for every scheme. Sizes stay exact. Each candidate's
    /// [`Basis`] says what its error is worth.
    ///
    /// # Errors
    /// As for [`Plan::quantize`].
    pub fn sampled(model: &Model, recipe: &Recipe, schemes: &[&'static Scheme], values: u64) -> Result<Self> {
        let model = &*recipe.applied_to(model);
        let with_scheme =
            |scheme: &&Scheme| format::with_defaults(recipe.clone().scheme(scheme.name()), model);
        let recipes: Vec<Recipe> = schemes.iter().map(with_scheme).collect();
        // All schemes share one view of the weights. It leaves F64 alone if one of their formats does, as ours does.
        let has_own_format =
            recipes.is_empty() || recipes.iter().any(|recipe| recipe.output_format() == Format::Fewbits);
        let for_runtimes = recipes.first().map_or(Format::Gguf, Recipe::output_format);
        let weights =
            format::weights_for(if has_own_format { Format::Fewbits } else { for_runtimes }, model, recipe)?;

        let filled = weights.tensors.values().filter(|weight| weight.source_bytes() > 0);
        let by_place: BTreeMap<Place, &Weight<'_>> = filled.map(|weight| (weight.place(), weight)).collect();
        let mut candidates = Vec::new();
        let mut warnings = Vec::new();
        let mut encodings = Encodings::new();
        let mut bases = vec![Basis::Estimate; schemes.len()];
        for (index, (scheme, recipe)) in schemes.iter().zip(&recipes).enumerate() {
            let rules = format::rules_of(recipe, schemes)?;
            let schedule = format::quantize(&weights, &rules)?;
            // The patterns are the same for every scheme. A format's own warnings are about a file that is not written.
            let lines = schedule.report.tensors.iter();
            let reported = lines.flat_map(|line| [&line.name, line.stored_as.as_ref().unwrap_or(&line.name)]);
            let of_graphs = model.graphs.iter().flat_map(|graph| &graph.constants).flat_map(Constant::names);
            warnings = rules.warnings(weights.names().chain(reported.map(String::as_str)).chain(of_graphs));
            candidates.push(Candidate::unmeasured(scheme, &schedule.report));
            // Also a tensor whose blocks are only copied has its share of a sample.
            let quantized = schedule.report.tensors.iter().filter(|line| line.scheme.is_some());
            for weight in quantized.filter_map(|line| weights.tensors.get(line.name.as_str())) {
                encodings.entry(weight.name).or_default();
            }
            for (_, source, encode) in schedule.encodings() {
                if encode.has_one_range() {
                    bases[index] = Basis::Bound;
                } else if encode.method.errs_by_outliers() {
                    bases[index] = Basis::Rough;
                }
                let of_weight = encodings.entry(by_place[&source].name).or_default();
                if of_weight.last().is_none_or(|last| last.candidate != index) {
                    of_weight.push(Encoded { candidate: index, portions: Vec::with_capacity(1) });
                }
                of_weight.last_mut().expect("there is one now").portions.push(encode.clone());
            }
        }
        let counts: Vec<u64> = encodings.keys().map(|name| weights.tensors[name].count()).collect();
        let sample = Sample::of(&counts, values);
        if sample.is_some() {
            for (candidate, basis) in candidates.iter_mut().zip(bases) {
                candidate.basis = basis;
            }
        }
        let (treatments, owners) = trials(&weights, encodings, sample.as_ref());
        let schedule = Schedule::new(&weights, treatments, Output::default(), warnings).in_source_order();
        Ok(Self { plan: Plan::new(schedule), candidates, owners })
    }

    /// The schemes to try where the user names none: all of the format that `recipe` has for this model.
    pub fn default_schemes(model: &Model, recipe: &Recipe) -> Vec<&'static Scheme> {
        format::with_defaults(recipe.clone(), model).output_format().schemes().collect()
    }

    /// What the user should know.
    pub fn warnings(&self) -> &[String] {
        &self.plan.report().warnings
    }

    /// Starts the job, whose steps have no writes.
    pub fn start(&self, options: RunOptions) -> (Steps, Job) {
        self.plan.start(options)
    }

    /// The results of the job that [`start`](Self::start) gave, in the order of the schemes.
    ///
    /// # Errors
    /// If a step has not been run.
    pub fn finish(&self, job: Job) -> Result<Vec<Candidate>> {
        let mut totals: Vec<Result<Distortion>> = vec![Ok(Distortion::default()); self.candidates.len()];
        let tensors = self.plan.report().tensors.iter().zip(&self.owners);
        for ((tensor, owners), measurements) in tensors.zip(job.into_ledgers()?.swap_remove(0).measurements) {
            for (owner, measurement) in owners.iter().zip(measurements) {
                // A scheme's first problem is the one to tell.
                let Ok(total) = &mut totals[owner.candidate] else { continue };
                match measurement {
                    Ok(distortion) => *total += distortion.unwrap_or_default().weighted(owner.weight),
                    Err(error) => totals[owner.candidate] = Err(error.in_tensor(&tensor.name)),
                }
            }
        }
        let mut candidates = self.candidates.clone();
        for (candidate, total) in candidates.iter_mut().zip(totals) {
            match total {
                Ok(total) if total == Distortion::default() => {}
                Ok(total) => candidate.error = Some(Accuracy::of(total)),
                Err(problem) => candidate.problem = Some(problem.to_string()),
            }
        }
        Ok(candidates)
    }
}

impl Candidate {
    fn unmeasured(scheme: &Scheme, report: &Report) -> Self {
        Self {
            scheme: scheme.name(),
            input_bytes: report.input_bytes,
            output_bytes: report.output_bytes,
            bits_per_weight: report.bits_per_weight,
            quantized_tensors: report.tensors.iter().filter(|tensor| tensor.scheme.is_some()).count(),
            error: None,
            basis: Basis::Measured,
            problem: None,
        }
    }
}
