//! Rotary positions: each pair of a head's features turns by its own frequency times the token's position.

use std::f64::consts::TAU;

use super::activations::Activations;
use super::tensor::Tensor;

/// YaRN leaves the pairs that turn so often in the original context, and slows those that turn once by the whole factor.
const YARN_MANY_TURNS: f64 = 32.0;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pairing {
    Neighbours,
    /// The first half of the features with the second.
    Halves,
}

#[derive(Clone)]
pub(crate) struct Rope {
    pairing: Pairing,
    frequencies: Vec<f64>,
    /// One for each frequency.
    pub divisors: Option<Tensor>,
    /// Those for a text of more than so many tokens.
    pub long: Option<(usize, Tensor)>,
    pub magnitude: f32,
}

/// The cosines and sines of one window, with a row for each pair.
pub(crate) struct Turns {
    pairing: Pairing,
    cosines: Activations,
    sines: Activations,
}

impl Rope {
    pub fn new(pairing: Pairing, base: f64, dimensions: usize) -> Self {
        let frequency = |pair: usize| libm::pow(base, -2.0 * pair as f64 / dimensions as f64);
        Self {
            pairing,
            frequencies: (0..dimensions / 2).map(frequency).collect(),
            divisors: None,
            long: None,
            magnitude: 1.0,
        }
    }

    pub fn tensors_mut(&mut self) -> impl Iterator<Item = &mut Tensor> {
        self.divisors.iter_mut().chain(self.long.as_mut().map(|(_, divisors)| divisors))
    }

    pub fn slow_down(&mut self, factor: f64) {
        self.frequencies.iter_mut().for_each(|frequency| *frequency /= factor);
    }

    /// YaRN (arXiv 2309.00071).
    pub fn stretch(&mut self, base: f64, factor: f64, original_context: usize) {
        let pairs = self.frequencies.len() as f64;
        let pair_that_turns =
            |times: f64| pairs * libm::log(original_context as f64 / (times * TAU)) / libm::log(base);
        let first = libm::floor(pair_that_turns(YARN_MANY_TURNS)).max(0.0);
        let last = libm::ceil(pair_that_turns(1.0)).min(2.0 * pairs - 1.0);
        for (pair, frequency) in self.frequencies.iter_mut().enumerate() {
            let slowed = ((pair as f64 - first) / (last - first).max(1e-3)).clamp(0.0, 1.0);
            *frequency *= 1.0 - slowed + slowed / factor;
        }
        self.magnitude = (1.0 + 0.1 * libm::log(factor.max(1.0))) as f32;
    }

    pub fn turns(&self, tokens: usize) -> Turns {
        let mut cosines = Activations::zeros(self.frequencies.len(), tokens);
        let mut sines = cosines.clone();
        let long = self.long.as_ref().filter(|(short_context, _)| tokens > *short_context);
        let divisors = long.map(|(_, divisors)| divisors).or(self.divisors.as_ref());
        for (pair, (cosines, sines)) in cosines.rows_mut().zip(sines.rows_mut()).enumerate() {
            let divisor = divisors.map_or(1.0, |divisors| divisors.values[pair]);
            let frequency = self.frequencies[pair] as f32 / divisor;
            for position in 0..tokens {
                let (sine, cosine) = libm::sincosf(position as f32 * frequency);
                cosines[position] = cosine * self.magnitude;
                sines[position] = sine * self.magnitude;
            }
        }
        Turns { pairing: self.pairing, cosines, sines }
    }
}

impl Turns {
    pub fn apply(&self, head: &mut Activations) {
        let tokens = head.tokens;
        for (pair, (cosines, sines)) in self.cosines.rows().zip(self.sines.rows()).enumerate() {
            let (first, second) = match self.pairing {
                Pairing::Neighbours => (2 * pair, 2 * pair + 1),
                Pairing::Halves => (pair, pair + self.cosines.features()),
            };
            let (front, back) = head.values.split_at_mut(second * tokens);
            let points = front[first * tokens..].iter_mut().zip(back);
            for ((x, y), (cosine, sine)) in points.zip(cosines.iter().zip(sines)) {
                (*x, *y) = (*x * cosine - *y * sine, *x * sine + *y * cosine);
            }
        }
    }
}
