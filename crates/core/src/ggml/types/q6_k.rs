//! ggml's `block_q6_K`: sixteen groups of 16 codes of 6 bits, each with a scale of 8 bits.

use bytemuck::{Pod, Zeroable};

use crate::ggml::bits::{Field, read_nibbles, write_nibbles};
use crate::ggml::block::{Block, WithImportance, WithoutImportance};
use crate::ggml::levels::Levels;
use crate::ggml::scales::{Fits, Half, Multiples, peak, signed_multiples};
use crate::ggml::trials::Sweep;
use crate::ggml::weights::{ByImportance, ByValue};
use crate::simd::Lanes;

/// Our own, in place of ggml's 19 trials from -0.9 to 0.9. With this many levels the error changes fast along the scale,
/// so a wide sweep finds more than a fine one.
const SWEEP: Sweep = Sweep { first: -0.4, step: 0.4, trials: 9 };

type TopBits = Field<4, 2>;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Q6_K {
    /// For each half of the block, as are the top bits.
    nibbles: [[u8; 64]; 2],
    top_bits: [[u8; 32]; 2],
    multiples: [i8; 16],
    step: Half,
}

impl Block for Q6_K {
    const BYTES: usize = 210;
    const VALUES: usize = 256;
    const GROUP: usize = 16;
    const LEVELS: Levels = Levels::Centered { bits: 6 };
    /// The weights of ggml's `quantize_row_q6_K_ref`.
    const WITHOUT_IMPORTANCE: WithoutImportance =
        WithoutImportance::Search(ByValue::Square { floor: 0.0 }, SWEEP);
    /// The weights of ggml's `quantize_row_q6_K_impl`.
    const WITH_IMPORTANCE: WithImportance = WithImportance::Search(ByImportance::Alone, SWEEP);

    #[inline(always)]
    fn write_scales<L: Lanes>(_lanes: L, fits: &Fits, blocks: &mut [Self]) {
        // As in ggml, the scale of the greatest magnitude gets the lowest multiple.
        let step = peak(&fits.scales) / f32::from(i8::MIN);
        let Multiples { step, multiples } = signed_multiples(&fits.scales, step, 8);
        // A tile is one block.
        blocks[0].step = step;
        blocks[0].multiples = multiples;
    }

    #[inline(always)]
    fn is_finite(&self) -> bool {
        self.step.is_finite()
    }

    #[inline(always)]
    fn read_scales(&self, scales: &mut [f32], _offsets: &mut [f32]) {
        let step = self.step.to_f32();
        for (scale, &multiple) in scales.iter_mut().zip(&self.multiples) {
            *scale = step * f32::from(multiple);
        }
    }

    #[inline(always)]
    fn write_codes(&mut self, codes: &[u8]) {
        for (half, codes) in codes.chunks_exact(128).enumerate() {
            write_nibbles(codes, &mut self.nibbles[half]);
            TopBits::write(codes, &mut self.top_bits[half]);
        }
    }

    #[inline(always)]
    fn read_codes(&self, codes: &mut [u8]) {
        for (half, codes) in codes.chunks_exact_mut(128).enumerate() {
            read_nibbles(&self.nibbles[half], codes);
            TopBits::add(&self.top_bits[half], codes);
        }
    }
}
