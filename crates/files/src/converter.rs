//! The calls: each opens a source, plans, checks the output's place, and only then downloads and converts.

use std::num::NonZero;
use std::path::Path;
use std::{fmt, thread};

use fewbits_model::{
    Candidate, Comparison, Format, Inspection, Model, OutputName, Plan, Recipe, Report, Restore, Scheme,
};

use crate::cancel::CancelToken;
use crate::draft::Draft;
use crate::error::{ErrorKind, Result};
use crate::observer::Observer;
use crate::output::{self, Destination, OutputKind};
use crate::pipeline::Pipeline;
use crate::progress::Progress;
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

/// The options of a call, and the calls. No option changes the output's bytes, but for the choice of a revision.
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
    observer: Observer<'a>,
}

impl<'a> Converter<'a> {
    /// The options of [`quantize`].
    pub fn new() -> Self {
        Self { threads: None, replace: false, measure: false, revision: None, observer: Observer::idle() }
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

    /// The branch, tag or commit of a source that is a model's id. By default it is `main`.
    pub fn revision(self, revision: impl Into<String>) -> Self {
        Self { revision: Some(revision.into()), ..self }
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

    /// Has `callback` told of each warning, as text that is safe to print, before the weights are downloaded or
    /// converted. These are the warnings that the result lists, and one if the cache stands in for the hub.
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
        let output = output.as_ref();
        let planned = self.plan_quantizing(source.as_ref(), Some(output), recipe)?;
        self.carry_out(planned, output, self.measure)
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
        let planned = self.plan_quantizing(source.as_ref(), output, recipe)?;
        if let Some(output) = output {
            planned.check_output(output, self.replace)?;
        }
        Ok(planned.plan.report().clone())
    }

    /// Decodes a `fewbits` file, a GGUF file or an FP8 checkpoint into the plain safetensors file `output`.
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
        if OutputName::of_path(output).format() != Some(Format::Fewbits) {
            let name = output.display();
            let message = format!("dequantize writes safetensors; end the name \"{name}\" in .safetensors");
            return Err(ErrorKind::InvalidOption.because(message).at(output));
        }
        let (source, model) = self.open(source.as_ref(), &[Format::Fewbits])?;
        let plan = Plan::dequantize(&model, restore)?;
        drop(model);
        self.observer.warn(&plan.report().warnings);
        self.carry_out(Planned { source, plan, kind: OutputKind::File }, output, false)
    }

    /// Lists a model's tensors, from its headers alone.
    ///
    /// # Errors
    /// If the source cannot be read, or is no model.
    pub fn inspect(&mut self, source: impl AsRef<Path>) -> Result<Inspection> {
        let (_, model) = self.open(source.as_ref(), &[])?;
        let inspection = model.inspect()?;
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
        let (source, model) = self.open(source.as_ref(), &formats)?;
        let comparison = Comparison::new(&model, recipe, &schemes)?;
        drop(model);
        self.observer.warn(comparison.warnings());

        let files = source.fetch(&mut self.observer)?;
        let pipeline = self.start_pipeline()?;
        let (steps, mut job) = comparison.start(pipeline.options());
        pipeline.run(steps, &mut job, files, None, &mut self.observer)?;
        Ok(comparison.finish(job)?)
    }

    /// The model holds its tokenizer, which is large, so it should not outlive the planning.
    fn open(&mut self, source: &Path, formats: &[Format]) -> Result<(Source, Model)> {
        Source::open(source, self.revision.as_deref(), formats, &mut self.observer)
    }

    fn plan_quantizing(&mut self, source: &Path, output: Option<&Path>, recipe: &Recipe) -> Result<Planned> {
        let name = output.map(OutputName::of_path);
        let recipe = match &name {
            Some(name) => name.require(recipe.clone())?,
            None => recipe.clone(),
        };
        recipe.check()?;

        let format = recipe.output_format();
        let (source, model) = self.open(source, &[format])?;
        let mut plan = Plan::quantize(&model, &recipe)?;
        if name.is_some_and(|name| name.is_archive()) {
            plan = plan.zipped();
        }
        self.observer.warn(&plan.report().warnings);
        let kind = if plan.report().files.is_empty() { OutputKind::File } else { OutputKind::Folder(format) };
        Ok(Planned { source, plan, kind })
    }

    fn carry_out(&mut self, planned: Planned, output: &Path, measure: bool) -> Result<Report> {
        let output = planned.check_output(output, self.replace)?;
        let Planned { source, plan, .. } = planned;
        let files = source.fetch(&mut self.observer)?;

        let mut draft = Draft::begin(output, &plan.report().files)?;
        let pipeline = self.start_pipeline()?;
        let (steps, mut job) = plan.start(pipeline.options().measure(measure));
        pipeline.run(steps, &mut job, files, Some(&mut draft), &mut self.observer)?;
        let report = job.finish()?;

        draft.sync()?;
        // Syncing can take long, and this is the last moment to turn back.
        self.observer.cancel.check()?;
        draft.commit()?;
        Ok(report)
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
            .finish_non_exhaustive()
    }
}

/// A plan, with what it reads and what kind of thing it writes.
struct Planned {
    source: Source,
    plan: Plan,
    kind: OutputKind,
}

impl Planned {
    fn check_output(&self, path: &Path, replace: bool) -> Result<Destination> {
        if self.source.contains(path) {
            return Err(output::protected(path, format!("the output {} is the source", path.display())));
        }
        Destination::new(path, self.kind, replace)
    }
}
