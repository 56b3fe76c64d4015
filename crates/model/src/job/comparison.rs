//! The size and the error of several schemes on one model.

use std::collections::BTreeMap;

use fewbits::Distortion;
use serde::Serialize;

use super::plan::Plan;
use super::run::Job;
use super::sample::{Points, Sample};
use super::step::Steps;
use crate::base::{Accuracy, Format, Report, Result, RunOptions};
use crate::format;
use crate::recipe::Recipe;
use crate::scheme::Scheme;
use crate::source::{Model, Weights};
use crate::task::{Encode, Output, Schedule, Task, Treatment};

/// A job that writes nothing. All schemes share one reading of the model, or two if any needs a survey.
pub struct Comparison {
    plan: Plan,
    candidates: Vec<Candidate>,
    /// For each line of the plan's report, one for each of its tasks.
    owners: Vec<Vec<Owner>>,
}

/// The candidate that a task belongs to, by its index, and how many values each of the task's stands for.
struct Owner {
    candidate: usize,
    weight: f64,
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
        let recipes: Vec<Recipe> =
            schemes.iter().map(|scheme| recipe.clone().scheme(scheme.name())).collect();
        // All schemes share one view of the weights. It leaves F64 alone if one of their formats does, as ours does.
        let has_own_format =
            recipes.is_empty() || recipes.iter().any(|recipe| recipe.output_format() == Format::Fewbits);
        let weights =
            format::weights_for(if has_own_format { Format::Fewbits } else { Format::Gguf }, model)?;

        let mut candidates = Vec::new();
        let mut warnings = Vec::new();
        let mut encodings = Encodings::new();
        let mut bases = vec![Basis::Estimate; schemes.len()];
        for (index, (scheme, recipe)) in schemes.iter().zip(&recipes).enumerate() {
            let rules = format::rules_of(recipe, schemes)?;
            let schedule = format::quantize(&weights, &rules)?;
            // The patterns are the same for every scheme. A format's own warnings are about a file that is not written.
            let stored_names =
                schedule.report.tensors.iter().filter_map(|tensor| tensor.stored_as.as_deref());
            warnings = rules.warnings(weights.names().chain(stored_names));
            candidates.push(Candidate::unmeasured(scheme, &schedule.report));
            // Also a tensor whose blocks are only copied has its share of a sample.
            for tensor in schedule.report.tensors.iter().filter(|tensor| tensor.scheme.is_some()) {
                encodings.entry(tensor.name.clone()).or_default();
            }
            for (report, _, encode) in schedule.into_encodings() {
                if encode.has_one_range() {
                    bases[index] = Basis::Bound;
                } else if encode.method.errs_by_outliers() {
                    bases[index] = Basis::Rough;
                }
                encodings.entry(report.name).or_default().push((index, encode));
            }
        }
        let counts: Vec<u64> = encodings.keys().map(|name| weights.tensors[name.as_str()].count()).collect();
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
        for ((tensor, owners), measurements) in tensors.zip(job.into_measurements()?) {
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

/// By tensor, each with the index of its candidate.
type Encodings = BTreeMap<String, Vec<(usize, Encode)>>;

/// Gives each tensor, or each point of the sample, the tasks of all schemes.
fn trials(
    weights: &Weights<'_>,
    encodings: Encodings,
    sample: Option<&Sample>,
) -> (Vec<Treatment>, Vec<Vec<Owner>>) {
    let mut treatments = Vec::new();
    let mut owners = Vec::new();
    for (index, (name, encodings)) in encodings.into_iter().enumerate() {
        let weight = &weights.tensors[name.as_str()];
        let mut readings: Vec<Vec<(Owner, Task)>> = match sample
            .map(|sample| (sample.size, sample.points.get(&index)))
        {
            None => vec![
                encodings.iter().map(|(candidate, encode)| trial(*candidate, encode.clone(), 1.0)).collect(),
            ],
            Some((size, Some(points))) => at_points(&encodings, size, points),
            Some((_, None)) => continue,
        };
        // A matrix to transpose is read whole for any of its values, so once is enough.
        if encodings.iter().any(|(_, encode)| 2 * encode.bytes_for_one_row() > weight.source_bytes()) {
            readings = vec![readings.into_iter().flatten().collect()];
        }
        for reading in readings {
            let (of_tasks, tasks) = reading.into_iter().unzip();
            treatments.push(Treatment { report: weight.report(0), source: weight.place(), tasks });
            owners.push(of_tasks);
        }
    }
    (treatments, owners)
}

/// The trials at each of one tensor's `points`.
fn at_points(encodings: &[(usize, Encode)], size: u64, points: &Points) -> Vec<Vec<(Owner, Task)>> {
    // All schemes take as much as the one with the largest unit must.
    let size = encodings.iter().map(|(_, encode)| encode.least_sample(size)).max().unwrap_or(1);
    let is_whole = encodings.iter().all(|(_, encode)| size >= encode.count);
    // Points that would all take the whole tensor share one reading.
    let together = if is_whole { points.positions.len() } else { 1 };
    let at = |positions: &[u64]| {
        let sampled = |(candidate, encode): &(usize, Encode)| {
            let encode = encode.clone().sample_near(positions[0], size);
            let weight = positions.len() as f64 * points.share / encode.count as f64;
            trial(*candidate, encode, weight)
        };
        encodings.iter().map(sampled).collect()
    };
    points.positions.chunks(together).map(at).collect()
}

fn trial(candidate: usize, encode: Encode, weight: f64) -> (Owner, Task) {
    (Owner { candidate, weight }, Task::Encode(encode.only_to_measure()))
}
