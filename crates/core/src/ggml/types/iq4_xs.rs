//! ggml's `block_iq4_xs`: eight groups of IQ4_NL's codes, each with a scale of 6 bits.

use bytemuck::{Pod, Zeroable};

use super::iq4_nl::IQ4_NL;
use crate::ggml::bits::{read_nibbles, write_nibbles};
use crate::ggml::block::{Block, WithImportance, WithoutImportance};
use crate::ggml::levels::Levels;
use crate::ggml::scales::{Fits, Half, Multiples, peak, signed_multiples};
use crate::simd::Lanes;

const GROUPS: usize = 8;

/// A multiple has 6 bits, and is stored as its distance from this.
const LOWEST_MULTIPLE: i8 = -32;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct IQ4_XS {
    step: Half,
    /// The top two bits of each group's multiple, from the low end of a little-endian number.
    multiple_tops: [u8; 2],
    /// The other four, in the same way.
    multiple_nibbles: [u8; 4],
    nibbles: [[u8; 16]; GROUPS],
}

impl Block for IQ4_XS {
    const BYTES: usize = 136;
    const VALUES: usize = 256;
    const GROUP: usize = 32;
    const LEVELS: Levels = Levels::Uneven;
    const WITHOUT_IMPORTANCE: WithoutImportance = IQ4_NL::WITHOUT_IMPORTANCE;
    const WITH_IMPORTANCE: WithImportance = IQ4_NL::WITH_IMPORTANCE;

    #[inline(always)]
    fn write_scales<L: Lanes>(_lanes: L, fits: &Fits, blocks: &mut [Self]) {
        for (block, scales) in blocks.iter_mut().zip(fits.scales.as_chunks::<GROUPS>().0) {
            // As in ggml, the scale of the greatest magnitude gets the lowest multiple.
            let Multiples { step, multiples } =
                signed_multiples(scales, peak(scales) / f32::from(LOWEST_MULTIPLE), 6);
            let mut tops = 0_u16;
            let mut nibbles = 0_u32;
            for (group, multiple) in multiples.into_iter().enumerate() {
                let biased = (multiple - LOWEST_MULTIPLE).cast_unsigned();
                tops |= u16::from(biased >> 4) << (2 * group);
                nibbles |= u32::from(biased & 15) << (4 * group);
            }
            block.step = step;
            block.multiple_tops = tops.to_le_bytes();
            block.multiple_nibbles = nibbles.to_le_bytes();
        }
    }

    #[inline(always)]
    fn is_finite(&self) -> bool {
        self.step.is_finite()
    }

    #[inline(always)]
    fn read_scales(&self, scales: &mut [f32], _offsets: &mut [f32]) {
        let step = self.step.to_f32();
        let tops = u32::from(u16::from_le_bytes(self.multiple_tops));
        let nibbles = u32::from_le_bytes(self.multiple_nibbles);
        for (group, scale) in scales[..GROUPS].iter_mut().enumerate() {
            let biased = ((nibbles >> (4 * group)) & 15) | (((tops >> (2 * group)) & 3) << 4);
            *scale = step * f32::from(biased as i8 + LOWEST_MULTIPLE);
        }
    }

    #[inline(always)]
    fn write_codes(&mut self, codes: &[u8]) {
        for (codes, nibbles) in codes.chunks_exact(Self::GROUP).zip(&mut self.nibbles) {
            write_nibbles(codes, nibbles);
        }
    }

    #[inline(always)]
    fn read_codes(&self, codes: &mut [u8]) {
        for (nibbles, codes) in self.nibbles.iter().zip(codes.chunks_exact_mut(Self::GROUP)) {
            read_nibbles(nibbles, codes);
        }
    }
}
