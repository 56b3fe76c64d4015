//! From the scales that groups would like to those that a block can store.
//!
//! A block of one group stores an `f16`. A block of several stores one `f16` *step*, and for each group a small whole
//! *multiple* of it. Offsets are stored in the same ways.

use core::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable};
use half::f16;

use crate::element::clamp;
use crate::simd::{Floats, LANES, Lanes, round_small};

/// The scale and the offset of the group in each lane.
#[derive(Clone, Copy)]
pub(super) struct Fit<F> {
    pub scale: F,
    pub offset: F,
}

/// What is known of each group of a tile.
#[derive(Default)]
pub(super) struct Fits {
    pub scales: [f32; LANES],
    /// 0 for levels that have no offset.
    pub offsets: [f32; LANES],
    /// With importance, how much the group matters: the sum of its values' weights.
    pub weights: Option<[f32; LANES]>,
}

impl Fits {
    /// For the groups from `first` on.
    #[inline(always)]
    pub fn set<L: Lanes>(&mut self, lanes: L, first: usize, fit: Fit<L::F>) {
        lanes.store(fit.scale, &mut self.scales[first..]);
        lanes.store(fit.offset, &mut self.offsets[first..]);
    }
}

/// A little-endian `f16` that may lie at any address.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Half([u8; 2]);

impl Half {
    const SIGN: u16 = 0x8000;
    const EXPONENT: u16 = 0x7c00;

    fn nearest(value: f32) -> Self {
        Self(f16::from_f32(value).to_le_bytes())
    }

    /// The nearest to each of a tile's values.
    #[inline(always)]
    pub fn nearest_each<L: Lanes>(lanes: L, values: &[f32; LANES]) -> [Self; LANES] {
        let mut halves = [f16::ZERO; LANES];
        for first in (0..LANES).step_by(L::COUNT) {
            lanes.store_f16(lanes.load(&values[first..]), &mut halves[first..]);
        }
        bytemuck::must_cast(each!(i in 16 => halves[i].to_bits().to_le()))
    }

    #[inline(always)]
    pub fn is_finite(self) -> bool {
        u16::from_le_bytes(self.0) & Self::EXPONENT != Self::EXPONENT
    }

    /// For a finite number. Unlike `f16::to_f32`, it is never a call.
    #[inline(always)]
    pub fn to_f32(self) -> f32 {
        let bits = u16::from_le_bytes(self.0);
        let magnitude = u32::from(bits & !Self::SIGN);
        // A subnormal counts in units of 2^-24.
        let subnormal = (magnitude as f32 / 16_777_216.0).to_bits();
        // The fraction grows from 10 bits to 23, and the exponent's bias from 15 to 127.
        let normal = (magnitude << 13) + ((127 - 15) << 23);
        // The steps of the K types often lie on both sides of the smallest normal number.
        let unsigned = select_unpredictable(bits & Self::EXPONENT == 0, subnormal, normal);
        f32::from_bits(unsigned | (u32::from(bits & Self::SIGN) << 16))
    }
}

/// `N` numbers, each as a multiple of one step. If the step is not finite, the multiples mean nothing.
pub(super) struct Multiples<T, const N: usize> {
    pub step: Half,
    pub multiples: [T; N],
}

/// The first value of the greatest magnitude, with its sign.
#[inline(always)]
pub(super) fn peak(values: &[f32]) -> f32 {
    let mut peak = 0.0;
    let mut largest = 0.0_f32;
    for &value in values {
        peak = largest.if_less(value.abs(), value, peak);
        largest = Floats::max(value.abs(), largest);
    }
    peak
}

/// Multiples of `bits` bits with a sign, of the `f16` nearest to `step`.
#[inline(always)]
pub(super) fn signed_multiples<const N: usize>(values: &[f32; N], step: f32, bits: u32) -> Multiples<i8, N> {
    let lowest = -(1 << (bits - 1)) as f32;
    let highest = -lowest - 1.0;
    let step = Half::nearest(step);
    let mut multiples = [0; N];
    for (nearest, &value) in multiples.iter_mut().zip(values) {
        *nearest = multiple(value, step.to_f32(), lowest, highest) as i8;
    }
    Multiples { step, multiples }
}

/// Multiples of `bits` bits without a sign. As in ggml, the largest value gets the highest, unless there are `weights`
/// that tell how much each value matters: then the step is searched for.
pub(super) fn unsigned_multiples<const N: usize>(
    values: &[f32; N],
    weights: Option<&[f32; N]>,
    bits: u32,
) -> Multiples<u8, N> {
    let highest = ((1 << bits) - 1) as f32;
    let mut largest = 0.0;
    for &value in values {
        largest = clamp(value, largest, f32::INFINITY);
    }
    let step = Half::nearest(match weights {
        Some(weights) => search_step(values, weights, largest, highest),
        None => largest / highest,
    });
    let multiples = values.map(|value| multiple(value, step.to_f32(), 0.0, highest) as u8);
    Multiples { step, multiples }
}

/// The search for a group's scale, one floor up:
///
/// ```text
/// for each count from highest + 0.4 down to highest - 2.6, by 0.2:
///     m = the values as multiples of largest / count
///     step = Σ w·m·value / Σ w·m²                 the least squares for these multiples
/// keep the step with the least weighted squared error
/// ```
///
/// ggml's `make_qp_quants` tries counts within 0.4 of the highest, and then moves single multiples. This wider sweep is
/// our own, and takes the place of both: it brings Q5_K's error level with ggml's.
fn search_step<const N: usize>(values: &[f32; N], weights: &[f32; N], largest: f32, highest: f32) -> f32 {
    let mut best = largest / highest;
    let mut best_gain = 0.0;
    for trial in 0..16_u8 {
        let step = largest / (highest + 0.4 - 0.2 * f32::from(trial));
        // In `f64`, because the gains differ in their sixth digit.
        let mut cross = 0.0;
        let mut square = 0.0;
        for (&value, &weight) in values.iter().zip(weights) {
            let count = f64::from(multiple(value, step, 0.0, highest));
            cross += f64::from(weight) * count * f64::from(value);
            square += f64::from(weight) * count * count;
        }
        // The error is a constant less this gain.
        let gain = cross * cross / square;
        if gain > best_gain && cross.is_finite() {
            best = (cross / square) as f32;
            best_gain = gain;
        }
    }
    best
}

#[inline(always)]
fn multiple(value: f32, step: f32, lowest: f32, highest: f32) -> i32 {
    if step == 0.0 { 0 } else { round_small(clamp(value / step, lowest, highest)) }
}
