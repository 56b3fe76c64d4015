//! Chooses a scale and a zero point for a range, as PyTorch does.

use super::{Affine, Code};
use crate::Result;
use crate::error::check_parameter;

/// PyTorch's floor. A smaller scale would be subnormal as an `f16`.
const SMALLEST_SCALE: f32 = 6.1e-5;

/// Options of [`Affine::choose`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Calibration {
    symmetric: bool,
    reduce_range: bool,
}

impl Calibration {
    /// Every code is used, and the zero point lies where the range puts it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether a range with both signs gets its zero point in the middle of the codes.
    #[must_use]
    pub fn symmetric(self, symmetric: bool) -> Self {
        Self { symmetric, ..self }
    }

    /// Whether the range maps to half of the codes. FBGEMM needs that to avoid saturation; fewbits does not.
    #[must_use]
    pub fn reduce_range(self, reduce_range: bool) -> Self {
        Self { reduce_range, ..self }
    }
}

impl<Q: Code> Affine<Q> {
    /// The scale and the zero point for values from `min` to `max`. The range is widened to include 0.
    ///
    /// # Errors
    /// If an end is not finite, `min` is above `max`, or making the range symmetric overflows.
    pub fn choose(mut min: f32, mut max: f32, calibration: Calibration) -> Result<Self> {
        check_parameter(min.is_finite(), "the minimum", min.into(), "finite")?;
        check_parameter(
            max.is_finite() && max >= min,
            "the maximum",
            max.into(),
            "finite, and not below the minimum",
        )?;
        let divisor = if calibration.reduce_range { 2 } else { 1 };
        let least = Q::LEAST / divisor;
        let greatest = (Q::LEAST + 255) / divisor;
        let steps = greatest - least;

        let centred = calibration.symmetric && min < 0.0 && 0.0 < max;
        if centred {
            let below = -(steps / 2 + 1) as f32;
            let above = (steps / 2) as f32;
            let unit = (min / below).max(max / above);
            min = unit * below;
            max = unit * above;
        }
        min = min.min(0.0);
        max = max.max(0.0);
        let mut scale = (f64::from(max) - f64::from(min)) / f64::from(steps);
        // PyTorch's stand-in for a scale without an inverse, as that of all zeros.
        if (1.0 / scale as f32).is_infinite() {
            scale = 0.1;
        }
        // The range grows with a scale that is raised.
        if scale < f64::from(SMALLEST_SCALE) {
            let width = SMALLEST_SCALE * steps as f32;
            let factor = SMALLEST_SCALE / scale as f32;
            (min, max) = match (min, max) {
                (0.0, _) => (min, width),
                (_, 0.0) => (-width, max),
                _ => (min * factor, max * factor),
            };
            scale = SMALLEST_SCALE.into();
        }

        let least = f64::from(least);
        let greatest = f64::from(greatest);
        let low = f64::from(min) / scale;
        let high = f64::from(max) / scale;
        // Either end of the range gives a zero point. As in PyTorch, the one with the smaller terms is used.
        let zero_point = if centred {
            (least + greatest) / 2.0
        } else if least.abs() - low.abs() < greatest.abs() - high.abs() {
            least - low
        } else {
            greatest - high
        };
        let zero_point = libm::rint(zero_point.clamp(least, greatest)) as i32;
        Self::new(scale as f32, bytemuck::cast(zero_point as u8))
    }
}
