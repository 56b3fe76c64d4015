//! The kernels that keep something between calls. The package has checked that their arrays fit in memory.

use fewbits::affine::Affine;
use fewbits::feedback::{self, Feedback, Threshold};
use fewbits::gemm;
use wasm_bindgen::prelude::*;

use crate::executor::executor;
use crate::failure::Failure;

/// A linear layer with 8-bit weights.
#[wasm_bindgen]
pub struct Linear(gemm::Linear);

impl Linear {
    fn finished(mut layer: gemm::Linear, bias: Option<Vec<f32>>) -> Result<Self, Failure> {
        if let Some(bias) = bias {
            layer = layer.with_bias(&bias)?;
        }
        Ok(Self(layer.with_executor(executor())))
    }
}

#[wasm_bindgen]
impl Linear {
    /// From a row of `inputs` weights for each output.
    #[wasm_bindgen(constructor)]
    pub fn new(weights: &[f32], inputs: usize, bias: Option<Vec<f32>>) -> Result<Linear, Failure> {
        Self::finished(gemm::Linear::quantize(weights, inputs)?, bias)
    }

    /// From the parts of an `affine8` tensor.
    #[wasm_bindgen(js_name = fromCodes)]
    pub fn from_codes(
        codes: &[i8],
        scales: &[f32],
        zero_points: &[i8],
        inputs: usize,
        bias: Option<Vec<f32>>,
    ) -> Result<Linear, Failure> {
        let mut channels = Vec::with_capacity(scales.len());
        for (&scale, &zero_point) in scales.iter().zip(zero_points) {
            channels.push(Affine::new(scale, zero_point)?);
        }
        Self::finished(gemm::Linear::new(codes, inputs, &channels)?, bias)
    }

    /// Multiplies a batch of whole rows.
    pub fn forward(&self, batch: &[f32]) -> Result<Vec<f32>, Failure> {
        let rows = batch.len() / self.0.inputs();
        let mut outputs = vec![0.0; rows * self.0.outputs()];
        self.0.forward(batch, &mut outputs)?;
        Ok(outputs)
    }
}

/// Compresses one matrix again and again.
#[wasm_bindgen]
pub struct Compressor {
    scheme: Feedback<f32>,
    inner: feedback::Compressor<f32>,
}

#[wasm_bindgen]
impl Compressor {
    /// Each of the `rows` gets a range of its own.
    #[wasm_bindgen(constructor)]
    pub fn new(bits: u32, rows: usize, columns: usize, zero_threshold: bool) -> Result<Compressor, Failure> {
        let threshold = if zero_threshold { Threshold::Zero } else { Threshold::Mean };
        let scheme = Feedback::new(bits, columns)?.with_threshold(threshold).with_executor(executor());
        let inner = feedback::Compressor::new(scheme, rows)?;
        Ok(Self { scheme, inner })
    }

    /// Packs the values with what earlier calls left over.
    pub fn compress(&mut self, values: &[f32]) -> Result<Vec<u8>, Failure> {
        Ok(self.inner.compress(values)?.to_vec())
    }

    /// Unpacks what a compressor of this shape and width made.
    pub fn decompress(&self, packed: &[u8]) -> Result<Vec<f32>, Failure> {
        let mut values = vec![0.0; self.inner.residual().len()];
        self.scheme.decode(packed, &mut values)?;
        Ok(values)
    }

    /// What has been given and not yet sent.
    pub fn residual(&self) -> Vec<f32> {
        self.inner.residual().to_vec()
    }
}
