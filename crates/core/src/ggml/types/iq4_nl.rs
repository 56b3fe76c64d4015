//! ggml's `block_iq4_nl`: a scale, and 32 codes of 4 bits for uneven levels.

use bytemuck::{Pod, Zeroable};

use crate::ggml::bits::{read_nibbles, write_nibbles};
use crate::ggml::block::{Block, WithImportance, WithoutImportance};
use crate::ggml::levels::Levels;
use crate::ggml::scales::{Fits, Half};
use crate::ggml::trials::Sweep;
use crate::ggml::weights::{ByImportance, ByValue};
use crate::simd::Lanes;

/// This and both weightings are those of ggml's `quantize_row_iq4_nl_impl`, with its `ntry` of 7.
const SWEEP: Sweep = Sweep { first: -7.0, step: 1.0, trials: 15 };

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct IQ4_NL {
    scale: Half,
    nibbles: [u8; 16],
}

impl Block for IQ4_NL {
    const BYTES: usize = 18;
    const VALUES: usize = 32;
    const GROUP: usize = 32;
    const LEVELS: Levels = Levels::Uneven;
    const WITHOUT_IMPORTANCE: WithoutImportance =
        WithoutImportance::Search(ByValue::Square { floor: 0.0 }, SWEEP);
    const WITH_IMPORTANCE: WithImportance =
        WithImportance::Search(ByImportance::WithBlockSpread { factor: 2.0 }, SWEEP);

    #[inline(always)]
    fn write_scales<L: Lanes>(lanes: L, fits: &Fits, blocks: &mut [Self]) {
        for (block, scale) in blocks.iter_mut().zip(Half::nearest_each(lanes, &fits.scales)) {
            block.scale = scale;
        }
    }

    #[inline(always)]
    fn is_finite(&self) -> bool {
        self.scale.is_finite()
    }

    #[inline(always)]
    fn read_scales(&self, scales: &mut [f32], _offsets: &mut [f32]) {
        scales[0] = self.scale.to_f32();
    }

    #[inline(always)]
    fn write_codes(&mut self, codes: &[u8]) {
        write_nibbles(codes, &mut self.nibbles);
    }

    #[inline(always)]
    fn read_codes(&self, codes: &mut [u8]) {
        read_nibbles(&self.nibbles, codes);
    }
}
