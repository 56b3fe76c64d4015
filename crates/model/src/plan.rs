//! Plans: everything about a job that its headers decide.

use std::sync::Arc;

use crate::format::fewbits::{self, Selection};
use crate::source::Place;
use crate::task::Task;
use crate::{Dtype, Format, Job, Model, Recipe, Report, Restore, Result, RunOptions, Steps, TensorReport};

/// What will become of each tensor, and where every output byte goes.
#[derive(Clone)]
pub struct Plan(Arc<Schedule>);

pub(crate) struct Schedule {
    pub report: Report,
    pub header: Vec<u8>,
    /// In the order of the source, which is so read from front to back.
    pub items: Vec<Item>,
    /// The bytes that the items read.
    pub work: u64,
}

/// A task, with what errors and progress need to know about it.
pub(crate) struct Item {
    pub task: Arc<dyn Task>,
    pub file: Arc<str>,
    /// The tensor's place in the report.
    pub tensor: usize,
    source_bytes: u64,
}

impl Item {
    /// The share of the source bytes that lies before this unit.
    pub fn bytes_before(&self, unit: u64) -> u64 {
        (u128::from(self.source_bytes) * u128::from(unit) / u128::from(self.task.len())) as u64
    }
}

/// What a format decides for one tensor.
pub(crate) struct Treatment {
    pub report: TensorReport,
    pub source: Place,
    pub task: Arc<dyn Task>,
}

/// What a format decides for a model.
pub(crate) struct Draft {
    pub header: Vec<u8>,
    pub output_bytes: u64,
    pub treatments: Vec<Treatment>,
    pub warnings: Vec<String>,
}

impl Plan {
    /// Plans to quantize a model.
    ///
    /// # Errors
    /// If the recipe is impossible, or the model cannot be stored in its format.
    pub fn quantize(model: &Model, recipe: &Recipe) -> Result<Self> {
        let rules = recipe.resolve()?;
        let draft = match rules.format {
            Format::Fewbits => fewbits::quantize(model, &rules, Selection::Worthwhile)?,
        };
        Ok(Self::new(model, draft))
    }

    /// Plans to quantize one tensor, whatever its rank and size, into a `fewbits` file. Its bytes are all
    /// of source file 0, and its name is `values`.
    ///
    /// # Errors
    /// If the recipe is impossible, or its scheme cannot take this tensor.
    pub fn quantize_tensor(dtype: Dtype, shape: &[u64], recipe: &Recipe) -> Result<Self> {
        let model = Model::of_tensor(dtype, shape)?;
        Ok(Self::new(&model, fewbits::quantize(&model, &recipe.resolve()?, Selection::All)?))
    }

    /// Plans to decode a `fewbits` file into plain safetensors.
    ///
    /// # Errors
    /// If the model is not such a file, or a tensor that is not skipped cannot be decoded.
    pub fn dequantize(model: &Model, restore: &Restore) -> Result<Self> {
        Ok(Self::new(model, fewbits::dequantize(model, restore)?))
    }

    pub(crate) fn new(model: &Model, draft: Draft) -> Self {
        let files: Vec<Arc<str>> = model.files.iter().map(|file| file.name.as_str().into()).collect();
        let mut items = Vec::new();
        let mut tensors = Vec::new();
        for (tensor, Treatment { report, source, task }) in draft.treatments.into_iter().enumerate() {
            if task.len() > 0 {
                let file = Arc::clone(&files[source.file]);
                items.push((source.offset, Item { task, file, tensor, source_bytes: report.input_bytes }));
            }
            tensors.push(report);
        }
        items.sort_by(|(a_offset, a), (b_offset, b)| (&a.file, a_offset).cmp(&(&b.file, b_offset)));
        let items: Vec<Item> = items.into_iter().map(|(_, item)| item).collect();
        let work = items.iter().map(|item| item.source_bytes * (1 + u64::from(item.task.surveys()))).sum();
        let warnings = [model.warnings.clone(), draft.warnings].concat();
        let report = Report::new(model.size(), draft.output_bytes, tensors, warnings);
        Self(Arc::new(Schedule { report, header: draft.header, items, work }))
    }

    /// Each tensor's treatment, and the exact size of the output.
    pub fn report(&self) -> &Report {
        &self.0.report
    }

    /// Starts a job: the steps say what to read, and the job turns that into what to write.
    pub fn start(&self, options: RunOptions) -> (Steps, Job) {
        (Steps::new(Arc::clone(&self.0), options.chunk_values), Job::new(Arc::clone(&self.0), options))
    }
}
