//! How a block stores the scales and offsets of its groups. A value is `scale * level + offset`.

use core::array;

use half::f16;

use super::BlockType::{self, *};
use crate::element::clamp;
use crate::simd::round_small;

/// Fills one scale and one offset for each group. Returns whether they are finite.
#[inline(always)]
pub(super) fn read(block: BlockType, bytes: &[u8], scales: &mut [f32], offsets: &mut [f32]) -> bool {
    let d = half_at(bytes, if block == Q6_K { 208 } else { 0 });
    // Adding -0 changes no value, not even the sign of a zero.
    let second = if matches!(block, Q4_1 | Q5_1 | Q4_K | Q5_K) { half_at(bytes, 2) } else { -0.0 };
    match block {
        Q4_K | Q5_K => {
            let packed = &bytes[4..16];
            for (field, (step, values)) in [(d, scales), (-second, offsets)].into_iter().enumerate() {
                for j in 0..4 {
                    let (first, shared) = (packed[4 * field + j], packed[8 + j] >> (4 * field));
                    values[j] = step * f32::from(first & 63);
                    values[4 + j] = step * f32::from(shared & 15 | first >> 6 << 4);
                }
            }
        }
        Q6_K => {
            for (scale, multiple) in scales[..16].iter_mut().zip(&bytes[192..208]) {
                *scale = d * f32::from(multiple.cast_signed());
            }
            offsets[..16].fill(second);
        }
        _ => (scales[0], offsets[0]) = (d, second),
    }
    d.is_finite() && second.is_finite()
}

/// Widens without a branch or a call. Infinity and NaN both give infinity.
#[inline(always)]
fn half_at(bytes: &[u8], start: usize) -> f32 {
    let bits = u32::from(u16::from_le_bytes([bytes[start], bytes[start + 1]]));
    let magnitude = match bits & 0x7fff {
        subnormal @ ..0x400 => subnormal as f32 / 16_777_216.0,
        normal @ ..0x7c00 => f32::from_bits((normal << 13) + ((127 - 15) << 23)),
        _ => f32::INFINITY,
    };
    f32::from_bits(magnitude.to_bits() | (bits & 0x8000) << 16)
}

/// For Q4_K and Q5_K: two `f16` steps, and the eight scales and negated offsets as 6-bit multiples of them.
/// `weights` tell how much each group matters.
pub(super) fn write_six_bits(scales: &[f32], offsets: &[f32], weights: Option<&[f32]>, bytes: &mut [u8]) {
    bytes[12..16].fill(0);
    let fields: [[f32; 8]; 2] = [array::from_fn(|j| scales[j]), array::from_fn(|j| 0.0 - offsets[j])];
    for (field, values) in fields.iter().enumerate() {
        let largest = values.iter().fold(0.0, |largest, &value| clamp(value, largest, f32::INFINITY));
        let step =
            f16::from_f32(weights.map_or(largest / 63.0, |weights| best_step(values, weights, largest)));
        bytes[2 * field..][..2].copy_from_slice(&step.to_le_bytes());
        let step = step.to_f32();
        let multiples = values.map(|value| multiple(value, step, 0.0, 63.0) as u8);
        for j in 0..4 {
            bytes[4 + 4 * field + j] = multiples[j] | multiples[4 + j] >> 4 << 6;
            bytes[12 + j] |= (multiples[4 + j] & 15) << (4 * field);
        }
    }
}

/// Rounds to several steps near a 63rd of the largest value, fits each rounding, and keeps the best.
fn best_step(values: &[f32; 8], weights: &[f32], largest: f32) -> f32 {
    let (mut best, mut best_gain) = (largest / 63.0, 0.0);
    for trial in 0..16_u8 {
        let step = largest / (63.4 - 0.2 * f32::from(trial));
        // In `f64`, because the gains differ in their sixth digit.
        let (mut cross, mut square) = (0.0, 0.0);
        for (&value, &weight) in values.iter().zip(weights) {
            let count = f64::from(multiple(value, step, 0.0, 63.0));
            cross += f64::from(weight) * count * f64::from(value);
            square += f64::from(weight) * count * count;
        }
        if cross * cross / square > best_gain && cross.is_finite() {
            (best, best_gain) = ((cross / square) as f32, cross * cross / square);
        }
    }
    best
}

/// For Q6_K: one `f16` step, and the sixteen scales as signed 8-bit multiples of it.
pub(super) fn write_eight_bits(scales: &[f32], bytes: &mut [u8]) {
    let peak =
        scales.iter().fold(0.0, |peak: f32, &scale| if scale.abs() > peak.abs() { scale } else { peak });
    let step = f16::from_f32(peak / -128.0);
    bytes[208..].copy_from_slice(&step.to_le_bytes());
    let step = step.to_f32();
    for (byte, &scale) in bytes[192..208].iter_mut().zip(scales) {
        *byte = multiple(scale, step, -128.0, 127.0) as u8;
    }
}

#[inline(always)]
fn multiple(value: f32, step: f32, low: f32, high: f32) -> i32 {
    if step == 0.0 { 0 } else { round_small(clamp(value / step, low, high)) }
}
