//! A linear layer with 8-bit weights.

use alloc::vec;
use alloc::vec::Vec;

use super::{Activations, Gemm, WeightLayout, Weights};
use crate::affine::{Affine, Calibration, Matrix, Packing, TileShape};
use crate::error::{check_finite, check_length, whole_rows};
use crate::{Element, Executor, Result, min_max};

/// `y = x Wᵀ + bias` with `i8` weights, packed once. Each batch is quantized to `u8` over its own range,
/// as in PyTorch's dynamic quantization.
///
/// ```
/// use fewbits::gemm::Linear;
///
/// let layer = Linear::quantize(&[1.0_f32, -1.0, 0.5, 0.25], 2)?.with_bias(&[0.0, 10.0])?;
/// let mut y = [0.0; 2];
/// layer.forward(&[2.0_f32, 4.0], &mut y)?;
/// assert!((y[0] + 2.0).abs() < 0.05 && (y[1] - 12.0).abs() < 0.05);
/// # Ok::<(), fewbits::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Linear {
    layout: WeightLayout,
    packed: Vec<u8>,
    affine: Vec<Affine<i8>>,
    bias: Option<Vec<f32>>,
    executor: Executor,
}

impl Linear {
    /// From codes with a row of `inputs` for each output, as the scheme `affine8` stores them. `affine` has
    /// one entry for all rows, or one for each.
    ///
    /// # Errors
    /// If the lengths disagree, there is no row, or `inputs` is not from 1 to 32,768.
    pub fn new(codes: &[i8], inputs: usize, affine: &[Affine<i8>]) -> Result<Self> {
        let layout = layout(codes.len(), inputs)?;
        let mut packed = vec![0; layout.packed_len()];
        layout.pack(codes, &mut packed)?;
        Weights::new(layout, &packed, affine)?;
        Ok(Self { layout, packed, affine: affine.to_vec(), bias: None, executor: Executor::new() })
    }

    /// From float weights, with a symmetric scale for each row.
    ///
    /// # Errors
    /// As for [`new`](Self::new), or if a weight is not finite.
    pub fn quantize<T: Element>(weights: &[T], inputs: usize) -> Result<Self> {
        let mut affine = vec![Affine::default(); layout(weights.len(), inputs)?.outputs()];
        let mut codes = vec![0; weights.len()];
        let calibration = Calibration::new().symmetric(true);
        Affine::encode_rows(weights, calibration, &mut codes, &mut affine, Executor::new())?;
        Self::new(&codes, inputs, &affine)
    }

    /// Adds one number to each output.
    ///
    /// # Errors
    /// If there is not one finite number for each.
    pub fn with_bias(self, bias: &[f32]) -> Result<Self> {
        check_length("bias", bias.len(), self.outputs())?;
        check_finite(bias)?;
        Ok(Self { bias: Some(bias.to_vec()), ..self })
    }

    /// Runs the kernels on `executor`.
    #[must_use]
    pub fn with_executor(self, executor: Executor) -> Self {
        Self { executor, ..self }
    }

    /// The length of a row of `x`.
    pub fn inputs(&self) -> usize {
        self.layout.inputs()
    }

    /// The length of a row of `y`.
    pub fn outputs(&self) -> usize {
        self.layout.outputs()
    }

    /// Multiplies a row-major batch of any number of rows.
    ///
    /// # Errors
    /// If a value is not finite, or the lengths are not those of the same number of rows.
    pub fn forward<T: Element>(&self, x: &[T], y: &mut [f32]) -> Result<()> {
        let rows = whole_rows("x", x.len(), self.inputs())?;
        let inputs = self.inputs();
        let (min, max) = min_max(x, self.executor)?;
        let affine = Affine::choose(min, max, Calibration::new())?;
        // Tiles as wide as the batch have next to no padding to clear.
        let shape = TileShape::new(rows.clamp(1, 8), inputs.next_multiple_of(4), 4)?;
        let packing = Packing::new(rows, inputs, 1, shape)?;
        let mut tiles = vec![0; packing.tiles_len()];
        let mut row_sums = vec![0; rows];
        packing.pack(&Matrix::new(x, rows, inputs)?, affine, &mut tiles, &mut row_sums, self.executor)?;

        let weights = Weights::new(self.layout, &self.packed, &self.affine)?;
        let gemm = Gemm::new(Activations::new(packing, &tiles, &row_sums, affine)?, weights)?;
        Gemm { bias: self.bias.as_deref(), executor: self.executor, ..gemm }.to_f32(y)
    }
}

fn layout(weights: usize, inputs: usize) -> Result<WeightLayout> {
    WeightLayout::new(whole_rows("weights", weights, inputs.max(1))?, inputs, 1)
}
