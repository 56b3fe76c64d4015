//! The product of `u8` activations and `i8` weights, exact in 32 bits on every backend.
//!
//! Without VNNI, FBGEMM adds pairs of products in 16 bits, which saturates. These kernels never do, so
//! activations can use all 256 codes.
//!
//! `Linear` is the simple way in. Without a heap, pack the weights with a [`WeightLayout`] and the
//! activations with a [`Packing`], and multiply them with a [`Gemm`]:
//!
//! ```
//! use fewbits::Executor;
//! use fewbits::affine::{Affine, Matrix, Packing, TileShape};
//! use fewbits::gemm::{Activations, Gemm, WeightLayout, Weights};
//!
//! let layout = WeightLayout::new(1, 2, 1)?;
//! let mut packed = [0; 128];
//! layout.pack(&[127, 127], &mut packed)?;
//! let weight_affine = [Affine::new(1.0, 0)?];
//! let weights = Weights::new(layout, &packed, &weight_affine)?;
//!
//! let packing = Packing::new(1, 2, 1, TileShape::new(1, 4, 4)?)?;
//! let affine = Affine::new(1.0, 0)?;
//! let mut tiles = [0; 4];
//! let mut row_sums = [0];
//! packing.pack(&Matrix::new(&[255.0_f32, 255.0], 1, 2)?, affine, &mut tiles, &mut row_sums, Executor::new())?;
//!
//! let mut y = [0.0];
//! Gemm::new(Activations::new(packing, &tiles, &row_sums, affine)?, weights)?.to_f32(&mut y)?;
//! assert_eq!(y, [64770.0]);
//! # Ok::<(), fewbits::Error>(())
//! ```

mod kernel;
#[cfg(feature = "alloc")]
mod linear;
mod output;
mod weights;

#[cfg(feature = "alloc")]
pub use linear::Linear;
pub use weights::{WeightLayout, Weights};

use crate::affine::{Affine, Packing};
use crate::error::{check_finite, check_length, check_parameter, product};
use crate::{Executor, Result};
use kernel::{Block, ROWS};
use output::{Output, Requantize, Rescale, Sums};

/// What [`Packing::pack`] made.
#[derive(Clone, Copy, Debug)]
pub struct Activations<'a> {
    packing: Packing,
    tiles: &'a [u8],
    row_sums: &'a [i32],
    affine: Affine<u8>,
}

impl<'a> Activations<'a> {
    /// `affine` is the one that the tiles were packed with.
    ///
    /// # Errors
    /// If a buffer has the wrong length, or a tile's columns are not a multiple of 4.
    pub fn new(packing: Packing, tiles: &'a [u8], row_sums: &'a [i32], affine: Affine<u8>) -> Result<Self> {
        let columns = packing.shape.columns();
        check_parameter(columns.is_multiple_of(4), "a tile's columns", columns as f64, "a multiple of 4")?;
        check_length("tiles", tiles.len(), packing.tiles_len())?;
        check_length("row_sums", row_sums.len(), packing.row_sums_len())?;
        Ok(Self { packing, tiles, row_sums, affine })
    }
}

/// A product, ready to be computed. The result is row-major, with a row for each row of activations and
/// a column for each row of weights. With groups, each group of weights meets its own group of columns.
#[derive(Clone, Copy, Debug)]
pub struct Gemm<'a> {
    activations: Activations<'a>,
    weights: Weights<'a>,
    bias: Option<&'a [f32]>,
    executor: Executor,
}

impl<'a> Gemm<'a> {
    /// The activations times the transposed weights.
    ///
    /// # Errors
    /// If the two sides differ in their groups or in the columns of a group.
    pub fn new(activations: Activations<'a>, weights: Weights<'a>) -> Result<Self> {
        check_length("the activations' groups", activations.packing.groups, weights.layout.groups)?;
        check_length("a group of activations", activations.packing.group_columns, weights.layout.inputs)?;
        Ok(Self { activations, weights, bias: None, executor: Executor::new() })
    }

    /// Adds one number to each column of the `f32` and `u8` results.
    ///
    /// # Errors
    /// If there is not one finite number for each.
    pub fn with_bias(self, bias: &'a [f32]) -> Result<Self> {
        check_length("bias", bias.len(), self.weights.layout.outputs())?;
        check_finite(bias)?;
        Ok(Self { bias: Some(bias), ..self })
    }

    /// Runs the kernels on `executor`.
    #[must_use]
    pub fn with_executor(self, executor: Executor) -> Self {
        Self { executor, ..self }
    }

    /// Writes the sums of the products of the codes, with no regard to zero points.
    ///
    /// # Errors
    /// If `output` has the wrong length.
    pub fn to_i32(&self, output: &mut [i32]) -> Result<()> {
        self.run(Sums, output)
    }

    /// Writes the product of the values that the codes stand for.
    ///
    /// # Errors
    /// If `output` has the wrong length.
    pub fn to_f32(&self, output: &mut [f32]) -> Result<()> {
        self.run(Rescale, output)
    }

    /// Writes the codes of that product under `affine`, and with `relu` none below the zero point.
    ///
    /// # Errors
    /// If `output` has the wrong length.
    pub fn to_u8(&self, affine: Affine<u8>, relu: bool, output: &mut [u8]) -> Result<()> {
        self.run(Requantize { affine, relu }, output)
    }

    fn run<O: Output>(&self, stage: O, output: &mut [O::Element]) -> Result<()> {
        let layout = self.weights.layout;
        check_length("output", output.len(), product(self.activations.packing.rows, layout.outputs())?)?;
        for (band, output) in output.chunks_mut(layout.outputs().saturating_mul(ROWS)).enumerate() {
            let count = output.len() / layout.outputs();
            for group in 0..layout.groups {
                let mut rows = output
                    .chunks_mut(layout.outputs())
                    .map(|row| &mut row[group * layout.group_outputs..][..layout.group_outputs]);
                let rows = core::array::from_fn(|_| rows.next().unwrap_or_default());
                self.executor.run(Block {
                    gemm: self,
                    stage,
                    group,
                    first_row: band * ROWS,
                    first_column: 0,
                    count,
                    rows,
                });
            }
        }
        Ok(())
    }
}
