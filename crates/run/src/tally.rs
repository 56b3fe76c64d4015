//! Compares the predictions of models, while their logits come a slab of the vocabulary at a time.
//!
//! With the logits `a` and `b`, and `ln Z` the logarithm of the sum of their exponentials:
//!
//! ```text
//! KL = Σ p · (a - b) - ln Z(a) + ln Z(b)            p = exp(a) / Z(a)
//! ```
//!
//! Exponentials are taken from the highest logit so far, and the sums are scaled down when that rises.

use fewbits::Executor;
use fewbits::dense::exp;

use crate::net::Activations;

/// Each list has an element for each token.
#[derive(Clone)]
pub(crate) struct Prediction {
    peaks: Vec<f32>,
    /// The rows of the peaks.
    pub tops: Vec<usize>,
    totals: Vec<f64>,
    /// Σ exp(a) · (a - b), for one that is compared.
    gaps: Vec<f64>,
}

/// For one window.
#[derive(Clone)]
pub(crate) struct Tally {
    pub reference: Prediction,
    pub others: Vec<Prediction>,
}

impl Tally {
    pub fn new(tokens: usize, others: usize) -> Self {
        let zeros = vec![0.0; tokens];
        let reference = Prediction {
            peaks: vec![f32::MIN; tokens],
            tops: vec![0; tokens],
            totals: zeros.clone(),
            gaps: zeros,
        };
        Self { others: vec![reference.clone(); others], reference }
    }

    /// Takes the logits of the rows from `first` on.
    pub fn add(
        &mut self,
        first: usize,
        reference: &Activations,
        others: impl Iterator<Item = Activations>,
        executor: Executor,
    ) {
        let (odds, rescaling) = self.reference.add(first, reference, executor);
        for (other, logits) in self.others.iter_mut().zip(others) {
            other.add(first, &logits, executor);
            other.gaps.iter_mut().zip(&rescaling).for_each(|(gap, factor)| *gap *= factor);
            for (odds, (a, b)) in odds.rows().zip(reference.rows().zip(logits.rows())) {
                for ((gap, odds), (a, b)) in other.gaps.iter_mut().zip(odds).zip(a.iter().zip(b)) {
                    *gap += f64::from(odds * (a - b));
                }
            }
        }
    }

    /// That of one of the others from the reference, at each token.
    pub fn divergences(&self, other: usize) -> impl Iterator<Item = f64> {
        let (a, b) = (&self.reference, &self.others[other]);
        (0..a.totals.len())
            .map(|token| b.gaps[token] / a.totals[token] - a.log_total(token) + b.log_total(token))
    }
}

impl Prediction {
    /// `ln Z`.
    pub fn log_total(&self, token: usize) -> f64 {
        f64::from(self.peaks[token]) + libm::log(self.totals[token])
    }

    /// Gives the exponentials, and the factors by which the earlier ones have fallen.
    fn add(&mut self, first: usize, logits: &Activations, executor: Executor) -> (Activations, Vec<f64>) {
        let earlier = self.peaks.clone();
        for (row, logits) in (first..).zip(logits.rows()) {
            for ((peak, top), &logit) in self.peaks.iter_mut().zip(&mut self.tops).zip(logits) {
                if logit > *peak {
                    (*peak, *top) = (logit, row);
                }
            }
        }
        let fall = |(&earlier, &peak): (&f32, &f32)| libm::exp(f64::from(earlier) - f64::from(peak));
        let rescaling = Vec::from_iter(earlier.iter().zip(&self.peaks).map(fall));
        self.totals.iter_mut().zip(&rescaling).for_each(|(total, factor)| *total *= factor);

        let mut odds = logits.clone();
        for row in odds.rows_mut() {
            row.iter_mut().zip(&self.peaks).for_each(|(logit, peak)| *logit -= peak);
        }
        exp(&mut odds.values, executor);
        for row in odds.rows() {
            self.totals.iter_mut().zip(row).for_each(|(total, &odds)| *total += f64::from(odds));
        }
        (odds, rescaling)
    }
}
