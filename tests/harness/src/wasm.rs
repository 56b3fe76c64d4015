//! The harness as exports beside those of the package, so that the package's own loader starts it.

use fewbits_web as _;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = performance)]
    fn now() -> f64;
}

/// The files to work on, and the two commands.
#[wasm_bindgen]
#[derive(Default)]
pub struct Harness {
    /// Each name and its contents.
    files: Vec<(String, Vec<u8>)>,
}

#[wasm_bindgen]
impl Harness {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn add(&mut self, name: String, bytes: Vec<u8>) {
        self.files.push((name, bytes));
    }

    pub fn parity(&self, threads: usize) -> Result<String, JsError> {
        Ok(serde_json::to_string(&crate::parity::run(&self.files, threads))?)
    }

    pub fn bench(&self, threads: usize, only: &str) -> Result<String, JsError> {
        let (_, matrix) = &self.files[0];
        let timings = crate::bench::run(matrix, threads, only, &|| now() / 1e3)?;
        Ok(serde_json::to_string(&timings)?)
    }
}
