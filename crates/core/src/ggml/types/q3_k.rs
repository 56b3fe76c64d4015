//! ggml's `block_q3_K`: sixteen groups of 16 codes of 3 bits, each with a scale of 6 bits.

use bytemuck::{Pod, Zeroable};

use crate::ggml::bits::{Field, read_nibbles, write_nibbles};
use crate::ggml::block::{Block, WithImportance, WithoutImportance};
use crate::ggml::levels::Levels;
use crate::ggml::scales::{Fits, Half, Multiples, peak, signed_multiples};
use crate::ggml::trials::Sweep;
use crate::ggml::weights::{ByImportance, ByValue};
use crate::simd::{LANES, Lanes};

type LowBits = Field<0, 2>;
type ThirdBit = Field<2, 1>;
type TopOfMultiple = Field<4, 2>;

/// A multiple has 6 bits, and is stored as its distance from this.
const LOWEST_MULTIPLE: i8 = -32;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Q3_K {
    third_bits: [u8; 32],
    /// For each half of the block.
    low_bits: [[u8; 32]; 2],
    multiple_nibbles: [u8; 8],
    multiple_tops: [u8; 4],
    step: Half,
}

impl Block for Q3_K {
    const BYTES: usize = 110;
    const VALUES: usize = 256;
    const GROUP: usize = 16;
    const LEVELS: Levels = Levels::Centered { bits: 3 };
    /// ggml's `make_q3_quants` weighs by `x²`, and moves one level at a time from a single rounding. The floor and the
    /// four roundings are our own. They leave less error both by ggml's measure and by the plain one, and of the floors
    /// that do, this one gave the least KL divergence on SmolLM2, GPT-2 and Granite.
    const WITHOUT_IMPORTANCE: WithoutImportance = WithoutImportance::Search(
        ByValue::Square { floor: 2.0 },
        Sweep { first: -0.4, step: 0.4, trials: 4 },
    );
    /// The weights of ggml's `quantize_row_q3_K_impl`. The sweep is our own: with so few levels it pays to clip the peak
    /// further than ggml's does.
    const WITH_IMPORTANCE: WithImportance = WithImportance::Search(
        ByImportance::WithBlockSpread { factor: 2.0 },
        Sweep { first: -1.6, step: 0.2, trials: 14 },
    );

    #[inline(always)]
    fn write_scales<L: Lanes>(lanes: L, fits: &Fits, blocks: &mut [Self]) {
        let step = match &fits.weights {
            Some(weights) => search_step(lanes, &fits.scales, weights),
            // As in ggml, the scale of the greatest magnitude gets the lowest multiple.
            None => peak(&fits.scales) / f32::from(LOWEST_MULTIPLE),
        };
        let Multiples { step, multiples } = signed_multiples(&fits.scales, step, 6);
        let biased = multiples.map(|multiple| (multiple - LOWEST_MULTIPLE).cast_unsigned());
        // A tile is one block.
        let block = &mut blocks[0];
        block.step = step;
        write_nibbles(&biased, &mut block.multiple_nibbles);
        TopOfMultiple::write(&biased, &mut block.multiple_tops);
    }

    #[inline(always)]
    fn is_finite(&self) -> bool {
        self.step.is_finite()
    }

    #[inline(always)]
    fn read_scales(&self, scales: &mut [f32], _offsets: &mut [f32]) {
        let mut biased = [0; 16];
        read_nibbles(&self.multiple_nibbles, &mut biased);
        TopOfMultiple::add(&self.multiple_tops, &mut biased);
        let step = self.step.to_f32();
        for (scale, biased) in scales.iter_mut().zip(biased) {
            *scale = step * f32::from(biased.cast_signed() + LOWEST_MULTIPLE);
        }
    }

    #[inline(always)]
    fn write_codes(&mut self, codes: &[u8]) {
        for (codes, low_bits) in codes.chunks_exact(128).zip(&mut self.low_bits) {
            LowBits::write(codes, low_bits);
        }
        ThirdBit::write(codes, &mut self.third_bits);
    }

    #[inline(always)]
    fn read_codes(&self, codes: &mut [u8]) {
        codes.fill(0);
        for (low_bits, codes) in self.low_bits.iter().zip(codes.chunks_exact_mut(128)) {
            LowBits::add(low_bits, codes);
        }
        ThirdBit::add(&self.third_bits, codes);
    }
}

/// The multiples that [`search_step`] tries to give the peak. They are our own: ggml stays within 0.9 of -32, and a
/// wider sweep meets more different roundings.
const TARGETS: [f32; LANES] = each!(i in 16 => -32.4 + 0.4 * i as f32);

/// The search for a group's scale one floor up, as in ggml, but with a lane for each trial:
///
/// ```text
/// for each target:
///     m = the multiple nearest to scale · target / peak
///     step = Σ w·m·scale / Σ w·m²
///     gain = step · Σ w·m·scale               the error is Σ w·scale² - gain
/// keep the step with the greatest gain
/// ```
#[inline(always)]
fn search_step<L: Lanes>(lanes: L, scales: &[f32; LANES], weights: &[f32; LANES]) -> f32 {
    let lowest = f32::from(LOWEST_MULTIPLE);
    let peak_scale = peak(scales);
    // As shares of their peaks, scales and weights keep the sums in range.
    let peak_weight = peak(weights);
    let scales = scales.map(|scale| scale / peak_scale);
    let weights = weights.map(|weight| weight / peak_weight);

    let mut steps = [0.0; LANES];
    let mut gains = [0.0; LANES];
    for first in (0..LANES).step_by(L::COUNT) {
        let target = lanes.load(&TARGETS[first..]);
        let mut wms = lanes.splat(0.0);
        let mut wmm = lanes.splat(0.0);
        for (&scale, &weight) in scales.iter().zip(&weights) {
            let m = lanes.round(lanes.clamp(lanes.splat(scale) * target, lowest, -lowest - 1.0));
            let wm = lanes.splat(weight) * m;
            wms = wms + wm * lanes.splat(scale);
            wmm = wmm + wm * m;
        }
        let step = wms / wmm;
        lanes.store(step, &mut steps[first..]);
        lanes.store(step * wms, &mut gains[first..]);
    }

    // Where a peak is 0 or infinite, every gain is NaN, and none wins.
    let mut best = 1.0 / lowest;
    let mut best_gain = 0.0;
    for (step, gain) in steps.into_iter().zip(gains) {
        if gain > best_gain {
            best = step;
            best_gain = gain;
        }
    }
    best * peak_scale
}
