//! The size and the error of several schemes on one model.

use std::collections::BTreeMap;

use fewbits::Distortion;
use serde::Serialize;

use super::plan::Plan;
use super::run::Job;
use super::step::Steps;
use crate::base::{Accuracy, Format, Report, Result, RunOptions};
use crate::format;
use crate::recipe::Recipe;
use crate::scheme::Scheme;
use crate::source::{Model, Weights};
use crate::task::{Encode, Output, Purpose, Schedule, Task, Treatment};

/// A job that writes nothing. All schemes share one reading of the model, or two if any needs a survey.
pub struct Comparison {
    plan: Plan,
    candidates: Vec<Candidate>,
    /// For each tensor of the plan, the candidate that each of its tasks belongs to.
    owners: Vec<Vec<usize>>,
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

    /// The same, but the errors are estimates from about `values` values: the first rows of up to 32 tensors, which are
    /// chosen by their size. Sizes stay exact. A scheme with one range for a whole tensor sees only the sample's, so it
    /// looks better than it is.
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
                encodings.entry(report.name).or_default().push((index, encode));
            }
        }
        let (treatments, owners) = trials(&weights, encodings, values);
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
            for (&owner, measurement) in owners.iter().zip(measurements) {
                // A scheme's first problem is the one to tell.
                let Ok(total) = &mut totals[owner] else { continue };
                match measurement {
                    Ok(distortion) => *total += distortion.unwrap_or_default(),
                    Err(error) => totals[owner] = Err(error.in_tensor(&tensor.name)),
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
            problem: None,
        }
    }
}

/// By tensor, each with the index of its candidate.
type Encodings = BTreeMap<String, Vec<(usize, Encode)>>;

/// Gives each tensor of the sample the tasks of all schemes, and says which candidate each task belongs to.
fn trials(weights: &Weights<'_>, encodings: Encodings, values: u64) -> (Vec<Treatment>, Vec<Vec<usize>>) {
    let counts: Vec<u64> = encodings.keys().map(|name| weights.tensors[name.as_str()].count()).collect();
    let mut treatments = Vec::new();
    let mut owners = Vec::new();
    for ((name, encodings), size) in encodings.into_iter().zip(sample_sizes(&counts, values)) {
        if size == Some(0) {
            continue;
        }
        let weight = &weights.tensors[name.as_str()];
        let (indices, tasks) =
            encodings.into_iter().map(|(index, encode)| (index, trial(encode, size))).unzip();
        treatments.push(Treatment { report: weight.report(0), source: weight.place(), tasks });
        owners.push(indices);
    }
    (treatments, owners)
}

/// Measures about `size` of a tensor's first values, or all.
fn trial(mut encode: Encode, size: Option<u64>) -> Task {
    encode.purpose = Purpose::Measure;
    if let Some(size) = size {
        encode = encode.sample(size);
    }
    Task::Encode(encode)
}

/// How many values to take of tensors that have `counts`, for about `values` in all. `None` is a whole tensor.
///
/// The tensors are laid end to end, some points are spread over them, and each point gives the tensor that it falls in
/// an equal share.
fn sample_sizes(counts: &[u64], values: u64) -> Vec<Option<u64>> {
    const POINTS: u32 = 32;
    /// 2^32 over the golden ratio. Steps of it cover the model evenly, and cannot fall in with the period of its layers.
    const GOLDEN_STEP: u32 = 0x9e37_79b9;

    let mut total = 0;
    let mut ends = Vec::new();
    for &count in counts {
        total += u128::from(count);
        ends.push(total);
    }
    if total <= values.into() {
        return vec![None; counts.len()];
    }
    let mut sizes = vec![0; counts.len()];
    for point in 1..=POINTS {
        let position = (u128::from(point.wrapping_mul(GOLDEN_STEP)) * total) >> 32;
        sizes[ends.partition_point(|&end| end <= position)] += values.div_ceil(POINTS.into()).max(1);
    }
    sizes.into_iter().map(Some).collect()
}
