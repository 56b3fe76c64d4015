//! The exponential function, from operations that round alike everywhere.
//!
//! ```text
//! n = the whole number nearest to x / ln 2
//! r = x - n · ln 2                            so |r| ≤ 0.35
//! exp(x) = 2ⁿ · (1 + r + r²/2! + … + r⁷/7!)
//! ```

use core::f32::consts::LOG2_E;

use crate::Executor;
use crate::rows::{InRows, RUN, RowKernel};
use crate::simd::{Floats, LANES, Lanes, One, Simd, Sixteen, round_small};

/// Results stay far enough from the ends of `f32` that sums and products of them are neither infinite nor subnormal,
/// which some CPUs are slow with.
const LIMIT: f32 = 70.0;

/// ln 2 in two parts, of which the first is so short that its product with `n` is exact.
const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];

/// From that of r⁷ down.
const COEFFICIENTS: [f32; 8] = [1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];

const EXPONENT_BIAS: i32 = 127;
const FRACTION_BITS: u32 = 23;

/// Replaces each value `x` by eˣ, with a relative error below 2⁻²². Above 70 it gives e⁷⁰, and for NaN and from -70 down
/// it gives 0.
pub fn exp(values: &mut [f32], executor: Executor) {
    let runs = values.len().div_ceil(RUN);
    executor.for_rows(&Exp, runs, RUN, InRows(values, RUN)).expect("it never fails");
}

/// `n`, and what 2ⁿ is multiplied by.
#[inline(always)]
fn reduced<L: Lanes>(lanes: L, x: L::F) -> (L::F, L::F) {
    let clamped = lanes.clamp(x, -LIMIT, LIMIT);
    let n = lanes.round(clamped * lanes.splat(LOG2_E));
    let r = clamped - n * lanes.splat(LN_2[0]) - n * lanes.splat(LN_2[1]);
    let mut sum = lanes.splat(COEFFICIENTS[0]);
    for &coefficient in &COEFFICIENTS[1..] {
        sum = sum * r + lanes.splat(coefficient);
    }
    (n, lanes.splat(-LIMIT).if_less(x, sum, lanes.splat(0.0)))
}

#[inline(always)]
fn of_one(x: f32) -> f32 {
    let (n, factor) = reduced(One, x);
    factor * f32::from_bits(((round_small(n) + EXPONENT_BIAS) << FRACTION_BITS).cast_unsigned())
}

struct Exp;

impl RowKernel<InRows<&mut [f32]>> for Exp {
    fn scalar(&self, _: usize, InRows(values, _): InRows<&mut [f32]>) -> crate::Result<()> {
        values.iter_mut().for_each(|value| *value = of_one(*value));
        Ok(())
    }

    #[inline(always)]
    fn vector<S: Simd>(&self, simd: S, _: usize, InRows(values, _): InRows<&mut [f32]>) -> crate::Result<()> {
        let (vectors, rest) = values.as_chunks_mut::<LANES>();
        for values in vectors {
            let (n, factor) = reduced(Sixteen(simd), simd.load(values));
            let exponent = simd.round_small(n) + simd.splat_i32(EXPONENT_BIAS);
            *values = (factor * simd.with_bits(simd.shift_left(exponent, FRACTION_BITS))).to_array();
        }
        for value in rest {
            *value = of_one(*value);
        }
        Ok(())
    }
}
