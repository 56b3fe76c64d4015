//! The calls that run a model on a text: to calibrate its rounding, and to measure its loss.

use std::path::Path;

use fewbits_model::{Format, Model, Outcome, Recipe};
use fewbits_run::{Calibration, Evaluation, Loss, Sample};

use super::Converter;
use crate::draft::{Draft, Drafts};
use crate::error::Result;
use crate::origin::Origin;
use crate::outputs::Outputs;
use crate::source::Source;

impl Converter<'_> {
    /// Runs the GGUF `file` and its `source` on a text, one layer at a time, and tells how their predictions differ. The
    /// source may be an adapter, or a GGUF file too.
    ///
    /// # Errors
    /// If either cannot be read or is of a family that cannot be run, the two have different vocabularies, or the text
    /// is too short.
    pub fn evaluate(
        &mut self,
        source: impl AsRef<Path>,
        file: impl AsRef<Path>,
        sample: &Sample,
    ) -> Result<Loss> {
        let formats = [Format::Gguf];
        let origin = self.locate(source.as_ref())?;
        let keep = |model: &Model| Ok(model.clone());
        let (mut file, quantized) =
            Source::open(&Origin::of(file.as_ref(), None)?, &formats, &mut self.observer, keep)?;
        let recipe = self.open_tokenizer()?.into_iter().fold(Recipe::new(), Recipe::tokenizer);
        let plan = |model: &Model| Evaluation::new(model, &recipe, &quantized, sample);
        let (mut source, evaluation) =
            Source::open_merged(&origin, self.base.as_deref(), &formats, &mut self.observer, plan)?;
        drop(quantized);

        let mut files = source.shelf();
        files.0.extend(file.shelf().0);
        let pipeline = self.start_pipeline()?;
        let loss =
            pipeline.run_session(evaluation.start(pipeline.executor()), files, None, &mut self.observer)?;
        self.observer.warn(&loss.warnings);
        for model in [source, file] {
            self.check_unchanged(&model)?;
            model.approve(&mut self.observer);
        }
        Ok(loss)
    }

    pub(super) fn carry_out_calibrated(
        &mut self,
        source: &mut Source,
        outputs: &Outputs,
        mut calibration: Calibration,
    ) -> Result<(Vec<Outcome>, Drafts)> {
        let pipeline = self.start_pipeline()?;
        if let Some(survey) = calibration.survey(pipeline.executor()) {
            // It takes too long for a bad path to be found only afterwards.
            let destinations = self.destinations(source, &outputs.planned(&calibration.outcomes())?)?;
            destinations.into_iter().try_for_each(Draft::try_out)?;
            calibration.settle(pipeline.run_session(survey, source.shelf(), None, &mut self.observer)?)?;
        }
        let (files, mut drafts) = self.begin(source, &outputs.planned(&calibration.outcomes())?)?;
        let session = calibration.start(pipeline.executor(), self.measure);
        let outcomes = pipeline.run_session(session, files, Some(&mut drafts), &mut self.observer)?;
        Ok((outcomes, drafts))
    }
}
