//! The size and the error of several schemes on one model.

use std::collections::BTreeMap;
use std::sync::Arc;

use fewbits::Distortion;
use serde::Serialize;

use crate::plan::{Draft, Treatment};
use crate::task::{Compare, Task};
use crate::{
    Accuracy, Format, Job, Model, Plan, Recipe, Report, Result, RunOptions, Scheme, Steps, TensorReport,
};

/// A job that writes nothing. All schemes share one reading of the model, or two if any needs a survey.
pub struct Comparison {
    plan: Plan,
    candidates: Vec<Candidate>,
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
        // All schemes share one reading, so F64 counts as floats only if it does for each.
        let formats = schemes.iter().map(|scheme| recipe.clone().scheme(scheme.name()).output_format());
        let model =
            &formats.min_by_key(|&format| format != Format::Fewbits).unwrap_or_default().view(model)?;
        let mut encoders: BTreeMap<String, Vec<Option<Arc<dyn Task>>>> = BTreeMap::new();
        let (mut candidates, mut warnings) = (Vec::new(), Vec::new());
        for (index, scheme) in schemes.iter().enumerate() {
            let rules = recipe.clone().scheme(scheme.name()).resolve_among(schemes)?;
            let Draft { output_bytes, treatments, .. } = rules.format.plan(model, &rules)?;
            let stored_names =
                treatments.iter().filter_map(|treatment| treatment.report.stored_as.as_deref());
            warnings = rules.warnings(model.tensors.keys().map(String::as_str).chain(stored_names));
            let mut tensors = Vec::new();
            for Treatment { report, task, .. } in treatments {
                if report.scheme.is_some() {
                    encoders.entry(report.name.clone()).or_insert_with(|| vec![None; schemes.len()])[index] =
                        Some(task);
                }
                tensors.push(report);
            }
            let quantized_tensors = tensors.iter().filter(|tensor| tensor.scheme.is_some()).count();
            let Report { input_bytes, bits_per_weight, .. } =
                Report::new(model.size(), output_bytes, tensors, Vec::new());
            let scheme = scheme.name();
            candidates.push(Candidate {
                scheme,
                input_bytes,
                output_bytes,
                bits_per_weight,
                quantized_tensors,
                error: None,
                problem: None,
            });
        }

        let samples = spread(encoders.keys().map(|name| model.tensors[name].count()), values);
        let treatments = encoders.into_iter().zip(samples).filter(|(_, sample)| *sample != Some(0));
        let treatments = treatments.map(|((name, encoders), sample)| {
            let tensor = &model.tensors[&name];
            let task = Compare { source: tensor.place, size: tensor.size, encoders, sample };
            Treatment {
                report: TensorReport::new(&name, tensor.dtype, &tensor.shape, task.len(), 0),
                source: tensor.place,
                task: Arc::new(task),
            }
        });
        let draft = Draft { treatments: treatments.collect(), warnings, ..Draft::default() };
        Ok(Self { plan: Plan::new(model, draft), candidates })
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
        for (tensor, measurements) in self.plan.report().tensors.iter().zip(job.into_measurements()?) {
            for (total, measurement) in totals.iter_mut().zip(measurements) {
                match (&mut *total, measurement) {
                    (Ok(total), Ok(distortion)) => *total += distortion,
                    (Ok(_), Err(error)) => *total = Err(error.in_tensor(&tensor.name)),
                    (Err(_), _) => {}
                }
            }
        }
        let complete = |(candidate, total): (&Candidate, Result<Distortion>)| Candidate {
            problem: total.as_ref().err().map(ToString::to_string),
            error: total.ok().filter(|total| *total != Distortion::default()).map(Accuracy::of),
            ..candidate.clone()
        };
        Ok(self.candidates.iter().zip(totals).map(complete).collect())
    }
}

/// How many values to take of tensors that have `counts`, for about `values` in all. `None` is a whole tensor.
fn spread(counts: impl Iterator<Item = u64>, values: u64) -> Vec<Option<u64>> {
    const POINTS: u64 = 32;
    let mut ends: Vec<u128> = counts.map(u128::from).collect();
    (1..ends.len()).for_each(|index| ends[index] += ends[index - 1]);
    let Some(total) = ends.last().filter(|&&total| total > values.into()) else {
        return vec![None; ends.len()];
    };
    let mut samples = vec![0; ends.len()];
    for point in 1..=POINTS {
        // Steps of the golden ratio cover the model evenly, and cannot fall in with the period of its layers.
        let position = (u128::from((point as u32).wrapping_mul(0x9e37_79b9)) * total) >> 32;
        samples[ends.partition_point(|&end| end <= position)] += values.div_ceil(POINTS).max(1);
    }
    samples.into_iter().map(Some).collect()
}
