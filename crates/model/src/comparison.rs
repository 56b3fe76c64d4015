//! The size and the error of several schemes on one model.

use std::sync::Arc;

use fewbits::Distortion;
use serde::Serialize;

use crate::format::fewbits::{Selection, quantize};
use crate::plan::{Draft, Treatment};
use crate::task::{Compare, Task};
use crate::{Accuracy, Job, Model, Plan, Recipe, Report, Result, RunOptions, Scheme, Steps, TensorReport};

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
    /// The exact size of the `fewbits` file.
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
    ///
    /// # Errors
    /// As for [`Plan::quantize`].
    pub fn new(model: &Model, recipe: &Recipe, schemes: &[&'static Scheme]) -> Result<Self> {
        let mut encoders: Vec<Vec<Option<Arc<dyn Task>>>> = vec![Vec::new(); model.tensors.len()];
        let (mut candidates, mut warnings) = (Vec::new(), Vec::new());
        for scheme in schemes {
            let rules = recipe.clone().scheme(scheme.name()).resolve_among(schemes)?;
            warnings = rules.warnings(model.tensors.keys().map(String::as_str));
            let Draft { output_bytes, treatments, .. } = quantize(model, &rules, Selection::Worthwhile)?;
            let mut tensors = Vec::new();
            for (Treatment { report, task, .. }, encoders) in treatments.into_iter().zip(&mut encoders) {
                encoders.push(report.scheme.is_some().then_some(task));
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

        let wanted =
            model.tensors.iter().zip(encoders).filter(|(_, encoders)| encoders.iter().any(Option::is_some));
        let treatments = wanted.map(|((name, tensor), encoders)| Treatment {
            report: TensorReport::new(name, tensor.dtype, &tensor.shape, tensor.size, 0),
            source: tensor.place,
            task: Arc::new(Compare {
                source: tensor.place,
                count: tensor.count(),
                element_bytes: tensor.dtype.bits() / 8,
                encoders,
            }),
        });
        let draft = Draft { header: Vec::new(), output_bytes: 0, treatments: treatments.collect(), warnings };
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
            error: total.ok().filter(|_| candidate.quantized_tensors > 0).map(Accuracy::of),
            ..candidate.clone()
        };
        Ok(self.candidates.iter().zip(totals).map(complete).collect())
    }
}
