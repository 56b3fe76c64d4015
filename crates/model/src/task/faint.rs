//! Notices a tensor that is lost because its values are too small for scales in `f16`.
//!
//! A scale can be 4096 times smaller than the largest value under it, and `f16` ends at 6e-8. To measure every
//! tensor's error would slow each job down. So it is measured only as long as no value has been seen that is clearly
//! large enough, which in an ordinary tensor is the first or the second.

use fewbits::Distortion;

use crate::base::Floats;

/// With a value of this size, every type has a scale of at least eight steps of `f16`.
const LOUD: f32 = 1.0 / 512.0;

/// The error so far, until a loud value is seen.
pub(super) struct Faintness(Option<Distortion>);

impl Faintness {
    pub fn new(is_at_risk: bool) -> Self {
        Self(is_at_risk.then(Distortion::default))
    }

    /// What to add the error of these values to, if the tensor is still faint with them.
    pub fn total_for(&mut self, values: Floats<'_>) -> Option<&mut Distortion> {
        self.0.take_if(|_| values.iter().any(|value| value.abs() >= LOUD));
        self.0.as_mut()
    }

    /// A bit is worth 6 dB, and on real weights the schemes fall 4 to 10 dB short of that. Below 3 dB little is left in
    /// any scheme, and above 30 dB nothing is missed.
    pub fn is_lost(&self, bits_per_value: f64) -> bool {
        let least_db = (6.0 * bits_per_value - 15.0).clamp(3.0, 30.0);
        self.0.is_some_and(|total| total.snr_db() < least_db)
    }
}
