//! All that a format decides: each tensor's task, the order of work, and the bytes that no task writes.

use std::sync::Arc;

use super::chunk::Pass;
use super::concern::NonFinite;
use super::encode::Encode;
use super::kinds::Task;
use crate::base::{Literal, OutputFile, Place, Report, TensorReport};
use crate::source::{Weight, Weights};
use crate::values::Needs;

/// What becomes of one tensor.
pub(crate) struct Treatment {
    pub report: TensorReport,
    /// One, or one for each expert.
    pub portions: Vec<Portion>,
}

/// The work on one run of a source's tensor.
pub(crate) struct Portion {
    /// The array that its data is in.
    pub source: Place,
    /// What errors call it, if it is not all of its line in the report.
    pub name: Option<Box<str>>,
    /// Several share one reading of it.
    pub tasks: Vec<Task>,
}

impl Treatment {
    pub fn new(report: TensorReport, source: Place, task: Task) -> Self {
        Self { report, portions: vec![Portion { source, name: None, tasks: vec![task] }] }
    }

    /// Of a tensor that goes into the output as it is.
    pub fn kept(weight: &Weight<'_>, reason: &str, target: Place, non_finite: NonFinite) -> Self {
        let mut report = weight.report(weight.kept_bytes());
        report.kept = Some(reason.to_owned());
        Self::new(report, weight.place(), Task::keep(weight, target, non_finite))
    }
}

/// The output, apart from what the tasks write.
#[derive(Default)]
pub(crate) struct Output {
    pub size: u64,
    /// If it is a folder, or in parts. A [`Place`] names a file by its index here.
    pub files: Vec<OutputFile>,
    /// They are written after all tensors, in this order. A header goes last, so that no unfinished file is valid.
    pub literals: Vec<Literal>,
}

impl Output {
    /// One that is no folder. Every place in it is in file 0.
    pub fn file(size: u64, literals: Vec<Literal>) -> Self {
        Self { size, files: Vec::new(), literals }
    }
}

pub(crate) struct Schedule {
    pub report: Report,
    /// In the order of work.
    pub readings: Vec<Reading>,
    pub literals: Vec<Literal>,
}

/// A [`Portion`], with what errors and progress say about it.
pub(crate) struct Reading {
    /// The tensor's index in the report.
    pub tensor: usize,
    pub portion: Portion,
    pub file_name: Arc<str>,
    /// Where in that file it starts to read.
    offset: u64,
    /// What the longer pass reads.
    pub source_bytes: u64,
}

impl Schedule {
    /// The treatments are reported, and worked on, in the order given.
    pub fn new(
        weights: &Weights<'_>,
        treatments: Vec<Treatment>,
        output: Output,
        warnings: Vec<String>,
    ) -> Self {
        let file_names: Vec<Arc<str>> =
            weights.model.files.iter().map(|file| file.name.as_str().into()).collect();
        let mut readings = Vec::with_capacity(treatments.len());
        let take_portions = |(tensor, Treatment { report, portions })| {
            let reading = |portion| Reading::new(tensor, portion, &file_names);
            readings.extend(portions.into_iter().map(reading).filter(|reading| reading.source_bytes > 0));
            report
        };
        // Collected, the reports take over the memory of the treatments.
        let reports = treatments.into_iter().enumerate().map(take_portions).collect();
        let warnings = [weights.warnings.clone(), warnings].concat();
        let report = Report {
            files: output.files,
            ..Report::new(weights.model.size(), output.size, reports, warnings)
        };
        Self { report, readings, literals: output.literals }
    }

    /// Works through each source file from front to back, which disks and servers like best.
    pub fn in_source_order(mut self) -> Self {
        self.readings.sort_by(|a, b| (&a.file_name, a.offset).cmp(&(&b.file_name, b.offset)));
        self
    }

    /// The tasks that encode, each with its tensor's report and its source, to be put to another purpose.
    pub fn encodings(&self) -> impl Iterator<Item = (&TensorReport, Place, &Encode)> {
        self.readings.iter().filter_map(|reading| match reading.portion.tasks.first()? {
            Task::Encode(encode) => {
                Some((&self.report.tensors[reading.tensor], reading.portion.source, encode))
            }
            Task::Copy(_) | Task::Convert(_) | Task::Verify(_) => None,
        })
    }
}

impl Reading {
    fn new(tensor: usize, portion: Portion, file_names: &[Arc<str>]) -> Self {
        let mut needs = Needs::default();
        for task in portion.tasks.iter().filter(|task| task.len(Pass::Survey) > 0) {
            task.needs(&(0..task.len(Pass::Survey)), &mut needs);
        }
        let source = portion.source;
        // A strip of a matrix needs nothing of the array's start, but arrays of its own within it.
        let start = needs.iter().find(|(array, _)| array.file == source.file && *array >= source);
        Self {
            tensor,
            portion,
            file_name: Arc::clone(&file_names[source.file]),
            offset: start.map_or(source.offset, |(array, bytes)| array.offset + bytes.start),
            source_bytes: needs.size(),
        }
    }

    pub fn tasks(&self) -> &[Task] {
        &self.portion.tasks
    }

    /// It is the same for readings whose tasks keep pace on the same bytes. A copy counts bytes, and so does not keep
    /// pace with a task that counts values.
    pub fn span(&self) -> (&str, u64, u64, u64) {
        (&self.file_name, self.offset, self.source_bytes, self.tasks()[0].len(Pass::Write))
    }
}
