//! A model, and the plans that it gives.

use fewbits_model::{self as inner, Dtype, Restore, SourceFile};
use serde::Deserialize;
use wasm_bindgen::prelude::*;

use crate::failure::Failure;
use crate::{Job, Recipe, numbers};

#[derive(Deserialize)]
struct Listing {
    files: Vec<SourceFile>,
    /// The one that is the model, whatever its name.
    chosen: Option<usize>,
    /// The path that the model is named after.
    folder: Option<String>,
}

/// Reads a model's headers.
#[wasm_bindgen]
pub struct Opener(inner::Opener);

#[wasm_bindgen]
impl Opener {
    /// `listing` is JSON. Configs are read for `formats`, which are names with spaces between them.
    #[wasm_bindgen(constructor)]
    pub fn new(listing: &str, formats: Option<String>) -> Result<Opener, Failure> {
        let Listing { files, chosen, folder } = serde_json::from_str(listing)?;
        let opener = match chosen {
            Some(chosen) => inner::Opener::file(files, chosen)?,
            None => inner::Opener::folder(files)?,
        };
        let opener = folder.iter().fold(opener, |opener, folder| opener.located_in(folder));
        let formats = formats.iter().flat_map(|names| names.split(' ')).map(str::parse);
        Ok(Self(opener.only_for(&formats.collect::<Result<Vec<_>, _>>()?)))
    }

    /// The file, offset and length to read next.
    pub fn wants(&self) -> Option<Vec<f64>> {
        self.0.wants().map(|extent| numbers(extent).to_vec())
    }

    /// Takes the bytes that it wanted.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        Ok(self.0.feed(bytes)?)
    }

    /// The model, once no bytes are wanted.
    pub fn finish(self) -> Result<Model, Failure> {
        Ok(Model(self.0.finish()?))
    }
}

/// A model's headers. Each method uses it up.
#[wasm_bindgen]
pub struct Model(inner::Model);

#[wasm_bindgen]
impl Model {
    /// What it holds, as JSON.
    pub fn inspect(self) -> Result<String, Failure> {
        Ok(serde_json::to_string(&self.0.inspect()?)?)
    }

    /// Plans to quantize it. If `zipped`, a folder becomes one file.
    pub fn quantize(self, recipe: &Recipe, zipped: bool) -> Result<Plan, Failure> {
        let plan = inner::Plan::quantize(&self.0, &recipe.inner)?;
        Ok(Plan(if zipped { plan.zipped() } else { plan }))
    }

    /// Plans to decode it. `options` is JSON: the dtype or null, and the patterns to skip.
    pub fn dequantize(self, options: &str) -> Result<Plan, Failure> {
        let (dtype, skip): (Option<Dtype>, Vec<String>) = serde_json::from_str(options)?;
        let restore =
            skip.into_iter().fold(dtype.into_iter().fold(Restore::new(), Restore::dtype), Restore::skip);
        Ok(Plan(inner::Plan::dequantize(&self.0, &restore)?))
    }

    /// Plans to try the recipe's schemes on about `values` values, which may be infinite.
    pub fn compare(self, recipe: &Recipe, values: f64) -> Result<Comparison, Failure> {
        Ok(Comparison(inner::Comparison::sampled(&self.0, &recipe.inner, &recipe.compared, values as u64)?))
    }

    /// Plans to show the start of a tensor.
    pub fn preview(self, recipe: &Recipe, tensor: &str) -> Result<Preview, Failure> {
        Ok(Preview(inner::Preview::new(&self.0, &recipe.inner, tensor)?))
    }
}

/// What a job will do.
#[wasm_bindgen]
pub struct Plan(inner::Plan);

#[wasm_bindgen]
impl Plan {
    /// Plans to quantize one tensor. `tensor` is JSON: its dtype and its shape.
    #[wasm_bindgen(js_name = forTensor)]
    pub fn for_tensor(tensor: &str, recipe: &Recipe) -> Result<Plan, Failure> {
        let (dtype, shape): (_, Vec<u64>) = serde_json::from_str(tensor)?;
        Ok(Self(inner::Plan::quantize_tensor(dtype, &shape, &recipe.inner)?))
    }

    /// The report, as JSON.
    pub fn report(&self) -> Result<String, Failure> {
        Ok(serde_json::to_string(self.0.report())?)
    }

    /// Starts the job.
    pub fn start(&self, measure: bool) -> Job {
        Job::new(|options| self.0.start(options.measure(measure)))
    }
}

/// A job that writes nothing.
#[wasm_bindgen]
pub struct Comparison(inner::Comparison);

#[wasm_bindgen]
impl Comparison {
    /// Starts the job.
    pub fn start(&self) -> Job {
        Job::new(|options| self.0.start(options))
    }

    /// The candidates, as JSON.
    pub fn finish(&self, job: Job) -> Result<String, Failure> {
        Ok(serde_json::to_string(&self.0.finish(job.into_inner())?)?)
    }
}

/// The start of a tensor, before and after.
#[wasm_bindgen]
pub struct Preview(inner::Preview);

#[wasm_bindgen]
impl Preview {
    /// Its output is the values before, and then after.
    pub fn plan(&self) -> Plan {
        Plan(self.0.plan().clone())
    }

    /// The length of a row.
    pub fn columns(&self) -> f64 {
        self.0.columns() as f64
    }

    /// How many neighbouring values share one set of levels.
    #[wasm_bindgen(js_name = groupSize)]
    pub fn group_size(&self) -> f64 {
        self.0.group_size() as f64
    }
}
