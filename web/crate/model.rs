//! A model, and the plans that it gives.

use fewbits_model::{self as inner, Dtype, Restore};
use serde::Deserialize;
use wasm_bindgen::prelude::*;

use crate::failure::Failure;
use crate::job::Job;
use crate::opener::Opener;
use crate::request::Recipe;

#[derive(Deserialize)]
struct RestoreOptions {
    dtype: Option<Dtype>,
    skip: Vec<String>,
}

#[derive(Deserialize)]
struct TensorType {
    dtype: Dtype,
    shape: Vec<u64>,
}

/// A model's headers. Each method uses it up.
#[wasm_bindgen]
pub struct Model(pub(crate) inner::Model);

#[wasm_bindgen]
impl Model {
    /// Once the opener wants no more bytes.
    #[wasm_bindgen(constructor)]
    pub fn new(opener: Opener) -> Result<Model, Failure> {
        Ok(Self(opener.0.finish()?))
    }

    /// What it holds, as JSON.
    pub fn inspect(self) -> Result<String, Failure> {
        Ok(serde_json::to_string(&self.0.inspect()?)?)
    }

    /// What it says of its base if it is an adapter, and else null, as JSON. This does not use it up.
    pub fn adapter(&self) -> Result<String, Failure> {
        Ok(serde_json::to_string(&self.0.adapter())?)
    }

    /// Each ONNX file with each file of its external data, as JSON. Neither does this.
    #[wasm_bindgen(js_name = externalData)]
    pub fn external_data(&self) -> Result<String, Failure> {
        Ok(serde_json::to_string(&Vec::from_iter(self.0.external_data().map(<[usize; 2]>::from)))?)
    }

    /// Fails unless it is an adapter that can be merged. Neither does this.
    #[wasm_bindgen(js_name = checkAdapter)]
    pub fn check_adapter(&self) -> Result<(), Failure> {
        Ok(self.0.check_adapter()?)
    }

    /// The model that it makes of `base`, whose files then come before its own.
    #[wasm_bindgen(js_name = mergedInto)]
    pub fn merged_into(self, base: Self) -> Result<Self, Failure> {
        Ok(Self(self.0.merged_into(&base.0)?))
    }

    /// Plans to quantize it.
    pub fn quantize(self, recipe: &Recipe, may_be_folder: bool) -> Result<PlanSet, Failure> {
        Ok(PlanSet(recipe.request(may_be_folder)?.plan(&self.0)?))
    }

    /// Plans to decode it. `options` is JSON: the dtype if one is wanted, and the patterns to skip.
    pub fn dequantize(self, options: &str) -> Result<Plan, Failure> {
        let RestoreOptions { dtype, skip } = serde_json::from_str(options)?;
        let mut restore = Restore::new();
        if let Some(dtype) = dtype {
            restore = restore.dtype(dtype);
        }
        for pattern in skip {
            restore = restore.skip(pattern);
        }
        Ok(Plan(inner::Plan::dequantize(&self.0, &restore)?))
    }

    /// Plans to try the recipe's schemes on about `values` values, which may be infinite.
    pub fn compare(self, recipe: &Recipe, values: f64) -> Result<Comparison, Failure> {
        // The cast saturates, so infinity becomes more values than any model has.
        let values = values as u64;
        let schemes = recipe
            .compared
            .clone()
            .unwrap_or_else(|| inner::Comparison::default_schemes(&self.0, &recipe.inner));
        Ok(Comparison(inner::Comparison::sampled(&self.0, &recipe.inner, &schemes, values)?))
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
        let TensorType { dtype, shape } = serde_json::from_str(tensor)?;
        Ok(Self(inner::Plan::quantize_tensor(dtype, &shape, &recipe.inner)?))
    }

    /// The report, as JSON.
    pub fn report(&self) -> Result<String, Failure> {
        Ok(serde_json::to_string(self.0.report())?)
    }

    /// Starts the job.
    pub fn start(&self) -> Job {
        Job::new(|options| self.0.start(options))
    }
}

/// What a job will do for each of its outputs.
#[wasm_bindgen]
pub struct PlanSet(inner::PlanSet);

#[wasm_bindgen]
impl PlanSet {
    /// What it will write, as JSON.
    pub fn outcomes(&self) -> Result<String, Failure> {
        Ok(serde_json::to_string(&self.0.outcomes())?)
    }

    /// Starts the job.
    pub fn start(&self, measure: bool) -> Job {
        Job::new(|options| self.0.start(options.measure(measure)))
    }

    /// What it has written, as JSON.
    pub fn finish(&self, job: Job) -> Result<String, Failure> {
        Ok(serde_json::to_string(&self.0.finish(job.into_inner())?)?)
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
