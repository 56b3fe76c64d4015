//! What runs a model on a text. Only the two modules that load on demand have it.

use fewbits::dense::{Matrix, add_product};
use fewbits_run as inner;
use serde::Serialize;
use serde_json::json;
use wasm_bindgen::prelude::*;

use crate::executor::executor;
use crate::failure::Failure;
use crate::job::region;
use crate::model::Model;
use crate::request::Recipe;

/// A text, and how much of it to use.
#[wasm_bindgen]
pub struct Sample(inner::Sample);

#[wasm_bindgen]
impl Sample {
    /// Of the file `name`, or without one of our own text.
    #[wasm_bindgen(constructor)]
    pub fn new(name: Option<String>, bytes: &[u8], tokens: Option<f64>) -> Result<Sample, Failure> {
        let sample =
            name.map_or_else(|| Ok(inner::Sample::new()), |name| inner::Sample::from_file(&name, bytes))?;
        Ok(Self(tokens.into_iter().fold(sample, |sample, tokens| sample.tokens(tokens as u64))))
    }

    /// How many bytes of a text are worth reading: one more than its limit shows that it is past it.
    #[wasm_bindgen(js_name = mostBytes)]
    pub fn most_bytes() -> f64 {
        (inner::Sample::MAX_BYTES + 1) as f64
    }
}

/// The plan of a calibrated job.
#[wasm_bindgen]
pub struct Calibration(Option<inner::Calibration>);

#[wasm_bindgen]
impl Calibration {
    /// It uses up the model and the sample.
    #[wasm_bindgen(constructor)]
    pub fn new(model: Model, recipe: &Recipe, sample: Sample) -> Result<Calibration, Failure> {
        Ok(Self(Some(inner::Calibration::new(&model.0, &recipe.request(true)?, &sample.0)?)))
    }

    /// What it will write, as JSON.
    pub fn outcomes(&mut self) -> Result<String, Failure> {
        Ok(serde_json::to_string(&self.unstarted().outcomes())?)
    }

    /// While the types are open: what gives the JSON for `settle`.
    pub fn survey(&mut self) -> Option<Session> {
        self.unstarted().survey(executor()).map(Session::new)
    }

    /// Chooses the types.
    pub fn settle(&mut self, surveyed: &str) -> Result<(), Failure> {
        Ok(self.unstarted().settle(serde_json::from_str(surveyed)?)?)
    }

    /// Starts the job, which gives the outcomes. This is its last call.
    pub fn start(&mut self, measure: bool) -> Session {
        Session::new(self.0.take().expect("it starts once").start(executor(), measure))
    }

    fn unstarted(&mut self) -> &mut inner::Calibration {
        self.0.as_mut().expect("no call follows `start`")
    }
}

/// Starts to compare a GGUF file with its source, whose files are numbered first. It uses up all but the recipe.
#[wasm_bindgen]
pub fn evaluate(source: Model, recipe: &Recipe, file: Model, sample: Sample) -> Result<Session, Failure> {
    Ok(Session::new(inner::Evaluation::new(&source.0, &recipe.inner, &file.0, &sample.0)?.start(executor())))
}

/// Does a product like those of a model, for the caller to time, and gives the number of its operations.
#[wasm_bindgen]
pub fn exercise() -> Result<f64, Failure> {
    const ROWS: usize = 1536;
    const TERMS: usize = 512;
    const COLUMNS: usize = 128;
    let (left, right) = (vec![0.5; ROWS * TERMS], vec![0.5; TERMS * COLUMNS]);
    add_product(
        Matrix::new(&left, TERMS)?,
        Matrix::new(&right, COLUMNS)?,
        &mut vec![0.0; ROWS * COLUMNS],
        executor(),
    )?;
    Ok((2 * ROWS * TERMS * COLUMNS) as f64)
}

/// It is driven as a `Job` is, and gives JSON.
#[wasm_bindgen]
pub struct Session {
    work: Box<dyn Work>,
    result: Option<String>,
}

/// A session, whatever it gives.
trait Work {
    fn resume(&mut self) -> Result<Option<String>, Failure>;
    fn reads(&mut self) -> Vec<f64>;
    fn writes(&self) -> Vec<f64>;
    fn progress(&self) -> &inner::Progress;
}

impl<T: Serialize> Work for inner::Session<T> {
    fn resume(&mut self) -> Result<Option<String>, Failure> {
        Ok(self.resume()?.as_ref().map(serde_json::to_string).transpose()?)
    }

    fn reads(&mut self) -> Vec<f64> {
        self.reads().flat_map(|(extent, buffer)| region(extent, buffer.as_mut_ptr())).collect()
    }

    fn writes(&self) -> Vec<f64> {
        self.writes().flat_map(|(extent, bytes)| region(extent, bytes.as_ptr())).collect()
    }

    fn progress(&self) -> &inner::Progress {
        self.progress()
    }
}

impl Session {
    fn new<T: Serialize + 'static>(work: inner::Session<T>) -> Self {
        Self { work: Box::new(work), result: None }
    }
}

#[wasm_bindgen]
impl Session {
    /// The regions to fill for the next step; none at all if there is no next step.
    pub fn advance(&mut self) -> Option<Vec<f64>> {
        self.result.is_none().then(|| self.work.reads())
    }

    /// Runs the step, and returns the regions to write.
    pub fn run(&mut self) -> Result<Vec<f64>, Failure> {
        self.result = self.work.resume()?;
        Ok(self.work.writes())
    }

    /// How far it is, as JSON.
    pub fn progress(&self) -> String {
        let inner::Progress { done, total, activity, .. } = self.work.progress();
        json!({ "done": done, "total": total, "tensor": "", "activity": activity }).to_string()
    }

    /// Its result.
    pub fn finish(self) -> String {
        self.result.unwrap_or_default()
    }
}
