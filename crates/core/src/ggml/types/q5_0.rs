//! ggml's `block_q5_0`: a scale, and 32 codes of 5 bits.

use bytemuck::{Pod, Zeroable};

use crate::ggml::bits::{add_fifth_bits, read_nibbles, write_fifth_bits, write_nibbles};
use crate::ggml::block::{Block, WithImportance, WithoutImportance};
use crate::ggml::levels::Levels;
use crate::ggml::scales::{Fits, Half};
use crate::ggml::trials::Sweep;
use crate::ggml::weights::ByImportance;
use crate::simd::Lanes;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Q5_0 {
    scale: Half,
    fifth_bits: [u8; 4],
    nibbles: [u8; 16],
}

impl Block for Q5_0 {
    const BYTES: usize = 22;
    const VALUES: usize = 32;
    const GROUP: usize = 32;
    const LEVELS: Levels = Levels::Centered { bits: 5 };
    const WITHOUT_IMPORTANCE: WithoutImportance = WithoutImportance::Stretch;
    /// As in ggml's `quantize_row_q5_0_impl`.
    const WITH_IMPORTANCE: WithImportance =
        WithImportance::Search(ByImportance::WithRowSpread, Sweep::GGML_SCALE);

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
        write_fifth_bits(codes, &mut self.fifth_bits);
    }

    #[inline(always)]
    fn read_codes(&self, codes: &mut [u8]) {
        read_nibbles(&self.nibbles, codes);
        add_fifth_bits(&self.fifth_bits, codes);
    }
}
