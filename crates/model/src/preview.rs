//! The first rows of one tensor, before and after.

use std::sync::Arc;

use crate::plan::{Draft, Treatment};
use crate::task::{Reveal, Sample};
use crate::{ErrorKind, Model, Plan, Recipe, Result, TensorReport};

const ROWS: u64 = 64;
const VALUES: std::ops::RangeInclusive<u64> = 1 << 16..=1 << 20;

/// What a recipe does to about 64 rows of a tensor, in the order in which its format stores them. A statistic of the
/// whole tensor, such as its range, is taken from these rows alone.
pub struct Preview {
    plan: Plan,
    sample: Sample,
}

impl Preview {
    /// For a tensor by its name in the source.
    ///
    /// # Errors
    /// As for [`Plan::quantize`], or if the recipe does not quantize such a tensor.
    pub fn new(model: &Model, recipe: &Recipe, tensor: &str) -> Result<Self> {
        let rules = recipe.resolve()?;
        let model = &rules.format.view(model)?;
        let treatments = rules.format.plan(model, &rules)?.treatments;
        let found =
            treatments.into_iter().find(|treatment| treatment.report.name == tensor).and_then(|treatment| {
                let values = treatment
                    .task
                    .sample(1)?
                    .columns
                    .saturating_mul(ROWS)
                    .clamp(*VALUES.start(), *VALUES.end());
                Some((treatment.task.sample(values)?, treatment))
            });
        let (sample, Treatment { report, source, task }) = found.ok_or_else(|| {
            let message = "the model has no such tensor, or it is not quantized; choose one that the plan gives a scheme";
            ErrorKind::InvalidOption.because(message).in_tensor(tensor)
        })?;
        let report = TensorReport { input_bytes: sample.source_bytes, ..report };
        let treatments = vec![Treatment { report, source, task: Arc::new(Reveal { inner: task, sample }) }];
        Ok(Self {
            plan: Plan::new(model, Draft { treatments, output_bytes: 8 * sample.values, ..Draft::default() }),
            sample,
        })
    }

    /// Its output is little-endian `f32`: in the first half the values, and in the second what they decode to.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The length of a row. The last row may be short.
    pub fn columns(&self) -> u64 {
        self.sample.columns
    }

    /// How many neighbouring values share one set of levels.
    pub fn group_size(&self) -> u64 {
        self.sample.group.unwrap_or(self.sample.values)
    }
}
