//! ggml's `block_q8_0`: a scale, and 32 signed bytes.

use bytemuck::{Pod, Zeroable};

use crate::ggml::bits::flip_signs;
use crate::ggml::block::{Block, WithImportance, WithoutImportance};
use crate::ggml::levels::Levels;
use crate::ggml::scales::{Fits, Half};
use crate::simd::Lanes;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Q8_0 {
    scale: Half,
    levels: [u8; 32],
}

impl Block for Q8_0 {
    const BYTES: usize = 34;
    const VALUES: usize = 32;
    const GROUP: usize = 32;
    const LEVELS: Levels = Levels::Bytes;
    const WITHOUT_IMPORTANCE: WithoutImportance = WithoutImportance::Stretch;
    /// As in ggml.
    const WITH_IMPORTANCE: WithImportance = WithImportance::Ignore;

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
        flip_signs(codes, &mut self.levels);
    }

    #[inline(always)]
    fn read_codes(&self, codes: &mut [u8]) {
        flip_signs(&self.levels, codes);
    }
}
