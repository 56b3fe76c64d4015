//! The first step: a column's range, from its statistics.

use super::column::{Split, Sums};
use super::{Feedback, Rule, Threshold};
use crate::Real;

impl<R: Real> Feedback<R> {
    /// The lower and the upper end, by CNTK's rules and with its factors. A value that is not finite makes one of them so too.
    #[inline(always)]
    pub(super) fn range(&self, sums: &impl Sums<R>) -> [R; 2] {
        let number = |count: usize| R::of(count as f64);
        let n = number(self.length);
        let two = R::of(2.0);
        let (centre, radius) = match (self.bits, self.threshold) {
            (1, Threshold::Mean) => {
                let mean = sums.sum() / n;
                let Split { count_below, sum_below, sum_above } = sums.split(mean);
                let deviation_below = number(count_below) * mean - sum_below;
                let deviation_above = sum_above - number(self.length - count_below) * mean;
                (mean, two * ((deviation_below + deviation_above) / n))
            }
            (1, Threshold::Zero) => {
                let Split { count_below, sum_below, sum_above } = sums.split(R::default());
                let low = sum_below / number(count_below.max(1));
                let high = sum_above / number((self.length - count_below).max(1));
                let centre = R::of(0.5) * (low + high);
                (centre, two * (high - centre))
            }
            _ => {
                let (centre, spread) = match self.rule {
                    Rule::Mean5 => (sums.sum() / n, 5.0),
                    Rule::Rms4 => (R::default(), 4.0),
                };
                (centre, R::of(spread) * (sums.sum_of_squares(centre) / n).sqrt())
            }
        };
        [centre - radius, centre + radius]
    }
}
