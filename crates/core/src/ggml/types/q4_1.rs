//! ggml's `block_q4_1`: a scale, an offset, and 32 codes of 4 bits.

use bytemuck::{Pod, Zeroable};

use crate::ggml::bits::{read_nibbles, write_nibbles};
use crate::ggml::block::{Block, WithImportance, WithoutImportance};
use crate::ggml::levels::Levels;
use crate::ggml::scales::{Fits, Half};
use crate::ggml::trials::Sweep;
use crate::ggml::weights::ByImportance;
use crate::simd::Lanes;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Q4_1 {
    scale: Half,
    offset: Half,
    nibbles: [u8; 16],
}

impl Block for Q4_1 {
    const BYTES: usize = 20;
    const VALUES: usize = 32;
    const GROUP: usize = 32;
    const LEVELS: Levels = Levels::FromZero { bits: 4 };
    const WITHOUT_IMPORTANCE: WithoutImportance = WithoutImportance::Stretch;
    /// As in ggml's `quantize_row_q4_1_impl`.
    const WITH_IMPORTANCE: WithImportance =
        WithImportance::Search(ByImportance::WithRowSpread, Sweep::GGML_SCALE_AND_OFFSET);

    #[inline(always)]
    fn write_scales<L: Lanes>(lanes: L, fits: &Fits, blocks: &mut [Self]) {
        let scales = Half::nearest_each(lanes, &fits.scales);
        let offsets = Half::nearest_each(lanes, &fits.offsets);
        for ((block, scale), offset) in blocks.iter_mut().zip(scales).zip(offsets) {
            block.scale = scale;
            block.offset = offset;
        }
    }

    #[inline(always)]
    fn is_finite(&self) -> bool {
        self.scale.is_finite() && self.offset.is_finite()
    }

    #[inline(always)]
    fn read_scales(&self, scales: &mut [f32], offsets: &mut [f32]) {
        scales[0] = self.scale.to_f32();
        offsets[0] = self.offset.to_f32();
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
