//! The calls: each opens a source, plans, checks the output's place, and only then downloads the weights and converts.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::{fmt, thread};

use fewbits_model::{
    Candidate, Comparison, Format, Inspection, Model, OutputName, Plan, Recipe, Report, Restore, Scheme,
};

use crate::cancel::CancelToken;
use crate::draft::Draft;
use crate::error::Result;
use crate::input::Input;
use crate::observer::Observer;
use crate::origin::Origin;
use crate::output::{self, Destination, OutputKind};
use crate::pipeline::Pipeline;
use crate::progress::Progress;
use crate::request::Request;
use crate::source::Source;

/// Quantizes the model at `source` into the new file or folder `output`, on all cores.
///
/// Unless the recipe names a [`Format`], the output's name chooses it: `*.gguf` is for llama.cpp,
/// `*.safetensors` is the format `fewbits`, and `*.zip` is a checkpoint for transformers in an archive. For that
/// checkpoint as a folder, name [`Format::Transformers`].
///
/// Look at the report's [`warnings`](Report::warnings). A [`Converter`] has more options.
///
/// # Errors
/// If the recipe is impossible, the source cannot be read or stored in the format, or the output exists or cannot be
/// written. The output's path is then as it was.
pub fn quantize(source: impl AsRef<Path>, output: impl AsRef<Path>, recipe: &Recipe) -> Result<Report> {
    Converter::new().quantize(source, output, recipe)
}

/// The options of a call, and the calls. No option changes the output's bytes, but for the choice of a revision or a base.
///
/// ```
/// use fewbits_files::{CancelToken, Converter, ErrorKind, Recipe};
///
/// # let source = "../../www/public/sample.safetensors";
/// # let folder = tempfile::tempdir()?;
/// # let output = folder.path().join("small.safetensors");
/// let token = CancelToken::new();
/// let outcome = Converter::new()
///     .threads(2)
///     .cancel_on(token.clone())
///     .on_progress(|progress| {
///         if progress.fraction() > 0.5 {
///             token.cancel();
///         }
///     })
///     .quantize(source, &output, &Recipe::new());
///
/// assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);
/// assert!(!output.exists());
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use = "a converter does nothing until one of its calls is made"]
pub struct Converter<'a> {
    threads: Option<NonZero<usize>>,
    replace: bool,
    measure: bool,
    revision: Option<String>,
    base: Option<PathBuf>,
    /// Those that are no part of the source.
    inputs: Vec<Input>,
    observer: Observer<'a>,
}

impl<'a> Converter<'a> {
    /// The options of [`quantize`].
    pub fn new() -> Self {
        Self {
            threads: None,
            replace: false,
            measure: false,
            revision: None,
            base: None,
            inputs: Vec::new(),
            observer: Observer::idle(),
        }
    }

    /// How many threads encode or decode; 0, the default, is one per core. One more reads, and the calling thread
    /// writes. Each call starts its own.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: NonZero::new(threads), ..self }
    }

    /// Whether an output may replace a file, or a folder that holds an earlier output and nothing else. The source is
    /// never replaced.
    pub fn replace(self, replace: bool) -> Self {
        Self { replace, ..self }
    }

    /// Whether [`quantize`](Self::quantize) decodes what it writes, so that the report has each tensor's
    /// [`Accuracy`](crate::Accuracy).
    pub fn measure(self, measure: bool) -> Self {
        Self { measure, ..self }
    }

    /// The branch, tag or commit of a source that is on the hub. By default it is the one that a link names, or `main`.
    pub fn revision(self, revision: impl Into<String>) -> Self {
        Self { revision: Some(revision.into()), ..self }
    }

    /// The model that a source which is a LoRA adapter is merged into: a folder, an id or a link. By default it is the
    /// one that the adapter's config names.
    pub fn base(self, base: impl AsRef<Path>) -> Self {
        Self { base: Some(base.as_ref().to_owned()), ..self }
    }

    /// Names a file that the recipe is made from, such as an importance matrix. Like the source, it is never replaced,
    /// and a job fails if it changes from now on. So call this before you read it.
    pub fn depends_on(mut self, file: impl AsRef<Path>) -> Self {
        self.inputs.push(Input::at(file.as_ref().to_owned()));
        self
    }

    /// Lets `token` stop the calls, also while they wait for the hub. What has been downloaded stays in the cache, and
    /// the next call goes on from there.
    pub fn cancel_on(mut self, token: CancelToken) -> Self {
        self.observer.cancel = token;
        self
    }

    /// Has `callback` told of each piece of work, which can be thousands a second. The job waits for it.
    pub fn on_progress(mut self, callback: impl FnMut(Progress<'_>) + Send + 'a) -> Self {
        self.observer.on_progress = Box::new(callback);
        self
    }

    /// Has `callback` told of each warning once, as text that is safe to print. Those of the plan come before the
    /// weights are downloaded or converted, and those that only the weights show come at the end. The result lists
    /// them all, but for those about the hub: that the call waits for it and why, or that the cache stands in.
    pub fn on_warning(mut self, callback: impl FnMut(&str) + Send + 'a) -> Self {
        self.observer.on_warning = Box::new(callback);
        self
    }

    /// Does what the function [`quantize`] does, with these options.
    ///
    /// # Errors
    /// As for that.
    pub fn quantize(
        &mut self,
        source: impl AsRef<Path>,
        output: impl AsRef<Path>,
        recipe: &Recipe,
    ) -> Result<Report> {
        let name = OutputName::of_path(output.as_ref());
        let request = Request::new(Some(&name), recipe)?;
        let origin = self.locate_for(source.as_ref(), output.as_ref(), request.kind())?;
        let planned = self.plan_quantizing(&origin, &request)?;
        self.carry_out(planned, output.as_ref(), self.measure)
    }

    /// A dry run of [`quantize`](Self::quantize): gives each tensor's treatment and the exact size, from headers and
    /// configs alone. Without an `output`, the recipe alone chooses the format.
    ///
    /// # Errors
    /// Those of `quantize` that do not depend on the weights or on the writing.
    pub fn plan(
        &mut self,
        source: impl AsRef<Path>,
        output: Option<&Path>,
        recipe: &Recipe,
    ) -> Result<Report> {
        let request = Request::new(output.map(OutputName::of_path).as_ref(), recipe)?;
        let origin = self.locate(source.as_ref())?;
        let planned = self.plan_quantizing(&origin, &request)?;
        if let Some(output) = output {
            self.check_output(&planned, output)?;
        }
        Ok(planned.completed(planned.plan.report().clone()))
    }

    /// Decodes a `fewbits` file, a GGUF file, or a checkpoint in FP8 or of bitsandbytes into the plain safetensors file `output`.
    ///
    /// # Errors
    /// If the source is none of these or cannot be decoded, or the output is not named `*.safetensors`, exists or
    /// cannot be written. The output's path is then as it was.
    pub fn dequantize(
        &mut self,
        source: impl AsRef<Path>,
        output: impl AsRef<Path>,
        restore: &Restore,
    ) -> Result<Report> {
        let output = output.as_ref();
        OutputName::of_path(output).require_dequantized()?;
        let origin = self.locate_for(source.as_ref(), output, OutputKind::File)?;
        let dequantize = |model: &Model| Plan::dequantize(model, restore);
        let (source, plan) = Source::open(&origin, &[Format::Fewbits], &mut self.observer, dequantize)?;
        self.observer.warn(&plan.report().warnings);
        self.carry_out(Planned { source, plan, kind: OutputKind::File, name_warning: None }, output, false)
    }

    /// Lists a model's tensors, from its headers alone.
    ///
    /// # Errors
    /// If the source cannot be read, or is no model.
    pub fn inspect(&mut self, source: impl AsRef<Path>) -> Result<Inspection> {
        let origin = self.locate(source.as_ref())?;
        let (_, inspection) = Source::open(&origin, &[], &mut self.observer, Model::inspect)?;
        self.observer.warn(&inspection.warnings);
        Ok(inspection)
    }

    /// Measures the size and the error that `recipe` gives with each of `schemes` in place of its own, and writes
    /// nothing. With no schemes, it tries all of the recipe's format.
    ///
    /// # Errors
    /// If the recipe is impossible, or the source cannot be read or stored in a scheme's format.
    pub fn compare(
        &mut self,
        source: impl AsRef<Path>,
        recipe: &Recipe,
        schemes: &[&'static Scheme],
    ) -> Result<Vec<Candidate>> {
        let mut schemes = schemes.to_vec();
        if schemes.is_empty() {
            schemes.extend(recipe.output_format().schemes());
        }
        let format_of = |scheme: &&Scheme| recipe.clone().scheme(scheme.name()).output_format();
        let formats: Vec<Format> = schemes.iter().map(format_of).collect();
        let origin = self.locate(source.as_ref())?;
        let compare = |model: &Model| Comparison::new(model, recipe, &schemes);
        let (mut source, comparison) =
            Source::open_merged(&origin, self.base.as_deref(), &formats, &mut self.observer, compare)?;
        self.observer.warn(comparison.warnings());

        let files = source.fetch(&mut self.observer)?;
        let pipeline = self.start_pipeline()?;
        let (steps, mut job) = comparison.start(pipeline.options());
        pipeline.run(steps, &mut job, files, None, &mut self.observer)?;
        self.check_unchanged(&source)?;
        let candidates = comparison.finish(job)?;
        source.approve(&mut self.observer);
        Ok(candidates)
    }

    fn locate<'p>(&self, source: &'p Path) -> Result<Origin<'p>> {
        Origin::of(source, self.revision.as_deref())
    }

    /// Also tries the output's place before the hub is asked anything. A source on the disk is opened first, so that
    /// an output that is the source is called so.
    fn locate_for<'p>(&self, source: &'p Path, output: &Path, kind: OutputKind) -> Result<Origin<'p>> {
        let origin = self.locate(source)?;
        if let Origin::Hub { .. } = origin {
            Draft::try_out(self.destination(output, kind)?)?;
        }
        Ok(origin)
    }

    fn plan_quantizing(&mut self, origin: &Origin, request: &Request) -> Result<Planned> {
        let formats = [request.recipe.output_format()];
        let (source, plan) =
            Source::open_merged(origin, self.base.as_deref(), &formats, &mut self.observer, |model| {
                request.plan(model)
            })?;
        self.observer.warn(request.name_warning.as_slice());
        self.observer.warn(&plan.report().warnings);
        Ok(Planned { source, plan, kind: request.kind(), name_warning: request.name_warning.clone() })
    }

    fn carry_out(&mut self, mut planned: Planned, output: &Path, measure: bool) -> Result<Report> {
        let output = self.check_output(&planned, output)?;
        let Planned { source, plan, .. } = &mut planned;
        let files = source.fetch(&mut self.observer)?;

        let mut draft = Draft::begin(output, &plan.report().files)?;
        let pipeline = self.start_pipeline()?;
        let (steps, mut job) = plan.start(pipeline.options().measure(measure));
        pipeline.run(steps, &mut job, files, Some(&mut draft), &mut self.observer)?;
        let report = job.finish()?;

        let is_new = |warning: &&String| !plan.report().warnings.contains(warning);
        self.observer.warn(&Vec::from_iter(report.warnings.iter().filter(is_new).cloned()));
        self.check_unchanged(source)?;
        source.approve(&mut self.observer);

        draft.sync()?;
        // Syncing can take long, and this is the last moment to turn back.
        self.observer.cancel.check()?;
        draft.commit()?;
        Ok(planned.completed(report))
    }

    fn check_output(&self, planned: &Planned, path: &Path) -> Result<Destination> {
        for input in planned.source.inputs() {
            output::check_spares(path, input, "the source")?;
        }
        self.destination(path, planned.kind)
    }

    fn destination(&self, path: &Path, kind: OutputKind) -> Result<Destination> {
        for input in &self.inputs {
            output::check_spares(path, input, "an input of the job")?;
        }
        Destination::new(path, kind, self.replace)
    }

    /// Each read has checked its own file. This finds a change to one that was read before.
    fn check_unchanged(&self, source: &Source) -> Result<()> {
        source.inputs().chain(&self.inputs).try_for_each(Input::check)
    }

    fn start_pipeline(&self) -> Result<Pipeline> {
        let threads = self.threads.or_else(|| thread::available_parallelism().ok());
        Pipeline::new(threads.map_or(1, NonZero::get))
    }
}

impl Default for Converter<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Converter<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Converter")
            .field("threads", &self.threads)
            .field("replace", &self.replace)
            .field("measure", &self.measure)
            .field("revision", &self.revision)
            .field("base", &self.base)
            .finish_non_exhaustive()
    }
}

/// A plan, with what it reads and what kind of thing it writes.
struct Planned {
    source: Source,
    plan: Plan,
    kind: OutputKind,
    name_warning: Option<String>,
}

impl Planned {
    /// Adds what the plan cannot know, since it never sees the output's name.
    fn completed(&self, mut report: Report) -> Report {
        report.warnings.splice(..0, self.name_warning.clone());
        report
    }
}
