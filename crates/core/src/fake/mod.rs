//! Fake quantization, as in TensorFlow and libnd4j: floats in, floats out, each snapped to an even grid
//! that contains 0. A network trained with it learns to tolerate the real quantization.
//!
//! [`Fake`] turns ranges into [`Grids`], which do the forward and the backward pass on [`View`]s.
//!
//! ```
//! use fewbits::fake::{Fake, View};
//!
//! // The range slides to (-0.6, 2.4), so that 0 is on the grid.
//! let grids = Fake::new(4)?.per_tensor(-0.5_f32, 2.5)?;
//! let mut x = [-1.0_f32, 0.05, 0.33, 9.0];
//!
//! let mut gradient = [1.0_f32, 2.0, 3.0, 4.0];
//! let mut dmin = [0.0];
//! let mut dmax = [0.0];
//! grids.backward(View::new(&x[..], &[4])?, View::new(&mut gradient[..], &[4])?, &mut dmin, &mut dmax)?;
//! assert_eq!((gradient, dmin, dmax), ([0.0, 2.0, 3.0, 0.0], [1.0], [4.0]));
//!
//! grids.apply(View::new(&mut x[..], &[4])?)?;
//! assert_eq!(x, [-0.6, 0.0, 0.4, 2.4]);
//! # Ok::<(), fewbits::Error>(())
//! ```

mod grids;
mod kernel;
mod nudge;
mod sums;
mod view;

pub use grids::Grids;
pub use view::View;

use crate::error::{check_length, check_parameter};
use crate::{Executor, Real, Result};
use nudge::{Channels, FIELDS};

/// The bytes of a cache line. The grids start on one, because a vector that lies across two takes two loads.
const LINE: usize = 64;

/// How the forward pass is computed. All three round ties up and map 0 to +0; they differ in the last
/// bits, and rarely by one grid point. `d` is the clamped value less the range's lower end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Arithmetic {
    /// `floor(d / step - zero + 0.5) * step`: TensorFlow per tensor.
    Divide,
    /// `floor(d * inverse - zero + 0.5) * step`: TensorFlow per channel.
    Multiply,
    /// `floor(d / step + 0.5) * step + low`: libnd4j.
    Nd4j,
}

/// A width in bits, and the options that do not depend on the data.
#[derive(Clone, Copy, Debug)]
pub struct Fake {
    bits: u32,
    narrow_range: bool,
    arithmetic: Option<Arithmetic>,
    executor: Executor,
}

impl Fake {
    /// A grid of 2^`bits` points.
    ///
    /// # Errors
    /// If `bits` is not from 2 to 16.
    pub fn new(bits: u32) -> Result<Self> {
        check_parameter((2..=16).contains(&bits), "the number of bits", f64::from(bits), "from 2 to 16")?;
        Ok(Self { bits, narrow_range: false, arithmetic: None, executor: Executor::new() })
    }

    /// Whether to leave out the lowest point, so that a symmetric range has 0 in its middle.
    #[must_use]
    pub fn with_narrow_range(self, narrow_range: bool) -> Self {
        Self { narrow_range, ..self }
    }

    /// Uses `arithmetic`, and not that of TensorFlow's operation of the same kind.
    #[must_use]
    pub fn with_arithmetic(self, arithmetic: Arithmetic) -> Self {
        Self { arithmetic: Some(arithmetic), ..self }
    }

    /// Runs the kernels on `executor`. Threads are used for contiguous views only.
    #[must_use]
    pub fn with_executor(self, executor: Executor) -> Self {
        Self { executor, ..self }
    }

    /// One grid for all values. The range keeps its width, and slides until 0 is a grid point. The range
    /// (0, 0) maps everything to 0 and lets every gradient through.
    ///
    /// # Errors
    /// Unless the range is (0, 0), or gives a step from 2^-120 to 2^110.
    pub fn per_tensor<R: Real>(&self, min: R, max: R) -> Result<Grids<'static, R>> {
        let channels = Channels::One(self.nudge(min, max)?);
        Ok(Grids::new(channels, None, self.arithmetic.unwrap_or(Arithmetic::Divide), self.executor))
    }

    /// The length of the scratch that [`per_channel`](Self::per_channel) needs.
    pub const fn scratch_len(channels: usize) -> usize {
        channels.saturating_mul(FIELDS).saturating_add(LINE / size_of::<f32>())
    }

    /// A grid for each index of `axis`, which in TensorFlow and libnd4j is always the last. The grids are
    /// kept in `scratch`.
    ///
    /// # Errors
    /// If a range is refused as by [`per_tensor`](Self::per_tensor), or the lengths disagree.
    pub fn per_channel<'a, R: Real>(
        &self,
        axis: usize,
        min: &[R],
        max: &[R],
        scratch: &'a mut [R],
    ) -> Result<Grids<'a, R>> {
        check_length("max", max.len(), min.len())?;
        check_length("scratch", scratch.len(), Self::scratch_len(min.len()))?;
        let bytes_to_line = scratch.as_ptr().addr().wrapping_neg() % LINE;
        let to_line = bytes_to_line / size_of::<R>();
        let scratch = &mut scratch[to_line..][..min.len() * FIELDS];
        for (channel, (&low, &high)) in min.iter().zip(max).enumerate() {
            for (field, value) in self.nudge(low, high)?.to_fields().into_iter().enumerate() {
                scratch[field * min.len() + channel] = value;
            }
        }
        let arithmetic = self.arithmetic.unwrap_or(Arithmetic::Multiply);
        Ok(Grids::new(Channels::many(scratch), Some(axis), arithmetic, self.executor))
    }
}
