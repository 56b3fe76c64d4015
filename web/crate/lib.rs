//! Bindings of the model crate for the package's worker. Structured values cross as JSON text; tensor
//! data does not cross at all, because JavaScript reads and writes it in this module's memory.

mod failure;
mod job;
mod request;

use fewbits::Backend;
use fewbits_model::{Extent, Format, Scheme, SourceFile};
use serde_json::json;
use wasm_bindgen::prelude::*;
#[cfg(feature = "threads")]
pub use wasm_bindgen_rayon::init_thread_pool;

use failure::Failure;
pub use job::Job;
pub use request::Recipe;

/// The backend, the formats and the schemes, as JSON.
#[wasm_bindgen]
pub fn capabilities() -> String {
    let describe = |format: Format| {
        json!({
            "name": format.name(),
            "summary": format.summary(),
            "extension": format.extension(),
            "schemes": format.schemes().map(Scheme::name).collect::<Vec<_>>(),
            "defaultScheme": format.default_scheme(),
        })
    };
    let (formats, schemes): (Vec<_>, Vec<_>) =
        (Format::all().map(describe).collect(), Scheme::all().collect());
    json!({ "backend": Backend::detect().name(), "formats": formats, "schemes": schemes }).to_string()
}

/// Reads a model's headers.
#[wasm_bindgen]
pub struct Opener(fewbits_model::Opener);

#[wasm_bindgen]
impl Opener {
    /// `files` is a JSON array of names and sizes. A single one is the model, whatever its name. Configs are read
    /// as the recipe's format needs them.
    #[wasm_bindgen(constructor)]
    pub fn new(files: &str, recipe: &Recipe) -> Result<Opener, Failure> {
        let files: Vec<SourceFile> = serde_json::from_str(files)?;
        let opener = match files.len() {
            1 => fewbits_model::Opener::file(files, 0)?,
            _ => fewbits_model::Opener::folder(files)?,
        };
        Ok(Self(opener.only_for(&[recipe.0.output_format()])))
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

/// A model's headers.
#[wasm_bindgen]
pub struct Model(fewbits_model::Model);

#[wasm_bindgen]
impl Model {
    /// Plans to quantize the model into one file.
    pub fn quantize(self, recipe: &Recipe) -> Result<Plan, Failure> {
        Ok(Plan(fewbits_model::Plan::quantize(&self.0, &recipe.0)?.zipped()))
    }

    /// Plans to decode every tensor to `f32`.
    pub fn dequantize(self) -> Result<Plan, Failure> {
        let restore = fewbits_model::Restore::new().dtype(fewbits_model::Dtype::F32);
        Ok(Plan(fewbits_model::Plan::dequantize(&self.0, &restore)?))
    }
}

/// What a job will do.
#[wasm_bindgen]
pub struct Plan(fewbits_model::Plan);

#[wasm_bindgen]
impl Plan {
    /// Plans to quantize one tensor. `tensor` is JSON: its dtype and its shape.
    #[wasm_bindgen(js_name = forTensor)]
    pub fn for_tensor(tensor: &str, recipe: &Recipe) -> Result<Plan, Failure> {
        let (dtype, shape): (_, Vec<u64>) = serde_json::from_str(tensor)?;
        Ok(Self(fewbits_model::Plan::quantize_tensor(dtype, &shape, &recipe.0)?))
    }

    /// The report, as JSON.
    pub fn report(&self) -> Result<String, Failure> {
        Ok(serde_json::to_string(self.0.report())?)
    }
}

/// No file is large enough for an `f64` to lose a byte of it.
fn numbers(extent: Extent) -> [f64; 3] {
    [extent.file as f64, extent.offset as f64, extent.len as f64]
}
