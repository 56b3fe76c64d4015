//! Plain `f32` matrices: what it takes to run a model and to [calibrate](crate::ggml::Calibrated) its rounding.
//!
//! Each product and each sum is rounded, sums run in ascending order, and none crosses lanes. So the results are the
//! same on every backend and with any number of threads.
//!
//! ```
//! use fewbits::Executor;
//! use fewbits::dense::{Matrix, add_product};
//!
//! let left = Matrix::new(&[1.0, 2.0, 3.0, 4.0], 2)?;
//! let right = Matrix::new(&[10.0, 1.0], 1)?;
//! let mut sums = [0.5, 0.5];
//! add_product(left, right, &mut sums, Executor::new())?;
//! assert_eq!(sums, [12.5, 34.5]);
//! # Ok::<(), fewbits::Error>(())
//! ```

mod cholesky;
mod exp;
mod matrix;
mod product;
mod transpose;

pub use cholesky::{cholesky, cholesky_scratch_len};
pub use exp::exp;
pub use matrix::Matrix;
pub use product::{add_gram, add_product};
pub use transpose::{transpose, transpose_rows};
