//! The calls: each opens a source, plans, checks the output's place, and only then downloads and converts the weights.

mod running;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::{fmt, thread};

use fewbits_model::{
    Candidate, Comparison, Format, Inspection, Job, Model, Outcome, OutputName, Plan, PlanSet, Recipe,
    Report, Restore, RunOptions, Scheme, Steps,
};
use fewbits_run::{Calibration, Sample};

use crate::cancel::CancelToken;
use crate::draft::{Draft, Drafts};
use crate::error::Result;
use crate::input::Input;
use crate::observer::Observer;
use crate::origin::Origin;
use crate::output::{self, Destination};
use crate::outputs::{Outputs, Target};
use crate::pipeline::Pipeline;
use crate::progress::Progress;
use crate::shelf::Shelf;
use crate::source::Source;

/// Quantizes the model at `source` into the new file or folder `output`, on all cores.
///
/// Unless the recipe names a [`Format`], the output's name chooses it: `*.gguf` is for llama.cpp, `*.onnx` for ONNX Runtime,
/// `*.safetensors` is the format `fewbits`, and `*.zip` is a checkpoint for transformers in an archive. For that
/// checkpoint as a folder, name [`Format::Transformers`], and for the folder that transformers.js loads, [`Format::Onnx`].
///
/// Look at the report's [`warnings`](Report::warnings). A [`Converter`] has more options.
///
/// # Errors
/// If the recipe is impossible, the source cannot be read or stored in the format, or the output exists or cannot be
/// written. The output's path is then as it was.
pub fn quantize(source: impl AsRef<Path>, output: impl AsRef<Path>, recipe: &Recipe) -> Result<Report> {
    Converter::new().quantize(source, output, recipe)
}

/// The options of a call, and the calls. No option changes the output's bytes, but for the choice of a revision, a base
/// or a tokenizer, and for calibration.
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
    tokenizer: Option<PathBuf>,
    sample: Option<Sample>,
    /// Those that are no part of the source.
    inputs: Vec<Input>,
    /// Of the call under way.
    tokenizer_files: Vec<Input>,
    observer: Observer<'a>,
}

enum Planned {
    Plain(PlanSet),
    Calibrated(Box<Calibration>),
}

impl Planned {
    fn outcomes(&self) -> Vec<Outcome> {
        match self {
            Self::Plain(set) => set.outcomes(),
            Self::Calibrated(calibration) => calibration.outcomes(),
        }
    }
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
            tokenizer: None,
            sample: None,
            inputs: Vec::new(),
            tokenizer_files: Vec::new(),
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

    /// A tokenizer that takes the place of the source's, with its chat templates if it has any: a `tokenizer.json` or
    /// `tokenizer.model`, a folder, an id or a link.
    pub fn tokenizer(self, tokenizer: impl AsRef<Path>) -> Self {
        Self { tokenizer: Some(tokenizer.as_ref().to_owned()), ..self }
    }

    /// Has [`quantize`](Self::quantize) run the model on a text, and round each weight so that the answers change
    /// least. It is for GGUF, and takes far longer. With a [size](Recipe::size), the types are chosen that way too.
    pub fn calibrate(self, sample: Sample) -> Self {
        Self { sample: Some(sample), ..self }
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
        Ok(self.quantize_set(source, Some(output.as_ref()), recipe, &[])?.remove(0).report)
    }

    /// Writes one output for each of `schemes`, or with none for the recipe's own, from one reading of the source. Each
    /// has the bytes that [`quantize`](Self::quantize) would give it.
    ///
    /// `{scheme}` in `output` stands for each one's scheme. Without an `output`, they are named after the model and the
    /// scheme, in the working folder.
    ///
    /// # Errors
    /// As for `quantize`, or if two outputs would have one name. All their paths are then as they were.
    pub fn quantize_set(
        &mut self,
        source: impl AsRef<Path>,
        output: Option<&Path>,
        recipe: &Recipe,
        schemes: &[&'static Scheme],
    ) -> Result<Vec<Outcome>> {
        let mut outputs = self.outputs(output, recipe, schemes)?;
        let origin = self.locate_for(source.as_ref(), &outputs.known()?)?;
        let (mut source, planned) = self.plan_quantizing(&origin, &mut outputs)?;
        let announced = planned.outcomes();
        let (outcomes, drafts) = match planned {
            Planned::Plain(set) => {
                let measure = self.measure;
                let start = |options: RunOptions| set.start(options.measure(measure));
                let (job, drafts) = self.carry_out(&mut source, &outputs.planned(&announced)?, start)?;
                (set.finish(job)?, drafts)
            }
            Planned::Calibrated(calibration) => {
                self.carry_out_calibrated(&mut source, &outputs, *calibration)?
            }
        };
        self.warn_of(&outcomes, &announced);
        self.commit(&source, drafts)?;
        Ok(outcomes)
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
        Ok(self.plan_set(source, output, recipe, &[])?.remove(0).report)
    }

    /// A dry run of [`quantize_set`](Self::quantize_set). It looks at the outputs' places only if `output` is given.
    ///
    /// # Errors
    /// Those of `quantize_set` that do not depend on the weights or on the writing.
    pub fn plan_set(
        &mut self,
        source: impl AsRef<Path>,
        output: Option<&Path>,
        recipe: &Recipe,
        schemes: &[&'static Scheme],
    ) -> Result<Vec<Outcome>> {
        let mut outputs = self.outputs(output, recipe, schemes)?;
        let origin = self.locate(source.as_ref())?;
        let (source, planned) = self.plan_quantizing(&origin, &mut outputs)?;
        let outcomes = planned.outcomes();
        if output.is_some() {
            self.destinations(&source, &outputs.planned(&outcomes)?)?;
        }
        Ok(outcomes)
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
        let targets = [Target::file(output.to_owned())];
        let origin = self.locate_for(source.as_ref(), &targets)?;
        let dequantize = |model: &Model| Plan::dequantize(model, restore);
        let (mut source, plan) = Source::open(&origin, &[Format::Fewbits], &mut self.observer, dequantize)?;
        let planned = &plan.report().warnings;
        self.observer.warn(planned);
        let (job, drafts) = self.carry_out(&mut source, &targets, |options| plan.start(options))?;
        let report = job.finish()?;
        self.observer.warn(&report.warnings[planned.len()..]);
        self.commit(&source, drafts)?;
        Ok(report)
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
        let format_of = |scheme: &&Scheme| recipe.clone().scheme(scheme.name()).output_format();
        let formats: Vec<Format> = if schemes.is_empty() {
            vec![recipe.output_format()]
        } else {
            schemes.iter().map(format_of).collect()
        };
        let origin = self.locate(source.as_ref())?;
        let recipe = match self.open_tokenizer()? {
            Some(donor) => recipe.clone().tokenizer(donor),
            None => recipe.clone(),
        };
        let compare = |model: &Model| match schemes {
            [] => Comparison::new(model, &recipe, &Comparison::default_schemes(model, &recipe)),
            named => Comparison::new(model, &recipe, named),
        };
        let (mut source, comparison) =
            Source::open_merged(&origin, self.base.as_deref(), &formats, &mut self.observer, compare)?;
        self.observer.warn(comparison.warnings());

        let pipeline = self.start_pipeline()?;
        let (steps, mut job) = comparison.start(pipeline.options());
        pipeline.run(steps, &mut job, source.shelf(), None, &mut self.observer)?;
        self.check_unchanged(&source)?;
        let candidates = comparison.finish(job)?;
        source.approve(&mut self.observer);
        Ok(candidates)
    }

    fn outputs<'p>(
        &self,
        path: Option<&'p Path>,
        recipe: &Recipe,
        schemes: &[&'static Scheme],
    ) -> Result<Outputs<'p>> {
        let recipe = if self.sample.is_some() { recipe.clone().calibrated() } else { recipe.clone() };
        Outputs::new(path, &recipe, schemes)
    }

    fn locate<'p>(&self, source: &'p Path) -> Result<Origin<'p>> {
        Origin::of(source, self.revision.as_deref())
    }

    /// Also tries the output's place before the hub is asked anything. A source on the disk is opened first, so that
    /// an output that is the source is called so.
    fn locate_for<'p>(&self, source: &'p Path, targets: &[Target]) -> Result<Origin<'p>> {
        let origin = self.locate(source)?;
        if let Origin::Hub { .. } = origin {
            targets.iter().try_for_each(|target| Draft::try_out(self.destination(target)?))?;
        }
        Ok(origin)
    }

    /// Its files are inputs of the job from then on.
    fn open_tokenizer(&mut self) -> Result<Option<Model>> {
        self.tokenizer_files.clear();
        let Some(path) = &self.tokenizer else { return Ok(None) };
        let (source, donor) = Source::open_tokenizer(&Origin::of(path, None)?, &mut self.observer)?;
        self.tokenizer_files.extend(source.inputs().cloned());
        Ok(Some(donor))
    }

    /// Also suits `outputs` to the model.
    fn plan_quantizing(&mut self, origin: &Origin, outputs: &mut Outputs) -> Result<(Source, Planned)> {
        let request = match self.open_tokenizer()? {
            Some(donor) => outputs.request.clone().amended(|recipe| recipe.tokenizer(donor))?,
            None => outputs.request.clone(),
        };
        let plan = |model: &Model| {
            let planned = match &self.sample {
                Some(sample) => Planned::Calibrated(Calibration::new(model, &request, sample)?.into()),
                None => Planned::Plain(request.plan(model)?),
            };
            Ok((planned, outputs.request.suited_to(model)))
        };
        let (source, (planned, suited)) =
            Source::open_merged(origin, self.base.as_deref(), &[request.format()], &mut self.observer, plan)?;
        outputs.request = suited;
        self.warn_of(&planned.outcomes(), &[]);
        Ok((source, planned))
    }

    /// Of what was not `planned`. A warning that only some outputs have starts with their schemes.
    fn warn_of(&mut self, outcomes: &[Outcome], planned: &[Outcome]) {
        let mut told: Vec<&String> = planned.iter().flat_map(|outcome| &outcome.report.warnings).collect();
        for warning in outcomes.iter().flat_map(|outcome| &outcome.report.warnings) {
            if told.contains(&warning) {
                continue;
            }
            told.push(warning);
            let having = outcomes.iter().filter(|outcome| outcome.report.warnings.contains(warning));
            let schemes: Vec<&str> = having.map(|outcome| outcome.scheme.as_str()).collect();
            let whose =
                if schemes.len() < outcomes.len() { schemes.join(", ") + ": " } else { String::new() };
            self.observer.warn(&[whose + warning]);
        }
    }

    /// Runs the job that `start` gives, into drafts.
    fn carry_out(
        &mut self,
        source: &mut Source,
        targets: &[Target],
        start: impl FnOnce(RunOptions) -> (Steps, Job),
    ) -> Result<(Job, Drafts)> {
        let (files, mut drafts) = self.begin(source, targets)?;
        let pipeline = self.start_pipeline()?;
        let (steps, mut job) = start(pipeline.options());
        pipeline.run(steps, &mut job, files, Some(&mut drafts), &mut self.observer)?;
        Ok((job, drafts))
    }

    /// Checks the outputs' places, and begins the drafts.
    fn begin<'s>(&mut self, source: &'s mut Source, targets: &[Target]) -> Result<(Shelf<'s>, Drafts)> {
        let destinations = self.destinations(source, targets)?;
        let begin = |(destination, target): (_, &Target)| Draft::begin(destination, &target.contents);
        Ok((source.shelf(), Drafts(destinations.into_iter().zip(targets).map(begin).collect::<Result<_>>()?)))
    }

    fn commit(&mut self, source: &Source, mut drafts: Drafts) -> Result<()> {
        self.check_unchanged(source)?;
        source.approve(&mut self.observer);
        drafts.sync()?;
        // Syncing can take long, and this is the last moment to turn back.
        self.observer.cancel.check()?;
        drafts.commit()
    }

    fn destinations(&self, source: &Source, targets: &[Target]) -> Result<Vec<Destination>> {
        let destination = |target: &Target| {
            source.inputs().try_for_each(|input| output::check_spares(&target.path, input, "the source"))?;
            self.destination(target)
        };
        targets.iter().map(destination).collect()
    }

    fn destination(&self, Target { path, kind, .. }: &Target) -> Result<Destination> {
        for input in self.other_inputs() {
            output::check_spares(path, input, "an input of the job")?;
        }
        Destination::new(path, *kind, self.replace)
    }

    fn other_inputs(&self) -> impl Iterator<Item = &Input> {
        self.inputs.iter().chain(&self.tokenizer_files)
    }

    /// Each read has checked its own file. This finds a change to one that was read before.
    fn check_unchanged(&self, source: &Source) -> Result<()> {
        source.inputs().chain(self.other_inputs()).try_for_each(Input::check)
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
            .field("tokenizer", &self.tokenizer)
            .field("sample", &self.sample)
            .finish_non_exhaustive()
    }
}
