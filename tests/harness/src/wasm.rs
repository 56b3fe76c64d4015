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
pub struct Harness(Vec<(String, Vec<u8>)>);

#[wasm_bindgen]
impl Harness {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn add(&mut self, name: String, bytes: Vec<u8>) {
        self.0.push((name, bytes));
    }

    pub fn parity(&self, threads: usize) -> Result<String, JsError> {
        Ok(serde_json::to_string(&crate::parity::run(&self.0, threads))?)
    }

    pub fn bench(&self, threads: usize, only: &str) -> Result<String, JsError> {
        Ok(serde_json::to_string(&crate::bench::run(&self.0[0].1, threads, only, &|| now() / 1e3)?)?)
    }
}
