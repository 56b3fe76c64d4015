//! Plans: everything about a job that its headers decide.

use std::sync::Arc;

use crate::format;
use crate::source::Place;
use crate::step::Regions;
use crate::task::{Task, Widen};
use crate::zip::Archive;
use crate::{
    Dtype, Job, Model, OutputFile, Recipe, Report, Restore, Result, RunOptions, Steps, TensorReport,
};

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
pub struct Plan(Arc<Schedule>);

#[derive(Clone)]
pub(crate) struct Schedule {
    pub report: Report,
    pub literals: Arc<[Literal]>,
    pub archive: Option<Archive>,
    /// In the order of the source, which is so read from front to back.
    pub items: Vec<Item>,
    /// The bytes that the items read.
    pub work: u64,
}

/// A task, with what errors and progress need to know about it.
#[derive(Clone)]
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

/// Output bytes that the plan knows.
pub(crate) struct Literal {
    place: Place,
    bytes: Vec<u8>,
}

impl Literal {
    /// In the file of the tensors.
    pub fn at(offset: u64, bytes: Vec<u8>) -> Self {
        Self { place: Place { file: 0, offset }, bytes }
    }

    /// All of another file.
    pub fn in_file(file: usize, bytes: Vec<u8>) -> Self {
        Self { place: Place { file, offset: 0 }, bytes }
    }

    pub fn write(&self, output: &mut Regions) {
        output.put(self.place.file, self.place.offset, &self.bytes);
    }
}

/// What a format decides for a model.
#[derive(Default)]
pub(crate) struct Draft {
    /// The header is the last.
    pub literals: Vec<Literal>,
    /// If the output is a folder. Tasks write to the first.
    pub files: Vec<OutputFile>,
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
        let model = rules.format.view(model)?;
        Ok(Self::new(&model, rules.format.plan(&model, &rules)?))
    }

    /// Plans to quantize one tensor, whatever its rank and size: into a GGUF file for a preset, which gives it its base
    /// type, and else into a `fewbits` file. Its bytes are all of source file 0, and its name is `values`.
    ///
    /// # Errors
    /// If the recipe is impossible, or its scheme cannot take this tensor.
    pub fn quantize_tensor(dtype: Dtype, shape: &[u64], recipe: &Recipe) -> Result<Self> {
        let (model, rules) = (Model::of_tensor(dtype, shape)?, recipe.resolve()?);
        Ok(Self::new(&model, rules.format.plan_tensor(&model, &rules)?))
    }

    /// Plans to decode a `fewbits` file, a GGUF file or an FP8 checkpoint into plain safetensors.
    ///
    /// # Errors
    /// If the model is not such a file, or a tensor that is not skipped cannot be decoded.
    pub fn dequantize(model: &Model, restore: &Restore) -> Result<Self> {
        let model = format::restorable(model)?;
        Ok(Self::new(&model, format::dequantize(&model, restore)?))
    }

    pub(crate) fn new(model: &Model, draft: Draft) -> Self {
        let files: Vec<Arc<str>> = model.files.iter().map(|file| file.name.as_str().into()).collect();
        let mut items = Vec::new();
        let mut tensors = Vec::new();
        for (tensor, Treatment { mut report, source, mut task }) in draft.treatments.into_iter().enumerate() {
            if task.len() > 0 {
                if let Some(coding) = model.codings.get(&source) {
                    report.input_bytes = report.input_bytes / 4 * (coding.dtype.bits() / 8);
                    task = Arc::new(Widen { coding: Arc::clone(coding), source, inner: task });
                }
                let file = Arc::clone(&files[source.file]);
                items.push((source.offset, Item { task, file, tensor, source_bytes: report.input_bytes }));
            }
            tensors.push(report);
        }
        items.sort_by(|(a_offset, a), (b_offset, b)| (&a.file, a_offset).cmp(&(&b.file, b_offset)));
        let items: Vec<Item> = items.into_iter().map(|(_, item)| item).collect();
        let work = items.iter().map(|item| item.source_bytes * (1 + u64::from(item.task.surveys()))).sum();
        let warnings = [model.warnings.clone(), draft.warnings].concat();
        let report =
            Report { files: draft.files, ..Report::new(model.size(), draft.output_bytes, tensors, warnings) };
        Self(Arc::new(Schedule { report, literals: draft.literals.into(), archive: None, items, work }))
    }

    /// The same plan with one output file: a folder becomes a zip archive, and a file stays as it is.
    #[must_use]
    pub fn zipped(mut self) -> Self {
        if !self.0.report.files.is_empty() {
            let schedule = Arc::make_mut(&mut self.0);
            let archive = Archive::new(&std::mem::take(&mut schedule.report.files));
            schedule.report.output_bytes = archive.size();
            schedule.archive = Some(archive);
        }
        self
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
