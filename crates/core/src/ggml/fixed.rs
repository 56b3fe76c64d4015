//! A group in integers of 16 bits, in which a trial takes half the instructions that it takes in floats.
//!
//! A trial only proposes levels and adds up products, and neither needs 24 bits. So, once for each group:
//!
//! ```text
//! q = (x - origin) / unit            ±32767 at the value that is furthest from the origin
//! w = 1023 · weight / the largest weight
//! wq = w · q / 1024
//! ```
//!
//! A trial scales `q` to find each level `l`, and its sums of `w·l`, `wq·l` and `w·l²` are exact. Rounding `wq` moves a
//! value a little, but by the same in every trial, so that their errors can still be compared.
//!
//! A weight below a 2000th of the largest becomes 0. Importance often spans more than that, and so stays with floats.

use super::group::LONGEST;
use super::levels::{Levels, UNEVEN_ONE, nearest_uneven_pairs};
use super::sums::{LevelSums, ValueSums, divide_or_zero};
use crate::simd::{FRACTION_ONE, Lanes, Pairs};

const LARGEST_Q: f32 = i16::MAX as f32;
const LARGEST_W: f32 = 1023.0;
/// What `w · q` is divided by.
const WQ_UNIT: f32 = LARGEST_W + 1.0;

/// Even levels are found with this many bits of fraction.
const EVEN_BITS: u32 = 8;
const EVEN_ONE: f32 = (1 << EVEN_BITS) as f32;

/// Two terms of this size add up without wrapping. No type has levels much over half as far from their origin.
const LARGEST_TERM: f32 = 16383.0;

/// Two neighbours in each lane's group.
#[derive(Clone, Copy)]
struct Values<P> {
    q: P,
    w: P,
    wq: P,
}

pub(super) struct Fixed<L: Lanes> {
    lanes: L,
    origin: L::F,
    unit: L::F,
    pairs: [Values<L::Pairs>; LONGEST / 2],
    /// How many of those are in use.
    len: usize,
}

impl<L: Lanes> Fixed<L> {
    #[inline(always)]
    pub fn new(lanes: L) -> Self {
        let zero = lanes.splat_pairs(0.0);
        let pairs = [Values { q: zero, w: zero, wq: zero }; LONGEST / 2];
        Self { lanes, origin: lanes.splat(0.0), unit: lanes.splat(0.0), pairs, len: 0 }
    }

    /// No value is further than `span` from `origin`, and no weight times `per_weight` is above 1.
    #[inline(always)]
    pub fn set(&mut self, x: &[L::F], origin: L::F, span: L::F, weights: &[L::F], per_weight: L::F) {
        let lanes = self.lanes;
        self.len = x.len() / 2;
        self.origin = origin;
        self.unit = span * lanes.splat(1.0 / LARGEST_Q);
        let to_q = divide_or_zero(lanes, LARGEST_Q, span);
        let to_w = per_weight * lanes.splat(LARGEST_W);
        let neighbours = x.as_chunks::<2>().0.iter().zip(weights.as_chunks::<2>().0);
        for (pair, (x, weights)) in self.pairs.iter_mut().zip(neighbours) {
            let q = lanes.pair(each!(i in 2 => (x[i] - origin) * to_q));
            let w = lanes.pair(each!(i in 2 => weights[i] * to_w));
            let wq = q.mul_fraction(w * lanes.splat_pairs(FRACTION_ONE / WQ_UNIT));
            *pair = Values { q, w, wq };
        }
    }

    #[inline(always)]
    pub fn value_sums(&self) -> ValueSums<L::F> {
        // They are the sums of a trial in which every level is 1.
        let mut tally = Tally::new(self.lanes);
        for &values in &self.pairs[..self.len] {
            tally.add(values, self.lanes.splat_pairs(1.0));
        }
        let LevelSums { wl, wlx, .. } = self.in_floats::<true>(tally);
        ValueSums { w: wl, wx: wlx }
    }

    /// For the even levels nearest to `(x - offset) · inverse`. Without `HAS_OFFSET`, that and the origin are 0.
    #[inline(always)]
    pub fn even_sums<const HAS_OFFSET: bool>(
        &self,
        levels: Levels,
        offset: L::F,
        inverse: L::F,
    ) -> LevelSums<L::F> {
        let lanes = self.lanes;
        let factor = self.factor(inverse, EVEN_ONE);
        // The shift rounds down, so half a level more rounds to the nearest.
        let half = EVEN_ONE / 2.0;
        let bias = if HAS_OFFSET {
            term(lanes, inverse * ((self.origin - offset) * lanes.splat(EVEN_ONE)) + lanes.splat(half))
        } else {
            lanes.splat_pairs(half)
        };
        let lowest = lanes.splat_pairs(levels.lowest());
        let highest = lanes.splat_pairs(levels.highest());
        let mut tally = Tally::new(lanes);
        for &values in &self.pairs[..self.len] {
            let scaled = values.q.mul_fraction(factor) + bias;
            tally.add(values, scaled.shift_right(EVEN_BITS).clamp(lowest, highest));
        }
        self.in_floats::<HAS_OFFSET>(tally)
    }

    /// For the uneven levels nearest to `x · inverse`. The origin is 0.
    #[inline(always)]
    pub fn uneven_sums(&self, inverse: L::F) -> LevelSums<L::F> {
        let factor = self.factor(inverse, UNEVEN_ONE);
        let mut tally = Tally::new(self.lanes);
        for &values in &self.pairs[..self.len] {
            tally.add(values, nearest_uneven_pairs(self.lanes, values.q.mul_fraction(factor)));
        }
        self.in_floats::<false>(tally)
    }

    /// The fraction that turns `q` into `(x - origin) · inverse`, in a fixed point where 1 is `one`.
    #[inline(always)]
    fn factor(&self, inverse: L::F, one: f32) -> L::Pairs {
        term(self.lanes, inverse * (self.unit * self.lanes.splat(FRACTION_ONE * one)))
    }

    #[inline(always)]
    fn in_floats<const HAS_ORIGIN: bool>(&self, tally: Tally<L::Pairs>) -> LevelSums<L::F> {
        let lanes = self.lanes;
        let wl = lanes.wide_to_float(tally.wl);
        let from_origin = lanes.wide_to_float(tally.wql) * (self.unit * lanes.splat(WQ_UNIT));
        let wlx = if HAS_ORIGIN { self.origin * wl + from_origin } else { from_origin };
        LevelSums { wl, wlx, wll: lanes.wide_to_float(tally.wll) }
    }
}

/// With 32 values and levels up to 127, these stay below 2^29.
struct Tally<P: Pairs> {
    wl: P::Wide,
    wql: P::Wide,
    wll: P::Wide,
}

impl<P: Pairs> Tally<P> {
    #[inline(always)]
    fn new<L: Lanes<Pairs = P>>(lanes: L) -> Self {
        let zero = lanes.splat_pairs(0.0);
        let zero = zero.dot(zero);
        Self { wl: zero, wql: zero, wll: zero }
    }

    #[inline(always)]
    fn add(&mut self, Values { w, wq, .. }: Values<P>, l: P) {
        self.wl = self.wl + w.dot(l);
        self.wql = self.wql + wq.dot(l);
        self.wll = self.wll + w.dot(l * l);
    }
}

/// A trial that needs a larger term proposes poor levels, and loses.
#[inline(always)]
fn term<L: Lanes>(lanes: L, x: L::F) -> L::Pairs {
    lanes.pair([lanes.clamp(x, -LARGEST_TERM, LARGEST_TERM); 2])
}
