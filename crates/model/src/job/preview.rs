//! The first rows of one tensor, before and after.

use super::plan::Plan;
use crate::base::{Dtype, ErrorKind, Place, Result};
use crate::format;
use crate::recipe::Recipe;
use crate::scheme::row_length;
use crate::source::Model;
use crate::task::{Output, Purpose, Schedule, Task, Treatment};
use crate::values::Needs;

const ROWS: u64 = 64;
/// Of short rows it takes more, to have enough for a histogram.
const MIN_VALUES: u64 = 1 << 16;
const MAX_VALUES: u64 = 1 << 20;

/// What a recipe does to about 64 rows of a tensor, in the order in which its format stores them. For a scheme with
/// one range for a tensor, all of it is read, so that the levels are those of the file.
pub struct Preview {
    plan: Plan,
    columns: u64,
    group_size: u64,
}

impl Preview {
    /// For a tensor by its name in a report, in the source or in the output. Of experts, it shows the first.
    ///
    /// # Errors
    /// As for [`Plan::quantize`], or if the recipe does not quantize such a tensor.
    pub fn new(model: &Model, recipe: &Recipe, tensor: &str) -> Result<Self> {
        let rules = format::rules_for(model, recipe)?;
        let model = &*recipe.applied_to(model);
        let weights = format::weights_for(rules.format, model, recipe)?;
        let schedule = format::quantize(&weights, &rules)?;
        let by_source = schedule.encodings().find(|(report, ..)| report.name == tensor);
        let by_output =
            || schedule.encodings().find(|(report, ..)| report.stored_as.as_deref() == Some(tensor));
        let Some((report, source, encode)) = by_source.or_else(by_output) else {
            let message = "the model has no such tensor, or it is not quantized; choose one that the plan gives a scheme";
            return Err(ErrorKind::InvalidOption.because(message).in_tensor(tensor));
        };
        let columns = row_length(encode.values.shape());
        let mut sample = encode.clone().sample(columns.saturating_mul(ROWS).clamp(MIN_VALUES, MAX_VALUES));
        if sample.has_one_range() {
            sample.surveyed = sample.values.count();
        }
        sample.purpose = Purpose::Preview(Place::start_of(0));

        let mut needs = Needs::default();
        sample.values.needs(&(0..sample.surveyed), &mut needs);
        let mut report = report.clone();
        report.input_bytes = needs.of(source).map_or(0, |bytes| bytes.end - bytes.start);

        let group_size = sample.codec.values_per_scale().unwrap_or(sample.count);
        let output = Output::file(2 * sample.count * Dtype::F32.bytes(), Vec::new());
        let treatment = Treatment::new(report, source, Task::Encode(sample));
        let plan = Plan::new(Schedule::new(&weights, vec![treatment], output, Vec::new()));
        Ok(Self { plan, columns, group_size })
    }

    /// Its output is little-endian `f32`: in the first half the values, and in the second what they decode to.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The length of a row. The last row may be short.
    pub fn columns(&self) -> u64 {
        self.columns
    }

    /// How many neighbouring values share one set of levels.
    pub fn group_size(&self) -> u64 {
        self.group_size
    }
}
